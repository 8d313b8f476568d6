package dev.sluice.internal.admin;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.CheckpointLoader;
import dev.sluice.internal.coordinator.CoordinatorContext;
import dev.sluice.internal.kafka.CommandTopic;
import dev.sluice.internal.kafka.CommitErrors;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.internal.kafka.SharedClients;
import dev.sluice.internal.port.CommitTooLarge;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.spi.CommitStore;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Reads and changes a subscription's committed position without joining its group. It is for one thread. */
public final class OfflineGroup implements AutoCloseable {
    final KafkaConnection kafka;
    final CoordinatorContext context;

    private final boolean ownsClients;
    private final @Nullable CommitStore store;
    private @Nullable Set<TopicPartition> named;

    public OfflineGroup(Settings settings) {
        this(
                settings.runtime instanceof SharedClients shared
                        ? shared.connect(settings, problems(settings))
                        : new KafkaConnection(
                                settings,
                                new ClientConfig(settings),
                                problems(settings),
                                Ticker.startingNow(),
                                thread -> {}),
                true);
    }

    private OfflineGroup(KafkaConnection kafka, boolean ownsClients) {
        this.kafka = kafka;
        this.ownsClients = ownsClients;
        context = kafka.context;
        store = context.settings.commits;
    }

    private static Problems problems(Settings settings) {
        return new Problems(String.valueOf(settings.name), Ticker.startingNow(), LoggerFactory.getILoggerFactory());
    }

    /** Returns another subscription of the cluster, on the same clients. Any thread may call it. */
    OfflineGroup sibling(Settings settings, KafkaAdmin admin) {
        return new OfflineGroup(new KafkaConnection(kafka, admin, settings, problems(settings)), false);
    }

    private String group() {
        Checks.require(context.settings.name != null, "A subscription without a group stores no position");
        return Objects.requireNonNull(context.settings.name);
    }

    public Snapshot committed() {
        return context.plainly("take a snapshot", () -> {
            Set<TopicPartition> partitions = kafka.requiredPartitions();
            CheckpointLoader loader = new CheckpointLoader(context);
            loader.findStart(partitions, kafka.admin::committed);
            return snapshot(unlessHalted(
                    loader.load(partitions, store == null ? kafka.admin.committed(group()) : store.committed())));
        });
    }

    private static Map<TopicPartition, Checkpoint> unlessHalted(CheckpointLoader.Loaded loaded) {
        loaded.halted().forEach((partition, why) -> {
            throw new SluiceException("in " + partition + " " + why);
        });
        return loaded.checkpoints();
    }

    public Snapshot locate(Position position) {
        return context.plainly(
                "find that position",
                () -> snapshot(
                        context.positions.target(position, context.positions.scopes(kafka.requiredPartitions()))));
    }

    GroupState state() {
        String group = group();
        named = named != null ? named : kafka.requiredPartitions();
        return store == null ? GroupState.read(kafka.admin, group, named) : GroupState.of(store.committed(), named);
    }

    /** Listing dead letters needs no right to the group. */
    GroupState stateIfPermitted() {
        try {
            return state();
        } catch (GroupAuthorizationException e) {
            return GroupState.of(Map.of(), Set.of());
        }
    }

    CommandLog commandsIfPermitted() {
        try {
            return commands();
        } catch (TopicAuthorizationException e) {
            return CommandLog.NONE;
        }
    }

    CommandLog commands() {
        return context.settings.takesCommands() ? new CommandTopic(kafka).read(CommandLog.NONE) : CommandLog.NONE;
    }

    /** Returns the partitions that the subscription reads, and throws if it is not known to read any. */
    Set<TopicPartition> requirePartitions(GroupState state) {
        if (state.inUse().isEmpty()) {
            throw new SluiceException("Kafka knows no group of that name with a member or a commit");
        }
        return state.inUse();
    }

