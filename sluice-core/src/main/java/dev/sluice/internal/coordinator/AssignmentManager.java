package dev.sluice.internal.coordinator;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.engine.PartitionState;
import dev.sluice.internal.engine.PendingCommit;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.runtime.EngineLock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * Loads, seeks, halts, drains and releases this member's partitions, and tells the application's listener. {@link PartitionState}
 * lists the transitions. Its methods are for the member's thread, unless they say otherwise.
 */
public final class AssignmentManager {
    private static final long RETRY = TimeUnit.MILLISECONDS.toNanos(200);

    /** A predecessor's open transaction holds up the look-up, and the other partitions' commits wait meanwhile. */
    private static final Duration LOOK_UP_TIMEOUT = Duration.ofSeconds(2);

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final GroupClient group;
    private final @Nullable TransactionClient transactions;
    private final CheckpointLoader loader;
    private final Committer committer;
    private final PartitionEvents events;
    private final Operations operations;

    private final Set<TopicPartition> owned = new HashSet<>();

    /** The state of each owned partition that is not in the engine. */
    private final Map<TopicPartition, PartitionState> outsideEngine = new ConcurrentHashMap<>();

    private final Map<TopicPartition, PendingCommit> lastCommits = new ConcurrentHashMap<>();

    /** The partitions that the listener is hearing of at this moment. */
    private Set<TopicPartition> notifying = Set.of();

    private boolean joined;
    private long loadAt;
    private volatile boolean assignmentLoaded;
    private Runnable onLoad = () -> {};

    AssignmentManager(
            EngineLock lock,
            CoordinatorContext context,
            GroupClient group,
            @Nullable TransactionClient transactions,
            CheckpointLoader loader,
            Committer committer,
            PartitionEvents events,
            Operations operations) {
        this.lock = lock;
        this.context = context;
        this.group = group;
        this.transactions = transactions;
        this.loader = loader;
        this.committer = committer;
        this.events = events;
        this.operations = operations;
    }

    /** Call it before the member's thread starts. */
    public void onLoad(Runnable action) {
        onLoad = action;
    }

    /** Says whether the group has said what this member owns, and all of that is loaded or halted. Any thread may ask. */
    public boolean isAssignmentLoaded() {
        return assignmentLoaded;
    }

    /** Any thread may ask. */
    public boolean isAnyHalted() {
        return outsideEngine.containsValue(PartitionState.HALTED);
    }

    /** Returns the partitions whose last commit is under way. Any thread may ask. */
    public List<OwnedPartition> released() {
        return lastCommits.values().stream().map(commit -> commit.partition).toList();
    }

    Set<TopicPartition> owned() {
        return new HashSet<>(owned);
    }

    private Set<TopicPartition> loading() {
        return inState(PartitionState::isLoading);
    }

    private Set<TopicPartition> inState(Predicate<PartitionState> wanted) {
        return outsideEngine.entrySet().stream()
                .filter(partition -> wanted.test(partition.getValue()))
                .map(Map.Entry::getKey)
                .collect(Collectors.toCollection(HashSet::new));
    }

    /** Returns the earlier state, or null if the partition was in the engine or not owned. */
    private @Nullable PartitionState moveTo(TopicPartition id, PartitionState next) {
        PartitionState before = next.isInEngine() || next == PartitionState.GONE
                ? outsideEngine.remove(id)
                : outsideEngine.put(id, next);
        assert before == null || before.canBecome(next) : id + " went from " + before + " to " + next;
        if (before == PartitionState.HALTED) {
            context.problems.clear(id.toString());
        }
        return before;
    }

    void assign(Collection<TopicPartition> partitions) {
        joined = true;
        operations.onAssigned();
        partitions.stream().filter(owned::add).forEach(id -> moveTo(id, PartitionState.LOADING));
        assignmentLoaded = loading().isEmpty();
    }

