package dev.sluice.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;

/** The checkpoints of several partitions as bytes. */
public final class SnapshotFormat {
    private SnapshotFormat() {}

    public static byte[] write(Map<TopicPartition, Checkpoint> checkpoints) {
        Map<TopicPartition, Checkpoint> sorted =
                new TreeMap<>(Comparator.comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition));
        sorted.putAll(checkpoints);
        Frame.Writer out = new Frame.Writer(Frame.Kind.SNAPSHOT);
        out.number(sorted.size());
        sorted.forEach((partition, checkpoint) -> {
            out.bytes(partition.topic().getBytes(UTF_8));
            out.number(partition.partition());
            out.bytes(CheckpointFormat.write(checkpoint.withoutHistory()));
        });
        return out.finish();
    }

    public static Map<TopicPartition, Checkpoint> read(byte[] bytes) {
        try {
            Frame.Reader in = new Frame.Reader(bytes);
            Frame.Reader.require(in.kind == Frame.Kind.SNAPSHOT, "it is something else");
            Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
            for (int left = in.count(); left > 0; left--) {
                checkpoints.put(
                        new TopicPartition(new String(in.bytes(), UTF_8), (int) in.number(Integer.MAX_VALUE)),
                        CheckpointFormat.read(in.bytes()));
            }
            in.finish();
            return checkpoints;
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("Not a Sluice snapshot: " + e.getMessage(), e);
        }
    }
}
