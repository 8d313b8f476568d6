package dev.sluice;

import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/**
 * Hears of partitions coming and going. Calls come one at a time on the thread that commits, so keep them short. They
 * may seek, commit and pause. An exception is logged and changes nothing.
 */
public interface PartitionListener {
    /** The partitions' checkpoints are loaded, and none of their messages has been delivered yet. */
    default void assigned(Subscriber subscriber, Set<TopicPartition> partitions) throws Exception {}

    /** The partitions have drained and were committed. */
    default void revoked(Subscriber subscriber, Set<TopicPartition> partitions) throws Exception {}

    /** The group took the partitions away with no chance to commit. */
    default void lost(Subscriber subscriber, Set<TopicPartition> partitions) throws Exception {}
}
