package dev.sluice.spi;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** Keeps the commits of one subscription that a server runs, in place of a consumer group. Thread-safe, and never blocks. */
public interface CommitStore {
    /** The longest metadata of one partition's commit. A larger checkpoint is spilled. */
    int MAX_METADATA = 500_000;

    /** Returns the latest confirmed commit of each partition that has one. */
    Map<TopicPartition, OffsetAndMetadata> committed();

    /**
     * Stores these partitions' commits, all or none, and after those of earlier calls. The future fails within seconds if Kafka does not
     * confirm them, and always once another server may have read this subscription's commits to take it over.
     */
    CompletableFuture<Void> commit(Map<TopicPartition, OffsetAndMetadata> offsets);

    /**
     * Returns the {@link System#nanoTime} until which no other server delivers the subscription. It keeps moving a second or more ahead
     * while this server is the owner, and stays in the past after a freeze until Kafka has confirmed that it still is.
     */
    long ownedUntil();
}
