package dev.sluice;

import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/**
 * Is told when partitions are assigned, revoked or lost. Its methods are called one at a time on the thread that
 * commits, so keep them short. They may seek, commit and pause. An exception from them is logged and otherwise ignored.
 */
public interface PartitionListener {
    /** Called once the partitions' checkpoints are loaded, before any of their messages is delivered. */
    default void assigned(Subscriber subscriber, Set<TopicPartition> partitions) throws Exception {}

    /** Called after the partitions have been drained and committed. */
    default void revoked(Subscriber subscriber, Set<TopicPartition> partitions) throws Exception {}

    /** Called when the group has taken the partitions away before they could be committed. */
    default void lost(Subscriber subscriber, Set<TopicPartition> partitions) throws Exception {}
}
