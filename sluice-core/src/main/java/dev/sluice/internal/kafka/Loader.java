package dev.sluice.internal.kafka;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Basis;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.checkpoint.Metadata;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/** Decides where each partition resumes. In doubt it picks the earlier place, or under exactly-once none. */
final class Loader {
    /** Each partition is in one of the two, unless its topic is gone. */
    record Loaded(Map<TopicPartition, Checkpoint> checkpoints, Map<TopicPartition, String> halted) {}

    private final Connection kafka;

    /** The user's starting position, for the partitions that existed when the subscription had no commits. */
    private Map<TopicPartition, Checkpoint> first = Map.of();

    private final Set<TopicPartition> resumed = new HashSet<>();
    private boolean asStored;

    Loader(Connection kafka) {
        this.kafka = kafka;
    }

    /** For a caller that may not know the subscription's ordering. A partition in doubt is given as halted. */
    static Loader asStored(Connection kafka) {
        Loader loader = new Loader(kafka);
        loader.asStored = true;
        return loader;
    }

    /**
     * Finds the starting position, before joining. Members that start together then agree that the subscription is new, and
     * a partition that appears later is not among these. Returns whether any partition starts past its beginning.
     */
    boolean findStart(Set<TopicPartition> partitions) {
        Position start = kafka.config.start;
        String group = kafka.settings.name;
        if (start == Position.Edge.BEGINNING || kafka.settings.origin != null) {
            return false;
        }
        Set<String> begun = group == null
                ? Set.of()
                : kafka.admin.committed(group).keySet().stream()
                        .map(TopicPartition::topic)
                        .collect(Collectors.toSet());
        List<TopicPartition> fresh = partitions.stream()
                .filter(partition ->
                        kafka.settings.pattern == null ? !begun.contains(partition.topic()) : begun.isEmpty())
                .toList();
        if (fresh.isEmpty()) {
            return false;
        }
        if (start == null) {
            throw new SluiceException(
                    "it has no commit for topic '" + fresh.get(0).topic() + "', and auto.offset.reset is none");
        }
        first = kafka.positions.locate(start, kafka.positions.bases(fresh));
        return true;
    }

    /** Throws if anything could not be looked up, since that is no proof that there is nothing. */
    Loaded load(Set<TopicPartition> partitions, Map<TopicPartition, OffsetAndMetadata> commits) {
        Loaded loaded = new Loaded(new HashMap<>(), new HashMap<>());
        Map<TopicPartition, Basis> unplaced = new HashMap<>();
        Map<TopicPartition, Basis> uncommitted = new HashMap<>();
        Map<String, TopicPartition> warnings = new TreeMap<>();
        try (Spills.Lookup lookup = kafka.spills.new Lookup()) {
            kafka.positions.bases(partitions).forEach((partition, basis) -> {
                OffsetAndMetadata commit = commits.get(partition);
                if (commit == null && !kafka.settings.onlyOrigin) {
                    uncommitted.put(partition, basis);
                }
                Checkpoint begin = first.get(partition);
                Reading reading = new Reading(partition, basis, warnings);
                Checkpoint found =
                        commit != null ? reading.of(commit, lookup) : begin != null ? begin.movedTo(basis) : null;
                if (kafka.settings.onlyOrigin && resumed.contains(partition)) {
                    loaded.halted().put(partition, "it came back, and resumeOnlyFrom's snapshot is out of date");
                } else if (kafka.settings.onlyOrigin) {
                    unplaced.put(partition, basis);
                } else if (reading.doubt != null && (asStored || kafka.settings.isStrict())) {
                    loaded.halted().put(partition, reading.doubt);
                } else if (found != null) {
                    loaded.checkpoints().put(partition, found);
                } else {
                    unplaced.put(partition, basis);
                }
            });
        }
        Position origin = kafka.settings.origin == null ? Position.beginning() : kafka.settings.origin;
        loaded.checkpoints().putAll(kafka.positions.locate(origin, unplaced));
        kafka.markers.find(uncommitted).forEach((partition, marker) -> haltIfExpired(loaded, partition, marker));
        resumed.addAll(loaded.checkpoints().keySet());
        warnings.forEach((text, example) -> kafka.problems.warn(text + " (" + example + ", and maybe others)"));
        return loaded;
    }

    /** The partition has no commit, though it once had. Only an origin that is at least as recent can stand in for that. */
    private void haltIfExpired(Loaded loaded, TopicPartition partition, CommitMarkers.Marker marker) {
        Checkpoint start = loaded.checkpoints().get(partition);
        if (start != null
                && marker.epoch() >= kafka.settings.epoch
                && (kafka.settings.origin == null || marker.isAfter(start))) {
            loaded.checkpoints().remove(partition);
            loaded.halted()
                    .put(
                            partition,
                            "the group's offsets have expired or were deleted; it was last known at offset "
                                    + marker.floor() + ", at " + marker.time());
        }
    }

    /** One commit's meaning. */
    private final class Reading {
        private final TopicPartition partition;
        private final Basis basis;
        private final Map<String, TopicPartition> warnings;

        @Nullable
        String doubt;

        Reading(TopicPartition partition, Basis basis, Map<String, TopicPartition> warnings) {
            this.partition = partition;
            this.basis = basis;
            this.warnings = warnings;
        }

        /** Null means the subscription's origin, or the beginning. */
        @Nullable
        Checkpoint of(OffsetAndMetadata commit, Spills.Lookup lookup) {
            Metadata metadata = Metadata.read(commit.metadata(), commit.offset());
            kafka.store.loaded(partition, commit);
            if (metadata instanceof Metadata.Spill spill) {
                metadata = follow(spill, lookup);
            }
            if (metadata instanceof Metadata.Inline inline) {
                return of(inline.checkpoint());
            }
            if (metadata instanceof Metadata.Doubtful doubtful) {
                doubt("the checkpoint cannot be trusted, because " + doubtful.why());
            } else if (metadata instanceof Metadata.Foreign) {
                warnings.putIfAbsent("the commit has another program's metadata, so only its offset counts", partition);
            }
            return kafka.settings.origin != null
                    ? null
                    : Checkpoint.at(basis, commit.offset(), commit.leaderEpoch().orElse(-1));
        }

        private Metadata follow(Metadata.Spill spill, Spills.Lookup lookup) {
            String subject = "its spill in " + kafka.config.spillTopic;
            try {
                return new Metadata.Inline(CheckpointFormat.read(lookup.read(spill)));
            } catch (IllegalArgumentException e) {
                return new Metadata.Doubtful(subject + " is missing or damaged");
            } catch (TopicAuthorizationException e) {
                // Where repeats are ruled out, waiting for the permission is better than halting.
                if (kafka.settings.isStrict()) {
                    throw e;
                }
                return new Metadata.Doubtful("Kafka denied access to " + subject);
            }
        }

        private @Nullable Checkpoint of(Checkpoint stored) {
            if (stored.basis().epoch() < basis.epoch()) {
                return null;
            }
            Basis now =
                    new Basis(basis.topicId(), stored.basis().epoch(), (asStored ? stored.basis() : basis).ordering());
            if (!stored.basis().isOfTopic(basis.topicId())) {
                warnings.putIfAbsent(
                        "the checkpoint is of an earlier topic of this name, so reading starts over", partition);
            } else if (!stored.readsWholeOn(now)) {
                doubt("the checkpoint lists keys of a different ordering");
            }
            return stored.movedTo(now);
        }

        private void doubt(String why) {
            doubt = why;
            if (!kafka.settings.isStrict()) {
                warnings.putIfAbsent(why + "; acked messages may come again", partition);
            }
        }
    }
}