    void load() {
        if (assignmentLoaded || lock.now() < loadAt || loading().isEmpty() || !operations.mayLoad()) {
            return;
        }
        loadAt = lock.now() + RETRY;
        CheckpointLoader.Loaded loaded = readCheckpoints(loading());
        if (loaded == null) {
            return;
        }
        context.problems.clear("loading");
        operations.loaded(loaded.reports());
        loaded.halted().forEach(this::halt);
        lock.run(engine -> loaded.checkpoints().forEach((id, found) -> {
            boolean ownChoice = moveTo(id, PartitionState.NOTIFYING) == PartitionState.RELOADING;
            engine.setNotifyingListener(engine.assign(id, ownChoice ? found.withoutUncleanStarts() : found), true);
        }));
        loadAt = loading().isEmpty() ? 0 : loadAt;
        Set<TopicPartition> arrived = new HashSet<>(loaded.checkpoints().keySet());
        arrived.addAll(loaded.halted().keySet());
        notifying = arrived;
        events.assigned(arrived);
        notifying = Set.of();
        // A command that was given while these partitions had no owner takes effect before they deliver.
        applyCommands();
        lock.run(engine ->
                inEngine(engine, arrived).forEach(partition -> engine.setNotifyingListener(partition, false)));
        if (!arrived.isEmpty()) {
            onLoad.run();
        }
        assignmentLoaded = joined && loading().isEmpty();
    }

    /** Returns null if it is worth trying again. */
    private CheckpointLoader.@Nullable Loaded readCheckpoints(Set<TopicPartition> partitions) {
        try {
            // Under the consumer protocol, a member that wakes from a freeze may act on an assignment from before it.
            // Kafka would accept its commits for those partitions, so the coordinator is asked first.
            if (context.config.usesConsumerProtocol()) {
                partitions.retainAll(group.confirmedAssignment());
            }
            if (transactions != null) {
                transactions.fencePredecessor();
            }
            return loader.load(
                    partitions,
                    context.settings.name == null ? Map.of() : group.committed(partitions, LOOK_UP_TIMEOUT));
        } catch (GroupAuthorizationException | TransactionalIdAuthorizationException e) {
            throw e;
        } catch (AuthenticationException e) {
            // It is caught apart, since the superclass that it shares with those is not theirs in kafka-clients 3.9.
            throw e;
        } catch (WakeupException closing) {
            return null;
        } catch (KafkaException e) {
            String hint = transactions != null && e instanceof TimeoutException
                    ? ", or a transaction of an earlier owner is still open"
                    : "";
            context.problems.raiseBriefly(
                    "loading", "checkpoints cannot be read yet: " + context.errors.explain(e) + hint);
            return null;
        }
    }

    /** Carries out new commands, and keeps the reports up to date. Returns whether it should be called again soon. */
    boolean applyCommands() {
        boolean busy = operations.apply(inState(PartitionState.HALTED::equals));
        for (TopicPartition id : inState(PartitionState.HALTED::equals)) {
            if (lock.call(engine -> engine.partition(id)) != null) {
                moveTo(id, PartitionState.STARTING);
            }
        }
        operations.report(inState(PartitionState.HALTED::equals));
        return busy;
    }

    void afterCommit(Committer.Outcome outcome) {
        if (outcome == Committer.Outcome.MUST_RELOAD) {
            lock.call(Engine::partitions).forEach(this::reload);
        }
    }

    /** Forgets what is in memory. The partition is loaded again as soon as that is possible. */
    private void reload(OwnedPartition partition) {
        if (partition.state().isInEngine()) {
            assignmentLoaded = false;
            moveTo(partition.id, PartitionState.RELOADING);
            lock.run(engine -> engine.drop(partition));
        }
    }

    void halt(OwnedPartition partition, String why) {
        if (partition.state().isInEngine()) {
            halt(partition.id, why);
            lock.run(engine -> engine.drop(partition));
        }
    }

    private void halt(TopicPartition id, String why) {
        moveTo(id, PartitionState.HALTED);
        context.problems.raise(id.toString(), id + " is halted until a seek, to rule out duplicates: " + why);
    }

    /** The partition's topic was deleted. If a scope is given, it is that of a new topic with the same name. */
    void topicGone(OwnedPartition partition, @Nullable CheckpointScope successor) {
        if (released().contains(partition)) {
            giveUpLastCommits(Set.of(partition.id));
        } else if (successor == null) {
            reload(partition);
        } else if (partition.state().isInEngine()) {
            context.problems.warn(
                    "the topic of " + partition.id + " was made anew, so reading starts at its beginning");
            lock.run(engine -> engine.assign(partition.id, Checkpoint.at(successor, 0, -1)));
        }
    }

