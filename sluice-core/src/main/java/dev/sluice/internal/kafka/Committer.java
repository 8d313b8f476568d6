package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.engine.Cut;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.hub.Hub;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * Stores the engine's cuts, one commit at a time and each a fresh cut, so that an older one can never follow a newer. It runs
 * on the member's thread, which also hears of rebalances, so it never commits a partition that has left.
 */
final class Committer {
    enum Outcome {
        STORED,
        /** The same cuts may be tried again. */
        FAILED,
        MUST_RELOAD
    }

    private static final String SUBJECT = "commits";
    private static final long RETRY = TimeUnit.MILLISECONDS.toNanos(20);

    /** Huge ledgers are stored less often, so that cutting and spilling stay a small part of the work. */
    private static final long INTERVAL_PER_ENTRY = TimeUnit.MICROSECONDS.toNanos(5);

    private final Hub hub;
    private final Connection kafka;
    private final Consumer<byte[], byte[]> consumer;
    private final @Nullable Transactions transactions;
    private final Ownership ownership;
    private long nextAt;
    private long retryAt;
    private long allAt;
    private long failingSince = Engine.NEVER;
    private String lastFailure = "";

    Committer(
            Hub hub,
            Connection kafka,
            Consumer<byte[], byte[]> consumer,
            @Nullable Transactions transactions,
            Ownership ownership) {
        this.hub = hub;
        this.kafka = kafka;
        this.consumer = consumer;
        this.transactions = transactions;
        this.ownership = ownership;
    }

    /** When {@link #commitIfDue} should next be called, unless the bell rings. */
    long dueAt() {
        return Math.max(retryAt, hub.commitWanted.get() || ownership.isInDoubt() ? 0 : nextAt);
    }

    boolean isFailing() {
        return failingSince != Engine.NEVER;
    }

    Outcome commitIfDue(Duration timeout) {
        return hub.now() < dueAt() ? Outcome.STORED : commit(timeout);
    }

    Outcome commit(Duration timeout) {
        long began = hub.now();
        // Idle partitions are committed too now and then: it proves membership, and keeps their offsets from expiring.
        boolean all = began >= allAt || ownership.isInDoubt();
        hub.commitWanted.set(false);
        List<Cut> cuts = hub.get(() -> hub.engine.commits.cut(all));
        Outcome outcome;
        try {
            outcome = store(cuts, timeout, false);
        } catch (RuntimeException | Error fatal) {
            // The cuts hold those who wait for them, and nothing else will answer these.
            lastFailure = kafka.errors.explain(fatal);
            giveUp(cuts, Outcome.MUST_RELOAD);
            throw fatal;
        }
        if (outcome != Outcome.STORED) {
            giveUp(cuts, outcome);
            hub.commitWanted.set(true);
        } else if (all) {
            allAt = began + kafka.config.sessionTimeout.toNanos() / 3;
            ownership.confirmed(began);
        }
        long entries = cuts.stream()
                .mapToLong(cut -> cut.checkpoint.ledger().entries())
                .sum();
        nextAt = began + Math.max(kafka.config.commitInterval.toNanos(), entries * INTERVAL_PER_ENTRY);
        return outcome;
    }

    /**
     * Tells the engine of success. After a failure the caller tries again, or gives up.
     *
     * @param last whether the partitions are leaving
     */
    Outcome store(Collection<Cut> cuts, Duration timeout, boolean last) {
        hub.death.rethrow();
        long began = hub.now();
        try {
            if (!cuts.isEmpty() && kafka.settings.name != null) {
                Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
                cuts.forEach(cut -> checkpoints.put(cut.partition.id, cut.checkpoint));
                write(cuts, checkpoints, timeout);
                kafka.markers.note(checkpoints, last);
            }
        } catch (KafkaException | SluiceException e) {
            noteFailure(e, began);
            return e instanceof Transactions.MustReload ? Outcome.MUST_RELOAD : Outcome.FAILED;
        }
        if (!cuts.isEmpty() || isFailing()) {
            failingSince = Engine.NEVER;
            hub.problems.clear(SUBJECT);
            hub.run(() ->
                    cuts.forEach(cut -> hub.engine.commits.confirm(cut, kafka.store.whyPartial(cut.partition.id))));
        }
        return Outcome.STORED;
    }

    void giveUp(Collection<Cut> cuts, Outcome outcome) {
        boolean hopeless = outcome == Outcome.MUST_RELOAD || hub.now() - failingSince >= kafka.timeout.toNanos();
        hub.run(() -> cuts.forEach(cut -> hub.engine.commits.fail(cut, hopeless ? lastFailure : null)));
    }

    private void write(Collection<Cut> cuts, Map<TopicPartition, Checkpoint> checkpoints, Duration timeout) {
        Map<TopicPartition, OffsetAndMetadata> commits = kafka.store.encode(checkpoints);
        List<Map<TopicPartition, OffsetAndMetadata>> requests = kafka.requests.split(commits);
        long deadline = hub.now() + timeout.toNanos();
        try {
            if (transactions == null) {
                for (Map<TopicPartition, OffsetAndMetadata> request : requests) {
                    consumer.commitSync(request, Duration.ofNanos(Math.max(0, deadline - hub.now())));
                    kafka.store.stored(request);
                }
            } else {
                transactions.commit(cuts, requests, consumer.groupMetadata());
                kafka.store.stored(commits);
            }
        } catch (KafkaException e) {
            boolean shrunk = isTooLarge(e) ? kafka.store.shrink(commits.values()) : kafka.requests.shrink(requests, e);
            if (!shrunk || e instanceof Transactions.MustReload) {
                throw e;
            }
            write(cuts, checkpoints, timeout);
        }
    }

    /** A transactional producer passes on only the error's text. */
    private static boolean isTooLarge(@Nullable Throwable failure) {
        return failure != null
                && (failure instanceof OffsetMetadataTooLarge
                        || String.valueOf(failure.getMessage())
                                .contains("metadata field of the offset request was too large")
                        || isTooLarge(failure.getCause()));
    }

    private void noteFailure(RuntimeException thrown, long began) {
        Throwable failure =
                thrown instanceof Transactions.MustReload && thrown.getCause() != null ? thrown.getCause() : thrown;
        if (failure instanceof FencedInstanceIdException fenced) {
            throw fenced;
        }
        failingSince = Math.min(failingSince, began);
        boolean passing = failure instanceof RebalanceInProgressException
                || failure instanceof WakeupException
                || (failure instanceof CommitFailedException && !kafka.settings.standalone);
        if (failure instanceof RebalanceInProgressException) {
            ownership.stillInGroup(began);
        }
        lastFailure = failure instanceof CommitFailedException && kafka.settings.standalone
                ? "the group has members, so a standalone subscriber may not commit to it"
                : passing ? "the group is rebalancing" : kafka.errors.explain(failure);
        if (!passing || hub.now() - failingSince >= kafka.timeout.toNanos()) {
            hub.problems.raise(SUBJECT, "commits fail: " + lastFailure);
        }
        retryAt = hub.now() + (passing ? RETRY : 10 * RETRY);
    }
}
