package dev.sluice;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * Records exactly which messages of some partitions were unacked at one moment. Any subscription of the same topics can
 * seek to it. That seek moves a partition that the snapshot does not cover to its beginning.
 */
public final class Snapshot implements Position {
    private final byte[] bytes;
    private final Map<TopicPartition, Long> offsets;

    private Snapshot(byte[] bytes) {
        this.bytes = bytes;
        Map<TopicPartition, Long> floors = new HashMap<>();
        for (Map.Entry<TopicPartition, Checkpoint> entry :
                SnapshotFormat.read(bytes).entrySet()) {
            floors.put(entry.getKey(), entry.getValue().ledger().floor());
        }
        this.offsets = Map.copyOf(floors);
    }

    /**
     * Reads what {@link #toBytes} wrote, in this release or an earlier one.
     *
     * @throws IllegalArgumentException if the bytes are not a snapshot
     */
    public static Snapshot fromBytes(byte[] bytes) {
        return new Snapshot(bytes.clone());
    }

    /**
     * A snapshot of the topic with this id, in which exactly the records below these offsets are acked. It does not
     * contact Kafka.
     */
    public static Snapshot at(Uuid topicId, Map<TopicPartition, Long> offsets) {
        Checkpoint.CheckpointScope scope = new Checkpoint.CheckpointScope(topicId, 0, 0);
        Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
        offsets.forEach((partition, offset) -> checkpoints.put(partition, Checkpoint.at(scope, offset, -1)));
        return new Snapshot(SnapshotFormat.write(checkpoints));
    }

    public byte[] toBytes() {
        return bytes.clone();
    }

    /** Each partition's oldest unacked offset. */
    public Map<TopicPartition, Long> offsets() {
        return offsets;
    }

    /**
     * Whether the snapshot lists parked keys. If it does, using it under another {@link Ordering} would redeliver some
     * acked messages.
     */
    public boolean dependsOnOrdering() {
        return SnapshotFormat.read(bytes).values().stream()
                .anyMatch(checkpoint -> !checkpoint.ledger().parked().isEmpty());
    }

    /** This snapshot with everything below the given offsets acked as well. */
    public Snapshot ackedBefore(Map<TopicPartition, Long> limits) {
        Map<TopicPartition, Checkpoint> checkpoints = SnapshotFormat.read(bytes);
        checkpoints.replaceAll((partition, checkpoint) -> checkpoint.ackedBefore(limits.getOrDefault(partition, 0L)));
        return new Snapshot(SnapshotFormat.write(checkpoints));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Snapshot snapshot && Arrays.equals(bytes, snapshot.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }

    @Override
    public String toString() {
        return "Snapshot" + offsets;
    }
}
