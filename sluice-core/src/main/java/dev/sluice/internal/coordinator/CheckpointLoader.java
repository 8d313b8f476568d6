package dev.sluice.internal.coordinator;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.port.SpillStore;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/** Decides where each partition resumes. In doubt it picks the earlier place, or halts the partition if duplicates are ruled out. */
public final class CheckpointLoader {
    /** Each partition is in one of the first two, unless its topic is gone. Each has a report, which may be the empty one. */
    public record Loaded(
            Map<TopicPartition, Checkpoint> checkpoints,
            Map<TopicPartition, String> halted,
            Map<TopicPartition, PartitionReport> reports) {}

    private final CoordinatorContext context;

    /** The user's starting position, for the partitions that existed when the subscription had no commits. */
    private Map<TopicPartition, Checkpoint> first = Map.of();

    private final Set<TopicPartition> resumed = new HashSet<>();
    private boolean asStored;

    public CheckpointLoader(CoordinatorContext context) {
        this.context = context;
    }

    /** Makes a loader for a caller that may not know the subscription's ordering. A partition in doubt is given as halted. */
    public static CheckpointLoader asStored(CoordinatorContext context) {
        CheckpointLoader loader = new CheckpointLoader(context);
        loader.asStored = true;
        return loader;
    }

    /**
     * Finds the starting position, before joining. Members that start together then agree that the subscription is new, and
     * a partition that appears later is not among these. Returns whether any partition starts past its beginning.
     */
    public boolean findStart(
            Set<TopicPartition> partitions, Function<String, Map<TopicPartition, OffsetAndMetadata>> commitsOfGroup) {
        Position start = context.config.start;
        String group = context.settings.name;
        if (start == Position.Edge.BEGINNING || context.settings.origin != null) {
            return false;
        }
        Set<String> begun = group == null
                ? Set.of()
                : commitsOfGroup.apply(group).keySet().stream()
                        .map(TopicPartition::topic)
                        .collect(Collectors.toSet());
        List<TopicPartition> fresh = partitions.stream()
                .filter(partition ->
                        context.settings.pattern == null ? !begun.contains(partition.topic()) : begun.isEmpty())
                .toList();
        if (fresh.isEmpty()) {
            return false;
        }
        if (start == null) {
            throw new SluiceException(
                    "it has no commit for topic '" + fresh.get(0).topic() + "', and auto.offset.reset is none");
        }
        first = context.positions.locate(start, context.positions.scopes(fresh));
        return true;
    }

    /** Throws if anything could not be looked up, since that is no proof that there is nothing. */
    public Loaded load(Set<TopicPartition> partitions, Map<TopicPartition, OffsetAndMetadata> commits) {
        Loaded loaded = new Loaded(new HashMap<>(), new HashMap<>(), new HashMap<>());
        Map<TopicPartition, CheckpointScope> unplaced = new HashMap<>();
        Map<TopicPartition, CheckpointScope> uncommitted = new HashMap<>();
        Map<String, TopicPartition> warnings = new TreeMap<>();
        try (SpillStore.Lookup lookup = context.spills.openLookup()) {
            context.positions.scopes(partitions).forEach((partition, scope) -> {
                OffsetAndMetadata commit = commits.get(partition);
                loaded.reports()
                        .put(
                                partition,
                                commit == null ? PartitionReport.NONE : CommitMetadata.report(commit.metadata()));
                if (commit == null && !context.settings.onlyOrigin) {
                    uncommitted.put(partition, scope);
                }
                Checkpoint begin = first.get(partition);
                CommitReader reader = new CommitReader(partition, scope, warnings);
                Checkpoint found =
                        commit != null ? reader.of(commit, lookup) : begin != null ? begin.movedTo(scope) : null;
                if (context.settings.onlyOrigin && resumed.contains(partition)) {
                    loaded.halted().put(partition, "it came back, and resumeOnlyFrom's snapshot is out of date");
                } else if (context.settings.onlyOrigin) {
                    unplaced.put(partition, scope);
                } else if (reader.doubt != null && (asStored || context.settings.isStrict())) {
                    loaded.halted().put(partition, reader.doubt);
                } else if (found != null) {
                    loaded.checkpoints().put(partition, found);
                } else {
                    unplaced.put(partition, scope);
                }
            });
        }
        Position origin = context.settings.origin == null ? Position.beginning() : context.settings.origin;
        loaded.checkpoints().putAll(context.positions.locate(origin, unplaced));
        context.markers.find(uncommitted).forEach((partition, marker) -> haltIfExpired(loaded, partition, marker));
        resumed.addAll(loaded.checkpoints().keySet());
        warnings.forEach((text, example) -> context.problems.warn(text + " (" + example + ", and maybe others)"));
        return loaded;
    }

