package dev.sluice.internal.checkpoint;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;

/** Writes and reads a snapshot, which is the checkpoints of several partitions. */
public final class SnapshotFormat {
    private SnapshotFormat() {}

    public static byte[] write(Map<TopicPartition, Checkpoint> checkpoints) {
        Map<TopicPartition, Checkpoint> sorted =
                new TreeMap<>(Comparator.comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition));
        sorted.putAll(checkpoints);
        Envelope.Writer out = new Envelope.Writer(Envelope.Kind.SNAPSHOT);
        out.varLong(sorted.size());
        sorted.forEach((partition, checkpoint) -> {
            out.partition(partition);
            out.bytes(CheckpointFormat.write(checkpoint.withoutHistory()));
        });
        return out.finish();
    }

    public static Map<TopicPartition, Checkpoint> read(byte[] bytes) {
        try {
            Envelope.Reader in = new Envelope.Reader(bytes);
            Envelope.Reader.require(in.kind == Envelope.Kind.SNAPSHOT, "it is something else");
            Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
            for (int left = in.count(); left > 0; left--) {
                checkpoints.put(in.partition(), CheckpointFormat.read(in.bytes()));
            }
            in.finish();
            return checkpoints;
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("Not a Sluice snapshot: " + e.getMessage(), e);
        }
    }
}
