package dev.sluice.server.catalog;

import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.FencedWriter;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.kafka.StateTopics;
import dev.sluice.server.proto.CatalogChange;
import dev.sluice.server.proto.GroupGeneration;
import dev.sluice.spi.StateTopic;
import java.time.Duration;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/** One term as the catalogue's only writer. It ends when a write fails or another server begins a term. */
final class CatalogLog implements AutoCloseable {
    static final String NAME = "_sluice-catalog";
    static final TopicPartition PARTITION = new TopicPartition(NAME, 0);
    static final StateTopic TOPIC = StateTopics.compacted(NAME, 1, Replica.FAR_BEHIND);

    private final FencedWriter writer;

    CatalogLog(KafkaSettings settings) {
        writer = new FencedWriter(settings, NAME, PARTITION, Duration.ZERO);
    }

    /** Returns an offset before which lies all that earlier writers stored. */
    long takeOver() {
        try {
            return writer.takeOver();
        } catch (KafkaException e) {
            throw refusedOr(e);
        }
    }

    /** Returns the offset after the change. If this throws anything but {@link WriteRefused}, the change may or may not be stored. */
    long write(CatalogChange change) {
        long after;
        try {
            // A flush would wait for ever, with the catalogue's lock held, if the producer's thread had died.
            after = Failures.await(writer.begin(change.getWritesMap()), KafkaSettings.PATIENCE)
                            .offset()
                    + 1;
            if (change.hasFence()) {
                // The records are in the log by now, so whoever gets the shard after this check waits for their
                // outcome.
                writer.requireMember(member(change.getFence()), after);
            }
        } catch (KafkaException e) {
            throw refusedOr(e);
        }
        writer.commit();
        return after;
    }

    @Override
    public void close() {
        writer.close();
    }

    @SuppressWarnings("removal") // Kafka has no other way to name a member that is in another process.
    private static ConsumerGroupMetadata member(GroupGeneration fence) {
        return new ConsumerGroupMetadata(
                fence.getGroup(), fence.getGeneration(), fence.getMemberId(), Optional.empty());
    }

    private static RuntimeException refusedOr(KafkaException failure) {
        return FencedWriter.isFenced(failure) ? new WriteRefused("The servers are dividing their work anew.") : failure;
    }
}
