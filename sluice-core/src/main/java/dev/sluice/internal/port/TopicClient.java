package dev.sluice.internal.port;

import dev.sluice.spi.LogSource;
import java.util.Collection;
import java.util.Map;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/** Looks up and reads the topics of a subscription. Thread-safe. */
public interface TopicClient {
    /** Returns the id of each partition's topic. Partitions that do not exist are left out. */
    Map<TopicPartition, Uuid> topicIds(Collection<TopicPartition> partitions);

    /** Has {@link #topicIds} answer as of now, where it would answer from memory. */
    default void refreshTopics() {}

    /** Returns an offset for each partition, or -1 where no record matches a timestamp. */
    Map<TopicPartition, Long> offsets(Collection<TopicPartition> partitions, OffsetSpec spec);

    /**
     * Opens a source for the live fetcher or the catch-up fetcher.
     *
     * @param onMetadata is run at each update of the cluster's metadata
     */
    LogSource openSource(boolean catchUp, Runnable onMetadata);
}
