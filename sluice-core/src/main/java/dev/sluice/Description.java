package dev.sluice;

import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;

/**
 * A whole subscription, as of its last commits.
 *
 * @param partitions in order of topic and number
 * @param running whether its group has members, or a standalone subscriber has committed lately
 * @param paused whether {@link SluiceAdmin#pause} is in force
 * @param deadLetterTopic empty if its members have none, or have a sink of their own
 */
public record Description(
        List<Partition> partitions,
        boolean running,
        boolean paused,
        Optional<String> deadLetterTopic,
        Diagnosis diagnosis) {

    /**
     * One partition of the subscription.
     *
     * @param member the client id and host of the group's member that holds it
     * @param lag what Kafka's tools show: the offsets from the oldest unacked message to the end, acked or not
     * @param backlog the unacked messages among those; offsets that have not been read yet count as one each
     * @param stuckKeys the worst few of {@link Status#stuckKeys}, which stay listed while no member is running
     * @param problem the {@link Status#problem} of its running member
     */
    public record Partition(
            TopicPartition id,
            Optional<String> member,
            long committed,
            long lag,
            long backlog,
            List<Status.StuckKey> stuckKeys,
            Optional<String> problem) {}
}