    /** The partition has no commit, though it once had. Only an origin that is at least as recent can stand in for that. */
    private void haltIfExpired(Loaded loaded, TopicPartition partition, CommitMarkers.Marker marker) {
        Checkpoint start = loaded.checkpoints().get(partition);
        if (start != null
                && marker.epoch() >= context.settings.epoch
                && (context.settings.origin == null || marker.isAfter(start))) {
            loaded.checkpoints().remove(partition);
            loaded.halted()
                    .put(
                            partition,
                            "the group's offsets have expired or were deleted; it was last known at offset "
                                    + marker.floor() + ", at " + marker.time());
        }
    }

    /** Works out what one commit says, and notes any reason to doubt it. */
    private final class CommitReader {
        private final TopicPartition partition;
        private final CheckpointScope scope;
        private final Map<String, TopicPartition> warnings;

        @Nullable
        String doubt;

        CommitReader(TopicPartition partition, CheckpointScope scope, Map<String, TopicPartition> warnings) {
            this.partition = partition;
            this.scope = scope;
            this.warnings = warnings;
        }

        /** Returns null for the subscription's origin, or the beginning. */
        @Nullable
        Checkpoint of(OffsetAndMetadata commit, SpillStore.Lookup lookup) {
            CommitMetadata metadata = CommitMetadata.read(commit.metadata(), commit.offset());
            context.encoder.loaded(partition, commit);
            if (metadata instanceof CommitMetadata.Spill spill) {
                metadata = follow(spill, lookup);
            }
            if (metadata instanceof CommitMetadata.Inline inline) {
                return of(inline.checkpoint());
            }
            if (metadata instanceof CommitMetadata.Doubtful doubtful) {
                doubt("the checkpoint cannot be trusted, because " + doubtful.why());
            } else if (metadata instanceof CommitMetadata.Foreign) {
                warnings.putIfAbsent("the commit has another program's metadata, so only its offset counts", partition);
            }
            return context.settings.origin != null
                    ? null
                    : Checkpoint.at(scope, commit.offset(), commit.leaderEpoch().orElse(-1));
        }

        private CommitMetadata follow(CommitMetadata.Spill spill, SpillStore.Lookup lookup) {
            String subject = "its spill in " + context.config.spillTopic;
            try {
                return new CommitMetadata.Inline(CheckpointFormat.read(lookup.read(spill)));
            } catch (IllegalArgumentException e) {
                return new CommitMetadata.Doubtful(subject + " is missing or damaged");
            } catch (TopicAuthorizationException e) {
                // Where repeats are ruled out, waiting for the permission is better than halting.
                if (context.settings.isStrict()) {
                    throw e;
                }
                return new CommitMetadata.Doubtful("Kafka denied access to " + subject);
            }
        }

        private @Nullable Checkpoint of(Checkpoint stored) {
            if (stored.scope().epoch() < scope.epoch()) {
                return null;
            }
            CheckpointScope now = new CheckpointScope(
                    scope.topicId(), stored.scope().epoch(), (asStored ? stored.scope() : scope).ordering());
            if (!stored.scope().isOfTopic(scope.topicId())) {
                warnings.putIfAbsent(
                        "the checkpoint is of an earlier topic of this name, so reading starts over", partition);
            } else if (!stored.keepsAllAcksIn(now)) {
                doubt("the checkpoint lists keys of a different ordering");
            }
            return stored.movedTo(now);
        }

        private void doubt(String why) {
            doubt = why;
            if (!context.settings.isStrict()) {
                warnings.putIfAbsent(why + "; acked messages may come again", partition);
            }
        }
    }
}
