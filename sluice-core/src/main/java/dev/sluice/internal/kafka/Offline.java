package dev.sluice.internal.kafka;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.hub.Problems;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;
import org.apache.kafka.common.errors.UnknownMemberIdException;

/** Reads and moves a subscription from outside, with no subscriber. */
public final class Offline implements AutoCloseable {
    final Connection kafka;

    public Offline(Settings settings) {
        kafka = new Connection(settings, new ClientConfig(settings), new Problems(String.valueOf(settings.name)));
    }

    private String group() {
        Checks.require(kafka.settings.name != null, "A subscription without a group stores no position");
        return Objects.requireNonNull(kafka.settings.name);
    }

    public Snapshot committed() {
        return kafka.plainly("take a snapshot", () -> {
            Loader.Loaded loaded = load();
            loaded.halted().forEach((partition, why) -> {
                throw new SluiceException("in " + partition + " " + why);
            });
            return snapshot(loaded.checkpoints());
        });
    }

    private Loader.Loaded load() {
        Set<TopicPartition> partitions = kafka.positions.requiredPartitions();
        Loader loader = new Loader(kafka);
        loader.findStart(partitions);
        return loader.load(partitions, kafka.admin.committed(group()));
    }

    public Snapshot locate(Position position) {
        return kafka.plainly("find that position", () -> snapshot(checkpointsAt(position)));
    }

    private Map<TopicPartition, Checkpoint> checkpointsAt(Position position) {
        return kafka.positions.target(position, kafka.positions.requiredPartitions());
    }

    /** Returns where the subscription now is. */
    public Snapshot seek(Position position) {
        return kafka.plainly("seek", () -> {
            Map<TopicPartition, Checkpoint> checkpoints = checkpointsAt(position);
            kafka.admin.committed(group()).forEach(kafka.store::loaded);
            commit(checkpoints);
            return snapshot(checkpoints);
        });
    }

    /** If the failure's cause is an {@link UnknownMemberIdException}, nothing was stored. */
    void commit(Map<TopicPartition, Checkpoint> checkpoints) {
        Map<TopicPartition, Checkpoint> left = new HashMap<>(checkpoints);
        try {
            while (!left.isEmpty()) {
                commitSome(left);
            }
            kafka.markers.note(checkpoints, true);
        } catch (UnknownMemberIdException e) {
            if (left.size() < checkpoints.size()) {
                throw new SluiceException(
                        "a member joined its group when only some partitions had moved; stop it, and" + " try again");
            }
            throw new SluiceException("its group has members; stop them, or seek through them", e);
        }
    }

    /** Removes the checkpoints that it stores. It returns early when the broker wants something shorter. */
    private void commitSome(Map<TopicPartition, Checkpoint> left) {
        for (Map<TopicPartition, OffsetAndMetadata> request : kafka.requests.split(kafka.store.encode(left))) {
            try {
                kafka.admin.commitFromOutside(group(), request);
            } catch (KafkaException e) {
                if (e instanceof OffsetMetadataTooLarge
                        ? kafka.store.shrink(request.values())
                        : kafka.requests.shrink(List.of(request), e)) {
                    return;
                }
                throw e;
            }
            kafka.store.stored(request);
            for (TopicPartition partition : request.keySet()) {
                left.remove(partition);
                String why = kafka.store.whyPartial(partition);
                if (why != null) {
                    throw new SluiceException(why);
                }
            }
        }
    }

    private static Snapshot snapshot(Map<TopicPartition, Checkpoint> checkpoints) {
        return Snapshot.fromBytes(SnapshotFormat.write(checkpoints));
    }

    @Override
    public void close() {
        kafka.close(Duration.ofSeconds(5));
    }
}
