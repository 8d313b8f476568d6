package dev.sluice.internal.coordinator;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.EngineLock;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * Follows the group's rebalances, and does everything that must not race with one: loading, committing, seeking and handing
 * partitions over. All of that is on one thread. Other threads give it tasks.
 */
public final class GroupMember implements StepMachine, GroupClient.Listener {
    private static final long SLOW_POLL = TimeUnit.MILLISECONDS.toNanos(100);

    /** Each stage of a rebalance needs a poll, so polls come faster for a while after any sign of one. */
    private static final long FAST_POLL = TimeUnit.MILLISECONDS.toNanos(5);

    private static final long FAST_POLL_PERIOD = TimeUnit.SECONDS.toNanos(1);
    private static final int TRIES_AT_REVOCATION = 3;

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final GroupClient group;
    private final AssignmentManager assignments;
    private final Committer committer;
    private final Runnable wake;
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private long fastPollUntil;
    private long polledAt = -FAST_POLL;
    private @Nullable HandOver leaving;

    /** These are zero until closing begins. The end of the drain is set first. */
    private volatile long closeBy;

    private volatile long drainBy;

    /** The member is in a long wait, because there is nothing to commit. */
    private volatile boolean idle;

    GroupMember(
            EngineLock lock,
            CoordinatorContext context,
            GroupClient group,
            AssignmentManager assignments,
            Committer committer,
            Runnable wake) {
        this.lock = lock;
        this.context = context;
        this.group = group;
        this.assignments = assignments;
        this.committer = committer;
        this.wake = wake;
        fastPollUntil = lock.now() + 5 * FAST_POLL_PERIOD;
    }

    /** It is done once it has closed and committed. It throws what retrying cannot cure. */
    @Override
    public long step() {
        if (!committer.finishUnanswered()) {
            return UNTIL_WOKEN;
        }
        // It polls while it leaves too, because a rebalance refuses commits until this member has done its part.
        poll();
        if (closeBy == 0) {
            assignments.load();
            return commitAndServe(context.settings.isHosted() ? UNTIL_WOKEN : SLOW_POLL);
        }
        leaving = leaving == null
                ? new HandOver(
                        assignments::owned,
                        Long.MAX_VALUE,
                        context.settings.isHosted() ? TRIES_AT_REVOCATION : Integer.MAX_VALUE)
                : leaving;
        return leaving.step();
    }

    @Override
    public boolean mayBlock() {
        return closeBy == 0 && !assignments.isAssignmentLoaded();
    }

    private void poll() {
        // Back-to-back commits need not each pay for a poll.
        if (context.settings.standalone || lock.now() - polledAt < FAST_POLL) {
            return;
        }
        polledAt = lock.now();
        try {
            group.poll(this);
            // A member that is fenced while it is being given a partition hears of the gift, but not of the loss.
            assignments.loseAllExcept(group.assignment());
        } catch (WakeupException closing) {
            return;
        } catch (RetriableException | TopicAuthorizationException e) {
            context.problems.raiseBriefly("group", "the group cannot be followed: " + context.errors.explain(e));
        }
    }

    /** Runs the tasks, and commits if that is due. Returns how long to wait. */
    private long commitAndServe(long longestWait) {
        idle = false;
        runTasks();
        boolean busy = assignments.applyCommands();
        if (lock.now() >= committer.dueAt()) {
            commitNow();
        }
        if (!committer.finishUnanswered()) {
            return UNTIL_WOKEN;
        }
        // A hosted member has no group to poll, and there may be thousands.
        boolean hosted = context.settings.isHosted();
        boolean fast = !hosted && (busy || lock.now() < fastPollUntil || committer.isFailing());
        long wait = Math.min(
                Math.min(fast ? FAST_POLL : hosted ? longestWait : SLOW_POLL, longestWait),
                committer.dueAt() - lock.now());
        // The flag comes before the look, so that a fetch between the two ends the wait.
        idle = wait > 0 && !fast && assignments.isAssignmentLoaded() && closeBy == 0;
        idle = idle && lock.call(Engine::isAtRest);
        return idle ? (hosted ? UNTIL_WOKEN : context.config.longestIdleWait.toNanos()) : Math.max(0, wait);
    }