    /** Moves one partition, or all if it is given none. Returns them as they now are, which is not yet committed. */
    public List<OwnedPartition> seek(@Nullable TopicPartition only, Position position) {
        if (only != null && !owned.contains(only)) {
            throw new SluiceException(only + " is not assigned to this member");
        }
        Set<TopicPartition> moving = only == null ? owned() : Set.of(only);
        if (moving.stream()
                .map(outsideEngine::get)
                .anyMatch(state -> state != null && state != PartitionState.HALTED)) {
            throw new SluiceException("its partitions are changing hands");
        }
        Map<TopicPartition, Checkpoint> located = context.positions.target(position, context.positions.scopes(moving));
        List<OwnedPartition> moved = new ArrayList<>();
        lock.run(engine -> located.forEach((id, checkpoint) -> {
            OwnedPartition partition = engine.seek(id, checkpoint);
            engine.setNotifyingListener(partition, notifying.contains(id));
            moved.add(partition);
        }));
        located.keySet().forEach(id -> moveTo(id, PartitionState.STARTING));
        return moved;
    }

    /** Stops deliveries from these partitions, and returns whether nothing of them is outstanding. */
    boolean drain(Set<TopicPartition> partitions) {
        return lock.call(engine -> {
            boolean drained = true;
            for (OwnedPartition partition : inEngine(engine, partitions)) {
                drained &= engine.drain(partition);
            }
            return drained;
        });
    }

    private static List<OwnedPartition> inEngine(Engine engine, Set<TopicPartition> partitions) {
        return engine.partitions().stream()
                .filter(partition -> partitions.contains(partition.id))
                .toList();
    }

    void release(Set<TopicPartition> partitions) {
        operations.beforeRelease();
        lock.run(engine -> inEngine(engine, partitions).forEach(partition -> {
            moveTo(partition.id, PartitionState.RELEASED);
            lastCommits.put(partition.id, engine.release(partition));
        }));
    }

    /** Afterwards {@link #released} is empty, unless trying again might help or the commit is not answered yet. */
    void commitReleased(Duration timeout) {
        if (!lastCommits.isEmpty()) {
            committer.store(List.copyOf(lastCommits.values()), timeout, true, outcome -> {
                if (outcome == Committer.Outcome.STORED) {
                    lastCommits.clear();
                } else if (outcome == Committer.Outcome.MUST_RELOAD) {
                    giveUpLastCommits(owned);
                    afterCommit(outcome);
                }
            });
        }
    }

    private void giveUpLastCommits(Set<TopicPartition> partitions) {
        List<PendingCommit> unstored = partitions.stream()
                .map(lastCommits::remove)
                .filter(Objects::nonNull)
                .toList();
        if (!unstored.isEmpty()) {
            committer.giveUp(unstored, Committer.Outcome.FAILED);
            context.problems.warn(
                    "the last commit of " + unstored.size() + " partitions failed, so their latest acks will repeat");
        }
    }

    void finishRevoking(Set<TopicPartition> partitions) {
        forget(partitions);
        events.revoked(partitions);
    }

    /** Treats every owned partition that is not in this set as lost. */
    public void loseAllExcept(Set<TopicPartition> kept) {
        if (!kept.containsAll(owned)) {
            lose(owned.stream().filter(id -> !kept.contains(id)).collect(Collectors.toSet()));
        }
    }

    void lose(Set<TopicPartition> partitions) {
        lock.run(engine -> inEngine(engine, partitions).forEach(engine::drop));
        forget(partitions);
        events.lost(partitions);
    }

    private void forget(Set<TopicPartition> partitions) {
        giveUpLastCommits(partitions);
        owned.removeAll(partitions);
        partitions.forEach(operations::forget);
        partitions.forEach(id -> moveTo(id, PartitionState.GONE));
        // Until the group speaks again, having nothing does not mean that there is nothing to have.
        assignmentLoaded = assignmentLoaded && partitions.isEmpty();
    }
}
