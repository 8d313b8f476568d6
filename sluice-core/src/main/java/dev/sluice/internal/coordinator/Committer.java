package dev.sluice.internal.coordinator;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.PendingCommit;
import dev.sluice.internal.port.CommitTooLarge;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * Commits the engine's checkpoints, one commit at a time and each from the present state, so that an older one can never
 * follow a newer. It runs on the member's thread, which also hears of rebalances, so it never commits a partition that has left.
 */
final class Committer {
    enum Outcome {
        STORED,
        /** The same commits may be tried again. */
        FAILED,
        MUST_RELOAD
    }

    /** A commit that a shared store has not answered yet, and what to do once it has. */
    private record Unanswered(CompletableFuture<Void> answer, Runnable then) {}

    private static final String SUBJECT = "commits";
    private static final long RETRY = TimeUnit.MILLISECONDS.toNanos(20);

    /** Huge ledgers are committed less often, so that building and spilling them stays a small part of the work. */
    private static final long INTERVAL_PER_ENTRY = TimeUnit.MICROSECONDS.toNanos(5);

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final GroupClient group;
    private final @Nullable TransactionClient transactions;
    private final OwnershipGuard ownership;
    private final ReportBuilder reports;

    private final Runnable wakeMember;
    private @Nullable Unanswered unanswered;
    private volatile boolean requested;
    private long nextAt;
    private long retryAt;
    private long commitAllAt;
    private long failingSince = Engine.NEVER;
    private String lastFailure = "";

    Committer(
            EngineLock lock,
            CoordinatorContext context,
            GroupClient group,
            @Nullable TransactionClient transactions,
            OwnershipGuard ownership,
            ReportBuilder reports,
            Runnable wakeMember) {
        this.wakeMember = wakeMember;
        this.lock = lock;
        this.context = context;
        this.group = group;
        this.transactions = transactions;
        this.ownership = ownership;
        this.reports = reports;
    }

    /** Makes the next commit due at once. Any thread may call it. */
    void requestCommit() {
        requested = true;
    }

    long dueAt() {
        return Math.max(retryAt, requested || ownership.isInDoubt() ? 0 : nextAt);
    }

    boolean isFailing() {
        return failingSince != Engine.NEVER;
    }

    /** Acts on the answer to the last commit, if that has come. Returns false while it has not, when the member must do nothing else. */
    boolean finishUnanswered() {
        Unanswered last = unanswered;
        if (last != null && last.answer().isDone()) {
            unanswered = null;
            last.then().run();
        }
        return unanswered == null;
    }

    /** Gives the outcome to the action, at once or from {@link #finishUnanswered}. */
    void commit(Duration timeout, Consumer<Outcome> then) {
        long began = lock.now();
        // Idle partitions are committed too now and then. That proves membership, and keeps their offsets from
        // expiring.
        boolean all = began >= commitAllAt || ownership.isInDoubt();
        requested = false;
        List<PendingCommit> commits = lock.call(engine -> engine.prepareCommits(all));
        try {
            store(commits, timeout, false, outcome -> {
                if (outcome != Outcome.STORED) {
                    giveUp(commits, outcome);
                    requested = true;
                } else if (all) {
                    commitAllAt = context.settings.isHosted()
                            ? Engine.NEVER
                            : began + context.config.sessionTimeout.toNanos() / 3;
                    ownership.confirmed(began);
                }
                then.accept(outcome);
            });
        } catch (RuntimeException | Error fatal) {
            // The commits hold the futures of those who wait for them, and nothing else will answer these.
            lastFailure = context.errors.explain(fatal);
            giveUp(commits, Outcome.MUST_RELOAD);
            throw fatal;
        }
        long entries = commits.stream()
                .mapToLong(commit -> commit.checkpoint.ledger().entries()
                        + commit.checkpoint.waits().entries())
                .sum();
        nextAt = began + Math.max(context.config.commitInterval.toNanos(), entries * INTERVAL_PER_ENTRY);
    }