    private void runTasks() {
        lock.fatalError.rethrow();
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            task.run();
        }
    }

    /** It is for the member's own thread, which cannot wait for itself. */
    public void commitNow() {
        committer.commit(timeout(), assignments::afterCommit);
    }

    @Override
    public void onAssigned(Collection<TopicPartition> partitions) {
        fastPollUntil = lock.now() + FAST_POLL_PERIOD;
        assignments.assign(partitions);
    }

    @Override
    public StepMachine onRevoked(Set<TopicPartition> partitions) {
        fastPollUntil = lock.now() + FAST_POLL_PERIOD;
        return new HandOver(
                () -> partitions, context.config.timeouts.longestRebalance().toNanos(), TRIES_AT_REVOCATION);
    }

    @Override
    public void onLost(Set<TopicPartition> partitions) {
        fastPollUntil = lock.now() + FAST_POLL_PERIOD;
        assignments.lose(partitions);
    }

    /** Drains partitions, takes their last checkpoints, and commits those. */
    private final class HandOver implements StepMachine {
        private final Supplier<Set<TopicPartition>> partitions;
        private final long began = lock.now();
        private final long longestDrain;
        private int triesLeft;
        private long giveUpAt;

        HandOver(Supplier<Set<TopicPartition>> partitions, long longestDrain, int tries) {
            this.partitions = partitions;
            this.longestDrain = longestDrain;
            triesLeft = tries;
        }

        @Override
        public long step() {
            if (!committer.finishUnanswered()) {
                return UNTIL_WOKEN;
            }
            if (giveUpAt == 0) {
                long allowed = closeBy == 0 ? context.config.drainTimeout.toNanos() : drainBy - began;
                long left = Math.min(allowed, longestDrain) - (lock.now() - began);
                if (!assignments.drain(partitions.get()) && left > 0) {
                    return commitAndServe(left);
                }
                assignments.release(partitions.get());
                giveUpAt = closeBy == 0
                        ? Long.MAX_VALUE
                        : lock.now() + halfOfTimeToClose().toNanos();
            } else {
                runTasks();
            }
            if (triesLeft > 0) {
                assignments.commitReleased(this == leaving ? halfOfTimeToClose() : timeout());
                triesLeft = lock.now() < giveUpAt ? triesLeft - 1 : 0;
            }
            if (!committer.finishUnanswered()) {
                return UNTIL_WOKEN;
            }
            if (triesLeft > 0 && !assignments.released().isEmpty()) {
                return FAST_POLL;
            }
            assignments.finishRevoking(partitions.get());
            return DONE;
        }
    }

    private Duration timeout() {
        Duration usual = context.config.requestTimeout;
        return closeBy == 0 || halfOfTimeToClose().compareTo(usual) > 0 ? usual : halfOfTimeToClose();
    }

    /** Each stage of closing takes at most this, so that every later stage gets some time too. */
    public Duration halfOfTimeToClose() {
        return closeBy == 0 ? Duration.ofSeconds(1) : Duration.ofNanos(Math.max(0, closeBy - lock.now()) / 2);
    }

    // Any thread may call the methods below.

    public void close(long deadline) {
        drainBy = lock.now() + context.config.timeouts.drainAtClose().toNanos();
        closeBy = deadline;
        wake.run();
        // A commit that waits on a dead broker must not use up the time for closing.
        group.wakeup();
    }

    /** Messages have been fetched, so commits are due again. */
    void endIdleWait() {
        if (idle) {
            wake.run();
        }
    }

    public void post(Runnable task) {
        tasks.add(task);
        wake.run();
    }

    /** Makes these a standalone subscriber's partitions. */
    public void assignStandalone(Set<TopicPartition> partitions) {
        post(() -> {
            if (closeBy == 0) {
                assignments.loseAllExcept(partitions);
                assignments.assign(partitions);
                assignments.load();
            }
        });
    }

    /** Returns false, and has those partitions start over, if any of their topics is gone or was created again. */
    public boolean checkTopics(Collection<OwnedPartition> partitions) {
        Map<TopicPartition, CheckpointScope> scopes = context.positions.scopes(
                partitions.stream().map(partition -> partition.id).toList());
        boolean same = true;
        for (OwnedPartition partition : partitions) {
            CheckpointScope scope = scopes.get(partition.id);
            if (scope == null || !scope.topicId().equals(partition.scope.topicId())) {
                same = false;
                post(() -> assignments.topicGone(partition, scope));
                // Kafka's client retries a commit for a missing topic until it times out, and the others wait too.
                group.wakeup();
            }
        }
        return same;
    }

    /** Completes with the partitions at their new positions, which are not yet committed. */
    public CompletableFuture<List<OwnedPartition>> seek(
            @Nullable TopicPartition only, Position position, boolean onOwnThread) {
        CompletableFuture<List<OwnedPartition>> result = new CompletableFuture<>();
        Runnable task = () -> {
            try {
                if (!result.isDone()) {
                    result.complete(context.plainly("seek", () -> assignments.seek(only, position)));
                }
            } catch (SluiceException | IllegalArgumentException e) {
                result.completeExceptionally(e);
            }
        };
        if (onOwnThread) {
            task.run();
        } else {
            post(task);
        }
        return result;
    }

    void halt(OwnedPartition partition, String why) {
        post(() -> assignments.halt(partition, why));
    }
}
