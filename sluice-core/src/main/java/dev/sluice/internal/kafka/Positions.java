package dev.sluice.internal.kafka;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Basis;
import dev.sluice.internal.checkpoint.Cutoff;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.spi.KafkaAdmin;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Looks up which partitions a subscription covers, and where a position lies in them. Thread-safe. */
final class Positions {
    private static final Instant LAST_TIME = Instant.ofEpochMilli(Long.MAX_VALUE);

    /** The user's, less the topics that this subscription writes itself. */
    final @Nullable Pattern pattern;

    private final Settings settings;
    private final KafkaAdmin admin;

    Positions(Settings settings, ClientConfig config, KafkaAdmin admin) {
        this.settings = settings;
        this.admin = admin;
        Pattern given = settings.pattern;
        String own = Pattern.quote(config.spillTopic) + "|" + Pattern.quote(config.redriveTopic) + "|"
                + Pattern.quote(String.valueOf(settings.deadLetterTopic));
        pattern = given == null
                ? null
                : Pattern.compile(
                        "(?!(?:" + own + ")$)(?:"
                                + ((given.flags() & Pattern.LITERAL) == 0
                                        ? given.pattern()
                                        : Pattern.quote(given.pattern()))
                                + ")",
                        given.flags() & ~Pattern.LITERAL);
    }

    /** The topics that the subscription names, or that its pattern matches now. */
    Collection<String> topics() {
        return pattern == null
                ? settings.namedTopics()
                : admin.topics().stream().filter(pattern.asMatchPredicate()).toList();
    }

    /** The subscription's partitions that exist now. */
    Set<TopicPartition> partitions() {
        Set<TopicPartition> partitions = new HashSet<>();
        admin.describe(topics())
                .forEach((name, topic) ->
                        topic.partitions().forEach(info -> partitions.add(new TopicPartition(name, info.partition()))));
        if (!settings.partitions.isEmpty()) {
            partitions.retainAll(Set.copyOf(settings.partitions));
        }
        return partitions;
    }

    /** What the subscription names and these partitions lack, or null. */
    @Nullable
    String missingFrom(Set<TopicPartition> partitions) {
        for (String topic : settings.namedTopics()) {
            if (settings.partitions.isEmpty() && !partitions.contains(new TopicPartition(topic, 0))) {
                return "topic '" + topic + "' does not exist";
            }
        }
        for (TopicPartition partition : settings.partitions) {
            if (!partitions.contains(partition)) {
                return "topic '" + partition.topic() + "' does not exist, or has no partition " + partition.partition();
            }
        }
        return null;
    }

    /** As {@link #partitions}, but all that the subscription names must be there. */
    Set<TopicPartition> requiredPartitions() {
        Set<TopicPartition> partitions = partitions();
        String missing = missingFrom(partitions);
        if (missing != null) {
            throw new SluiceException(missing);
        }
        return partitions;
    }

    /** Partitions that are gone are left out. */
    Map<TopicPartition, Basis> bases(Collection<TopicPartition> partitions) {
        Map<String, TopicDescription> topics = admin.describe(
                partitions.stream().map(TopicPartition::topic).distinct().toList());
        Map<TopicPartition, Basis> bases = new HashMap<>();
        for (TopicPartition partition : partitions) {
            TopicDescription topic = topics.get(partition.topic());
            if (topic != null && partition.partition() < topic.partitions().size()) {
                bases.put(
                        partition,
                        new Basis(topic.topicId(), settings.epoch, Basis.hashOf(settings.ordering.toString())));
            }
        }
        return bases;
    }

    /** As {@link #locate}, for a seek. A snapshot of other topics is a mix-up, which would replay everything. */
    Map<TopicPartition, Checkpoint> target(Position position, Collection<TopicPartition> partitions) {
        if (position instanceof Snapshot snapshot
                && !snapshot.offsets().isEmpty()
                && snapshot.offsets().keySet().stream().noneMatch(id -> reads(id.topic()))) {
            throw new SluiceException("the snapshot is of other topics: " + snapshot);
        }
        return locate(position, bases(partitions));
    }

    private boolean reads(String topic) {
        return pattern == null
                ? settings.namedTopics().contains(topic)
                : pattern.matcher(topic).matches();
    }

    /** The checkpoints that a seek to this position leaves. */
    Map<TopicPartition, Checkpoint> locate(Position position, Map<TopicPartition, Basis> bases) {
        Map<TopicPartition, Checkpoint> located = new HashMap<>();
        if (position instanceof Snapshot snapshot) {
            SnapshotFormat.read(snapshot.toBytes()).forEach((partition, checkpoint) -> {
                Basis basis = bases.get(partition);
                if (basis != null) {
                    located.put(partition, checkpoint.movedTo(basis));
                }
            });
        }
        List<TopicPartition> rest =
                bases.keySet().stream().filter(id -> !located.containsKey(id)).toList();
        if (rest.isEmpty()) {
            return located;
        }
        Map<TopicPartition, Long> offsets = offsets(position, rest);
        long time = position instanceof Position.Time at ? millis(at.time()) : -1;
        // The ends came first, so that a record published between the two questions is not passed over.
        Map<TopicPartition, Long> firstInTime =
                time < 0 ? Map.of() : admin.offsets(rest, OffsetSpec.forTimestamp(time));
        bases.forEach((partition, basis) -> {
            Long offset = offsets.get(partition);
            long first = firstInTime.getOrDefault(partition, -1L);
            if (offset != null) {
                located.put(
                        partition,
                        first < 0
                                ? Checkpoint.at(basis, offset, -1)
                                : Checkpoint.at(
                                        basis.with(new Cutoff(time, first, offset).within(first, offset)), first, -1));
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
            return admin.offsets(partitions, OffsetSpec.earliest());
        }
        Map<TopicPartition, Long> offsets = admin.offsets(partitions, OffsetSpec.latest());
        if (position instanceof Position.Offset wanted) {
            admin.offsets(partitions, OffsetSpec.earliest())
                    .forEach((id, start) -> offsets.computeIfPresent(
                            id, (unused, end) -> Math.max(start, Math.min(end, wanted.offset()))));
        }
        return offsets;
    }
}
