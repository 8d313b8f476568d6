package dev.sluice.server.sink;

import dev.sluice.PollingSubscriber;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** One subscriber, and the work that takes its messages to a push endpoint or an export. Thread-safe, and never blocks. */
public interface Sink {
    PollingSubscriber<byte[], byte[]> subscriber();

    /** Says why messages are not reaching their destination, if they are not. */
    Optional<String> trouble();

    /** Writes a message's dead letter, after whatever must be stored first. */
    default CompletionStage<Void> deadLetter(
            ConsumerRecord<byte[], byte[]> record, Supplier<CompletionStage<Void>> write) {
        return write.get();
    }

    /** Says whether it has given up, and should be replaced. */
    boolean hasStopped();

    /** Ends the work within a few seconds, and never fails. The subscriber is closed afterwards, which commits what was acked. */
    CompletableFuture<Void> close();
}
