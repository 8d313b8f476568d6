package dev.sluice.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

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
            out.bytes(partition.topic().getBytes(UTF_8));
            out.varLong(partition.partition());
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
                checkpoints.put(
                        new TopicPartition(new String(in.bytes(), UTF_8), (int) in.varLong(Integer.MAX_VALUE)),
                        CheckpointFormat.read(in.bytes()));
            }
            in.finish();
            return checkpoints;
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("Not a Sluice snapshot: " + e.getMessage(), e);
        }
    }
}
