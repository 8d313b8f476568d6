package dev.sluice.internal.admin;

import dev.sluice.Description;
import dev.sluice.Status;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.PartitionReport;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/**
 * What the {@link GroupInspector} found in Kafka about one subscription.
 *
 * @param retentionRisk says which unacked messages retention is about to remove
 * @param keys looks up the key at an offset, and gives an empty string if there is none or it cannot be read
 */
public record GroupFacts(
        Instant now,
        int members,
        Map<TopicPartition, Checkpoint> checkpoints,
        Optional<String> retentionRisk,
        boolean hasDeadLetters,
        BiFunction<TopicPartition, Long, String> keys,
        Reports reports) {

    /**
     * What the partitions' owners have reported.
     *
     * @param fault whether some member's problem is in itself or in Kafka
     */
    public record Reports(
            PartitionReport.Kind kind,
            boolean running,
            boolean paused,
            PartitionReport.Access access,
            String commandTopic,
            boolean fault,
            List<Description.Partition> partitions) {
        public static final Reports NONE = new Reports(
                PartitionReport.Kind.UNKNOWN, true, false, PartitionReport.Access.FOLLOWS, "", false, List.of());

        long backlog() {
            return partitions.stream().mapToLong(Description.Partition::backlog).sum();
        }

        Stream<Status.StuckKey> stuckKeys() {
            return partitions.stream().flatMap(partition -> partition.stuckKeys().stream());
        }
    }
}