    /** Returns the stored checkpoints. One that cannot be trusted is given as its committed offset. */
    Map<TopicPartition, Checkpoint> checkpoints(GroupState state, Set<TopicPartition> partitions) {
        CheckpointLoader.Loaded loaded = CheckpointLoader.asStored(context).load(partitions, state.commits());
        Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>(loaded.checkpoints());
        context.positions.scopes(loaded.halted().keySet()).forEach((partition, scope) -> {
            OffsetAndMetadata commit = state.commits().get(partition);
            checkpoints.put(partition, Checkpoint.at(scope, commit == null ? 0 : commit.offset(), -1));
        });
        return checkpoints;
    }

    /** Throws unless each of the partitions has a checkpoint that a command can build on. */
    void requireCheckpoints(GroupState state, Set<TopicPartition> partitions) {
        for (TopicPartition id : partitions) {
            if (!state.commits().containsKey(id) && context.settings.origin == null) {
                throw new SluiceException("in " + id + " it has no committed position");
            }
            if (state.running() && !state.inUse().contains(id)) {
                throw new SluiceException("its members do not read " + id);
            }
            if (state.running() && state.report(id).trouble().halted()) {
                throw new SluiceException(id + " is halted until a seek");
            }
        }
        // A running member may replace a spill while it is being read, and it loads the checkpoint itself anyway.
        if (!state.running()) {
            unlessHalted(CheckpointLoader.asStored(context).load(partitions, state.commits()));
        }
    }

    /**
     * Stores the reports, each beside a new checkpoint if there is one, and otherwise beside the stored one. If it throws {@link
     * UnknownMemberIdException}, nothing was stored.
     */
    void commit(
            GroupState state,
            Map<TopicPartition, Checkpoint> checkpoints,
            Map<TopicPartition, PartitionReport> reports) {
        state.commits().forEach(context.encoder::loaded);
        Set<TopicPartition> left = new HashSet<>(reports.keySet());
        try {
            while (!left.isEmpty()) {
                commitSome(left, encode(state, left, checkpoints, reports));
            }
            context.markers.note(checkpoints, true);
        } catch (UnknownMemberIdException e) {
            if (left.size() < reports.size()) {
                throw new SluiceException("a member joined its group when only some partitions had moved");
            }
            throw e;
        }
    }

    private Map<TopicPartition, OffsetAndMetadata> encode(
            GroupState state,
            Set<TopicPartition> left,
            Map<TopicPartition, Checkpoint> checkpoints,
            Map<TopicPartition, PartitionReport> reports) {
        Function<TopicPartition, PartitionReport> report = id -> Objects.requireNonNull(reports.get(id));
        Map<TopicPartition, Checkpoint> changed = new HashMap<>(checkpoints);
        changed.keySet().retainAll(left);
        Map<TopicPartition, OffsetAndMetadata> commits = context.encoder.encode(changed, report);
        left.forEach(id -> context.encoder
                .withReport(state.commits().get(id), report.apply(id))
                .ifPresent(commit -> commits.putIfAbsent(id, commit)));
        return commits;
    }

    /** Stores commits and removes their partitions from the set. It returns early if a request must be made smaller. */
    private void commitSome(Set<TopicPartition> left, Map<TopicPartition, OffsetAndMetadata> commits) {
        for (Map<TopicPartition, OffsetAndMetadata> request : context.splitter.split(commits)) {
            try {
                if (store == null) {
                    CommitErrors.translate(() -> kafka.admin.commitFromOutside(group(), request));
                } else {
                    KafkaAdmin.await(store.commit(request));
                }
            } catch (CommitTooLarge refusal) {
                if (context.shrinkCommits(refusal, List.of(request))) {
                    return;
                }
                throw refusal.original;
            }
            context.encoder.stored(request);
            for (TopicPartition partition : request.keySet()) {
                left.remove(partition);
                String why = context.encoder.whyPartial(partition);
                if (why != null) {
                    throw new SluiceException(why);
                }
            }
        }
        left.clear();
    }

    static Snapshot snapshot(Map<TopicPartition, Checkpoint> checkpoints) {
        return Snapshot.fromBytes(SnapshotFormat.write(checkpoints));
    }

    @Override
    public void close() {
        if (ownsClients) {
            kafka.close(Duration.ofSeconds(5));
        }
    }
}