    /**
     * Writes the commits, and tells the engine if that succeeded. After a failure the action tries again or gives up.
     *
     * @param last whether the partitions are leaving
     */
    void store(List<PendingCommit> commits, Duration timeout, boolean last, Consumer<Outcome> then) {
        lock.fatalError.rethrow();
        long began = lock.now();
        Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
        commits.forEach(commit -> checkpoints.put(commit.partition.id, commit.checkpoint));
        Map<TopicPartition, OffsetAndMetadata> sent = new HashMap<>();
        CompletableFuture<Void> answer = send(commits, checkpoints, sent, timeout, last);
        unanswered = new Unanswered(answer, () -> {
            try {
                if (answer.isCompletedExceptionally()) {
                    throwFailure(answer);
                }
                context.encoder.stored(sent);
                context.markers.note(checkpoints, last);
            } catch (KafkaException | SluiceException e) {
                noteFailure(e, began);
                then.accept(e instanceof TransactionClient.MustReload ? Outcome.MUST_RELOAD : Outcome.FAILED);
                return;
            }
            confirm(commits);
            then.accept(Outcome.STORED);
        });
        if (!finishUnanswered()) {
            lock.scheduler.whenComplete(answer, failure -> wakeMember.run());
        }
    }

    private CompletableFuture<Void> send(
            List<PendingCommit> commits,
            Map<TopicPartition, Checkpoint> checkpoints,
            Map<TopicPartition, OffsetAndMetadata> sent,
            Duration timeout,
            boolean last) {
        try {
            return commits.isEmpty() || context.settings.name == null
                    ? CompletableFuture.completedFuture(null)
                    : write(commits, checkpoints, sent, timeout, last);
        } catch (KafkaException | SluiceException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private static void throwFailure(CompletableFuture<Void> failed) {
        Throwable failure = Throwables.unwrap(
                Objects.requireNonNull(failed.handle((done, thrown) -> thrown).join()));
        throw failure instanceof KafkaException kafka
                ? kafka
                : failure instanceof SluiceException plain
                        ? plain
                        : new SluiceException(String.valueOf(failure.getMessage()), failure);
    }

    private void confirm(List<PendingCommit> commits) {
        if (!commits.isEmpty() || isFailing()) {
            failingSince = Engine.NEVER;
            context.problems.clear(SUBJECT);
            lock.run(engine ->
                    commits.forEach(commit -> engine.confirm(commit, context.encoder.whyPartial(commit.partition.id))));
        }
    }

    void giveUp(List<PendingCommit> commits, Outcome outcome) {
        boolean hopeless = outcome == Outcome.MUST_RELOAD || hasFailedForLong();
        lock.run(engine -> commits.forEach(commit -> engine.fail(commit, hopeless ? lastFailure : null)));
    }

    private boolean hasFailedForLong() {
        return lock.now() - failingSince >= context.config.requestTimeout.toNanos();
    }

    /** Fills the third argument with what it has sent. */
    private CompletableFuture<Void> write(
            List<PendingCommit> commits,
            Map<TopicPartition, Checkpoint> checkpoints,
            Map<TopicPartition, OffsetAndMetadata> sent,
            Duration timeout,
            boolean last) {
        sent.putAll(context.encoder.encode(checkpoints, id -> reports.of(id, last)));
        List<Map<TopicPartition, OffsetAndMetadata>> requests = context.splitter.split(sent);
        long deadline = lock.now() + timeout.toNanos();
        try {
            if (transactions != null) {
                transactions.commit(commits, requests);
                return CompletableFuture.completedFuture(null);
            }
            return CompletableFuture.allOf(requests.stream()
                    .map(request -> group.commit(request, Duration.ofNanos(Math.max(0, deadline - lock.now()))))
                    .toArray(CompletableFuture<?>[]::new));
        } catch (CommitTooLarge refusal) {
            if (!context.shrinkCommits(refusal, requests) || refusal.original instanceof TransactionClient.MustReload) {
                throw refusal.original;
            }
            return write(commits, checkpoints, sent, timeout, last);
        }
    }

    private void noteFailure(RuntimeException thrown, long began) {
        Throwable failure = thrown instanceof TransactionClient.MustReload && thrown.getCause() != null
                ? thrown.getCause()
                : thrown;
        if (failure instanceof FencedInstanceIdException fenced) {
            throw fenced;
        }
        failingSince = Math.min(failingSince, began);
        boolean standalone = context.settings.standalone;
        boolean passing = failure instanceof RebalanceInProgressException
                || failure instanceof WakeupException
                || (failure instanceof CommitFailedException && !standalone);
        if (failure instanceof RebalanceInProgressException) {
            ownership.stillInGroup(began);
        }
        lastFailure = failure instanceof CommitFailedException && standalone
                ? "the group has members, so a standalone subscriber may not commit to it"
                : passing ? "the group is rebalancing" : context.errors.explain(failure);
        if (!passing || hasFailedForLong()) {
            context.problems.raise(SUBJECT, "commits fail: " + lastFailure);
        }
        retryAt = lock.now() + (passing ? RETRY : 10 * RETRY);
    }
}
