package dev.sluice.internal.coordinator;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.PendingCommit;
import dev.sluice.internal.port.CommitTooLarge;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.runtime.EngineLock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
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
            ReportBuilder reports) {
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

    Outcome commit(Duration timeout) {
        long began = lock.now();
        // Idle partitions are committed too now and then. That proves membership, and keeps their offsets from
        // expiring.
        boolean all = began >= commitAllAt || ownership.isInDoubt();
        requested = false;
        List<PendingCommit> commits = lock.call(engine -> engine.prepareCommits(all));
        Outcome outcome;
        try {
            outcome = store(commits, timeout, false);
        } catch (RuntimeException | Error fatal) {
            // The commits hold the futures of those who wait for them, and nothing else will answer these.
            lastFailure = context.errors.explain(fatal);
            giveUp(commits, Outcome.MUST_RELOAD);
            throw fatal;
        }
        if (outcome != Outcome.STORED) {
            giveUp(commits, outcome);
            requested = true;
        } else if (all) {
            commitAllAt = began + context.config.sessionTimeout.toNanos() / 3;
            ownership.confirmed(began);
        }
        long entries = commits.stream()
                .mapToLong(commit -> commit.checkpoint.ledger().entries()
                        + commit.checkpoint.waits().entries())
                .sum();
        nextAt = began + Math.max(context.config.commitInterval.toNanos(), entries * INTERVAL_PER_ENTRY);
        return outcome;
    }

    /**
     * Writes the commits, and tells the engine if that succeeded. After a failure the caller tries again or gives up.
     *
     * @param last whether the partitions are leaving
     */
    Outcome store(List<PendingCommit> commits, Duration timeout, boolean last) {
        lock.fatalError.rethrow();
        long began = lock.now();
        try {
            if (!commits.isEmpty() && context.settings.name != null) {
                Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
                commits.forEach(commit -> checkpoints.put(commit.partition.id, commit.checkpoint));
                write(commits, checkpoints, timeout, last);
                context.markers.note(checkpoints, last);
            }
        } catch (KafkaException | SluiceException e) {
            noteFailure(e, began);
            return e instanceof TransactionClient.MustReload ? Outcome.MUST_RELOAD : Outcome.FAILED;
        }
        if (!commits.isEmpty() || isFailing()) {
            failingSince = Engine.NEVER;
            context.problems.clear(SUBJECT);
            lock.run(engine ->
                    commits.forEach(commit -> engine.confirm(commit, context.encoder.whyPartial(commit.partition.id))));
        }
        return Outcome.STORED;
    }

    void giveUp(List<PendingCommit> commits, Outcome outcome) {
        boolean hopeless = outcome == Outcome.MUST_RELOAD || hasFailedForLong();
        lock.run(engine -> commits.forEach(commit -> engine.fail(commit, hopeless ? lastFailure : null)));
    }

    private boolean hasFailedForLong() {
        return lock.now() - failingSince >= context.config.requestTimeout.toNanos();
    }

    private void write(
            List<PendingCommit> commits, Map<TopicPartition, Checkpoint> checkpoints, Duration timeout, boolean last) {
        Map<TopicPartition, OffsetAndMetadata> offsets =
                context.encoder.encode(checkpoints, id -> reports.of(id, last));
        List<Map<TopicPartition, OffsetAndMetadata>> requests = context.splitter.split(offsets);
        long deadline = lock.now() + timeout.toNanos();
        try {
            if (transactions == null) {
                for (Map<TopicPartition, OffsetAndMetadata> request : requests) {
                    group.commit(request, Duration.ofNanos(Math.max(0, deadline - lock.now())));
                    context.encoder.stored(request);
                }
            } else {
                transactions.commit(commits, requests);
                context.encoder.stored(offsets);
            }
        } catch (CommitTooLarge refusal) {
            if (!context.shrinkCommits(refusal, requests) || refusal.original instanceof TransactionClient.MustReload) {
                throw refusal.original;
            }
            write(commits, checkpoints, timeout, last);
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
