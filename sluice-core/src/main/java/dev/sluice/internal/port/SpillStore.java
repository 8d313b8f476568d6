package dev.sluice.internal.port;

import dev.sluice.internal.checkpoint.CommitMetadata.Spill;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The compacted topic that holds commit markers, and checkpoints that are too big for a commit's metadata. */
public interface SpillStore {
    /** Reads spills for one round of loading. */
    interface Lookup extends AutoCloseable {
        /** Returns what is left of the spill, for its checksum to judge. It throws if Kafka could not say. */
        byte[] read(Spill spill);

        @Override
        default void close() {}
    }

    CompletableFuture<Spill> write(long floor, byte[] checkpoint);

    /** It does not wait. If it fails, retention removes the spill in the end. */
    void delete(Spill spill);

    Lookup openLookup();

    /** Stores a record whose key does not look like that of a spill. */
    CompletableFuture<?> put(byte[] key, byte[] value);

    /** Reads the whole topic, if it exists. */
    void readAll(Consumer<ConsumerRecord<byte[], byte[]>> action);
}
