package dev.sluice.internal.checkpoint;

import org.apache.kafka.common.Uuid;

/**
 * What a commit stores about one partition, which is all that its next owner needs.
 *
 * @param leaderEpoch that of the last record before the frontier, or -1; it shows whether the log was truncated since
 * @param uncleanStarts how many owners in a row have started without a clean stop; an owner that survives for a while
 *     lowers it to 1
 * @param redrivenBelow listed offsets below this one may have been redriven, so acked messages of their key may follow
 *     them
 */
public record Checkpoint(
        CheckpointScope scope,
        AckLedger ledger,
        int leaderEpoch,
        int uncleanStarts,
        Horizon horizon,
        long redrivenBelow,
        StatsWindow stats,
        Waits waits) {
    /** From this many {@link #uncleanStarts} starts on, the owner searches for a message that kills the process. */
    public static final int CRASH_LOOP_STARTS = 3;

    public Checkpoint {
        if (scope.cutoff().below() > 0 && ledger.floor() >= scope.cutoff().below()) {
            scope = scope.with(Cutoff.NONE);
        }
        waits = waits.within(ledger);
        redrivenBelow = Math.min(redrivenBelow, ledger.frontier());
        redrivenBelow = redrivenBelow > ledger.unacked().ceiling(0, redrivenBelow) ? redrivenBelow : 0;
    }

    public Checkpoint(CheckpointScope scope, AckLedger ledger, int leaderEpoch, int uncleanStarts, Horizon horizon) {
        this(scope, ledger, leaderEpoch, uncleanStarts, horizon, 0, StatsWindow.NONE, Waits.NONE);
    }

    /**
     * Says what a ledger's offsets and hashes refer to.
     *
     * @param epoch see {@code Subscription.resumeFrom}
     * @param ordering a hash of the ordering's name
     * @param cutoff the records that a seek to a time has acked, although the ledger counts them as unacked
     */
    public record CheckpointScope(Uuid topicId, long epoch, int ordering, Cutoff cutoff) {
        public CheckpointScope(Uuid topicId, long epoch, int ordering) {
            this(topicId, epoch, ordering, Cutoff.NONE);
        }

        public CheckpointScope with(Cutoff other) {
            return new CheckpointScope(topicId, epoch, ordering, other);
        }

        /** A scope that was stored with no topic id matches whichever topic has the name now. */
        public boolean isOfTopic(Uuid id) {
            return topicId.equals(id) || topicId.equals(Uuid.ZERO_UUID);
        }

        public static int hashOf(String orderingName) {
            return orderingName.hashCode();
        }
    }

    /** Messages below an offset may be on lease until a wall-clock time, in milliseconds. */
    public record Horizon(long below, long until) {
        public static final Horizon NONE = new Horizon(0, 0);
    }

    public static Checkpoint at(CheckpointScope scope, long offset, int leaderEpoch) {
        return new Checkpoint(scope, AckLedger.at(offset), leaderEpoch, 0, Horizon.NONE);
    }

    public Checkpoint with(AckLedger other) {
        return new Checkpoint(scope, other, leaderEpoch, uncleanStarts, horizon, redrivenBelow, stats, waits);
    }

    public Checkpoint with(StatsWindow other) {
        return new Checkpoint(scope, ledger, leaderEpoch, uncleanStarts, horizon, redrivenBelow, other, waits);
    }

    public Checkpoint with(Waits other) {
        return new Checkpoint(scope, ledger, leaderEpoch, uncleanStarts, horizon, redrivenBelow, stats, other);
    }

    /** Returns this checkpoint with these offsets unacked again. */
    public Checkpoint withRedriven(Ranges offsets) {
        Ranges.Builder unacked = new Ranges.Builder();
        unacked.add(ledger.unacked(), 0, ledger.frontier());
        unacked.add(offsets, 0, ledger.frontier());
        AckLedger wider = new AckLedger(ledger.frontier(), unacked.build(), ledger.parked(), ledger.notes());
        long below = Math.max(redrivenBelow, offsets.count() == 0 ? 0 : offsets.end(offsets.count() - 1));
        return new Checkpoint(
                scope.with(scope.cutoff().without(offsets)),
                wider,
                leaderEpoch,
                uncleanStarts,
                horizon,
                below,
                stats,
                waits);
    }

    /**
     * Returns this checkpoint with one message acked.
     *
     * @param epoch the leader epoch of the message's record
     */
    public Checkpoint withAcked(long offset, int epoch) {
        // An earlier message of its key might still be unacked, so those before it are treated as redriven ones.
        return new Checkpoint(
                scope,
                ledger.withAcked(offset),
                offset < ledger.frontier() ? leaderEpoch : epoch,
                uncleanStarts,
                horizon,
                Math.max(redrivenBelow, offset),
                stats,
                waits);
    }

    /** Says whether {@link #movedTo} the other scope would keep every ack. */
    public boolean keepsAllAcksIn(CheckpointScope other) {
        return scope.isOfTopic(other.topicId())
                && (scope.ordering() == other.ordering() || ledger.parked().isEmpty() || hasOneKey());
    }

    /** Under {@code Ordering.PARTITION}, a parked key stands for every offset in its range. */
    private boolean hasOneKey() {
        return scope.ordering() == CheckpointScope.hashOf("partition");
    }

    /** Converts this checkpoint to another scope. Acks that cannot be expressed there are forgotten. */
    public Checkpoint movedTo(CheckpointScope other) {
        if (!scope.isOfTopic(other.topicId())) {
            return at(other, 0, -1);
        }
        AckLedger kept = ledger;
        if (scope.ordering() != other.ordering()) {
            kept = hasOneKey() ? ledger.withParkedAsRanges() : ledger.cutAt(ledger.parkedFloor());
        }
        return new Checkpoint(
                other.with(scope.cutoff()), kept, leaderEpoch, uncleanStarts, horizon, redrivenBelow, stats, waits);
    }

    public Checkpoint ackedBefore(long offset) {
        return offset > ledger.frontier() ? at(scope, offset, -1) : with(ledger.ackedBefore(offset));
    }

    /** An owner that reloads its own checkpoint uses this, because it knows that no process died. */
    public Checkpoint withoutUncleanStarts() {
        return new Checkpoint(scope, ledger, leaderEpoch, 0, horizon, redrivenBelow, stats, waits);
    }

    /** Returns the same acks with no history of attempts, crashes, leases or waits. */
    public Checkpoint withoutHistory() {
        return new Checkpoint(
                scope,
                ledger.withoutNotes(),
                leaderEpoch,
                0,
                Horizon.NONE,
                redrivenBelow,
                StatsWindow.NONE,
                Waits.NONE);
    }
}
