package dev.sluice;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/**
 * What a seek changes. It counts offsets, so a transaction marker, a compacted record or a filtered one counts as a message.
 *
 * @param replayed acked messages that become unacked
 * @param discarded unacked messages that become acked
 */
public record SeekEffect(long replayed, long discarded) {
    public static final SeekEffect NONE = new SeekEffect(0, 0);

    /** Compares two states of a subscription, in the partitions that both have. Offsets below the logs' starts do not count. */
    public static SeekEffect between(Snapshot before, Snapshot after, Map<TopicPartition, Long> logStarts) {
        Map<TopicPartition, Checkpoint> targets =
                SnapshotFormat.read(after.ackedBefore(logStarts).toBytes());
        long replayed = 0;
        long discarded = 0;
        for (Map.Entry<TopicPartition, Checkpoint> partition :
                SnapshotFormat.read(before.ackedBefore(logStarts).toBytes()).entrySet()) {
            Checkpoint target = targets.get(partition.getKey());
            if (target != null) {
                replayed += target.ledger().countAckedIn(partition.getValue().ledger());
                discarded += partition.getValue().ledger().countAckedIn(target.ledger());
            }
        }
        return new SeekEffect(replayed, discarded);
    }
}
