package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.checkpoint.StatsWindow;
import dev.sluice.internal.checkpoint.StatsWindow.Waiting;
import dev.sluice.internal.engine.Effects.Need;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Prepares each partition's commits with their transactional output, and acts on how they went. */
final class Commits extends EnginePart {
    private static final long OUTBOX_LIMIT = 32 << 20;

    private final CheckpointBuilder checkpoints;
    private final LeaseHorizon horizon;
    private final CommitWaiters waiters;
    private long outboxCost;
    private long preparedAt;

    Commits(CheckpointBuilder checkpoints, LeaseHorizon horizon, CommitWaiters waiters) {
        super(checkpoints);
        this.checkpoints = checkpoints;
        this.horizon = horizon;
        this.waiters = waiters;
    }

    PendingCommit prepare(OwnedPartition partition) {
        // Leases go on being granted under the last horizon while this one is stored, so it may not shrink.
        long below = Math.max(partition.read.fetched, partition.commit.coveredBelow);
        Horizon leased = horizon.toStore(partition, below, partition.commit.wantedUntil);
        return prepare(partition, partition.uncleanStarts, leased, checkpoints.waitingAcks(partition));
    }

    /** Prepares the commit of a partition that is about to leave. Its horizon covers only the leases that exist. */
    PendingCommit prepareLast(OwnedPartition partition) {
        return prepare(partition, 0, horizonOfLeases(partition), Waiting.NONE);
    }

    /** Returns the checkpoint from which a partition that has stopped leasing can begin anew. */
    Checkpoint afterDrain(OwnedPartition partition) {
        return checkpoints.build(partition, 0, horizonOfLeases(partition), Set.of());
    }

    private Horizon horizonOfLeases(OwnedPartition partition) {
        long until = 0;
        for (Lane lane : partition.lanes.all()) {
            for (LaneEntry entry = lane.head;
                    entry != null && entry.state != LaneEntry.State.WAITING;
                    entry = entry.next) {
                until = Math.max(until, entry.deadline);
            }
        }
        return horizon.toStore(partition, partition.read.frontier, until);
    }

    private PendingCommit prepare(OwnedPartition partition, int uncleanStarts, Horizon leased, Waiting waiting) {
        preparedAt = clock.now;
        StatsWindow stats = partition.stats.window(clock.wallMillis() / 1_000, waiting);
        Checkpoint checkpoint =
                checkpoints.build(partition, uncleanStarts, leased, Set.of()).with(stats);
        return new PendingCommit(partition, checkpoint, takeOutbox(partition), waiters.take(partition));
    }

    /** Returns what still holds of a truncated partition. */
    Checkpoint afterTruncation(OwnedPartition partition) {
        return checkpoints.build(
                partition,
                0,
                horizon.toStore(partition, partition.read.frontier, partition.commit.wantedUntil),
                Set.of());
    }

    void confirm(PendingCommit commit, @Nullable String whyPartial) {
        forgetOutputs(commit.outputs);
        CompletableFuture<Long> waiting = commit.waiters;
        if (whyPartial != null) {
            waiters.fail(waiting, whyPartial);
        } else if (waiting != null) {
            effects.later(() -> waiting.complete(commit.checkpoint.ledger().floor()));
        }
        horizon.commitTook(clock.now - preparedAt);
        commit.partition.commit.confirm(
                commit.number, commit.checkpoint.horizon().below(), commit.leasesUntil);
    }

    void fail(PendingCommit commit, @Nullable String giveUp) {
        OwnedPartition partition = commit.partition;
        if (partition.isLive()) {
            partition.commit.markDirty();
            partition.commit.outbox.addAll(0, commit.outputs);
        } else {
            forgetOutputs(commit.outputs);
        }
        if (partition.isLive() && giveUp == null) {
            waiters.completeAfterNext(partition, commit.waiters);
        } else {
            waiters.fail(commit.waiters, giveUp == null ? CommitWaiters.PARTITION_LEFT : giveUp);
        }
    }

    void emit(LaneEntry entry, List<ProducerRecord<byte[], byte[]>> records) {
        for (ProducerRecord<byte[], byte[]> record : records) {
            OutputRecord output = new OutputRecord(entry.offset, record);
            entry.partition().commit.outbox.add(output);
            outboxCost += output.cost();
        }
        if (outboxCost > OUTBOX_LIMIT / 2) {
            effects.need(Need.COMMIT);
        }
    }

    /** Says whether so much output is uncommitted that no more should be made. */
    boolean isOutboxFull() {
        return outboxCost > OUTBOX_LIMIT;
    }

    private static List<OutputRecord> takeOutbox(OwnedPartition partition) {
        List<OutputRecord> outputs = partition.commit.outbox;
        partition.commit.outbox = new ArrayList<>();
        return outputs;
    }

    private void forgetOutputs(List<OutputRecord> outputs) {
        outputs.forEach(output -> outboxCost -= output.cost());
    }

    /** The partition is leaving. The acks that counted in it were accepted, so a successor owes their output and waiters. */
    void handOver(OwnedPartition partition, @Nullable OwnedPartition successor) {
        if (successor == null) {
            forgetOutputs(takeOutbox(partition));
            waiters.fail(waiters.take(partition), CommitWaiters.PARTITION_LEFT);
        } else {
            successor.commit.outbox = takeOutbox(partition);
            waiters.completeAfterNext(successor, waiters.take(partition));
        }
    }
}
