package dev.sluice.internal.coordinator;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Cutoff;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.port.TopicClient;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Turns a position, such as a time or a snapshot, into a checkpoint for each partition. Thread-safe. */
public final class PositionResolver {
    private static final Instant LAST_TIME = Instant.ofEpochMilli(Long.MAX_VALUE);

    private final Settings settings;
    private final @Nullable Pattern pattern;
    private final TopicClient topics;

    PositionResolver(Settings settings, ClientConfig config, TopicClient topics) {
        this.settings = settings;
        this.topics = topics;
        pattern = config.pattern;
    }

    int ordering() {
        return CheckpointScope.hashOf(settings.ordering.toString());
    }

    /** Partitions that are gone are left out. */
    public Map<TopicPartition, CheckpointScope> scopes(Collection<TopicPartition> partitions) {
        int ordering = ordering();
        Map<TopicPartition, CheckpointScope> scopes = new HashMap<>();
        topics.topicIds(partitions)
                .forEach((id, topicId) -> scopes.put(id, new CheckpointScope(topicId, settings.epoch, ordering)));
        return scopes;
    }

    /** Locates the position of a seek. It refuses a snapshot of other topics, which would replay everything. */
    public Map<TopicPartition, Checkpoint> target(Position position, Map<TopicPartition, CheckpointScope> scopes) {
        if (position instanceof Snapshot snapshot
                && !snapshot.offsets().isEmpty()
                && snapshot.offsets().keySet().stream().noneMatch(id -> scopes.containsKey(id) || reads(id.topic()))) {
            throw new SluiceException("the snapshot is of other topics: " + snapshot);
        }
        return locate(position, scopes);
    }

    private boolean reads(String topic) {
        return pattern == null
                ? settings.namedTopics().contains(topic)
                : pattern.matcher(topic).matches();
    }

    /** Returns the checkpoints that a seek to this position leaves. */
    Map<TopicPartition, Checkpoint> locate(Position position, Map<TopicPartition, CheckpointScope> scopes) {
        Map<TopicPartition, Checkpoint> located = new HashMap<>();
        if (position instanceof Snapshot snapshot) {
            SnapshotFormat.read(snapshot.toBytes()).forEach((partition, checkpoint) -> {
                CheckpointScope scope = scopes.get(partition);
                if (scope != null) {
                    located.put(partition, checkpoint.movedTo(scope));
                }
            });
        }
        List<TopicPartition> rest =
                scopes.keySet().stream().filter(id -> !located.containsKey(id)).toList();
        if (rest.isEmpty()) {
            return located;
        }
        Map<TopicPartition, Long> offsets = offsets(position, rest);
        long time = position instanceof Position.Time at ? millis(at.time()) : -1;
        // The ends came first, so that a record published between the two questions is not passed over.
        Map<TopicPartition, Long> firstInTime =
                time < 0 ? Map.of() : topics.offsets(rest, OffsetSpec.forTimestamp(time));
        scopes.forEach((partition, scope) -> {
            Long offset = offsets.get(partition);
            long first = firstInTime.getOrDefault(partition, -1L);
            if (offset != null) {
                located.put(
                        partition,
                        first < 0
                                ? Checkpoint.at(scope, offset, -1)
                                : Checkpoint.at(
                                        scope.with(new Cutoff(time, first, offset).within(first, offset)), first, -1));
            }
        });
        return located;
    }

    /** Timestamps are whole milliseconds, so one within the time's own millisecond is earlier. */
    private static long millis(Instant time) {
        Instant within = Collections.min(List.of(LAST_TIME, Collections.max(List.of(Instant.EPOCH, time))));
        return within.plusNanos(999_999).toEpochMilli();
    }

    /** For a time, these are the ends of the logs. */
    private Map<TopicPartition, Long> offsets(Position position, List<TopicPartition> partitions) {
        if (position == Position.Edge.BEGINNING || position instanceof Snapshot) {
            return topics.offsets(partitions, OffsetSpec.earliest());
        }
        Map<TopicPartition, Long> offsets = topics.offsets(partitions, OffsetSpec.latest());
        if (position instanceof Position.Offset wanted) {
            topics.offsets(partitions, OffsetSpec.earliest())
                    .forEach((id, start) -> offsets.computeIfPresent(
                            id, (unused, end) -> Math.max(start, Math.min(end, wanted.offset()))));
        }
        return offsets;
    }
}
