package dev.sluice.internal.checkpoint;

import org.apache.kafka.common.Uuid;

/**
 * All that a partition's next owner needs.
 *
 * @param leaderEpoch that of the last record before the frontier, or -1; it shows whether the log was truncated since
 * @param unclean how many owners in a row have started and not yet proved that they can survive; 0 after a clean stop
 * @param revivedBelow offsets that the ledger lists below this one may have been made unacked again, and so may have acked
 *     messages of their key after them
 */
public record Checkpoint(
        Basis basis, Ledger ledger, int leaderEpoch, int unclean, Horizon horizon, long revivedBelow, Vitals vitals) {
    /** From this many {@link #unclean} starts on, the owner searches for a message that kills the process. */
    public static final int SEARCHING = 3;

    public Checkpoint {
        if (basis.cutoff().below() > 0 && ledger.floor() >= basis.cutoff().below()) {
            basis = basis.with(Cutoff.NONE);
        }
        revivedBelow = Math.min(revivedBelow, ledger.frontier());
        revivedBelow = revivedBelow > ledger.unacked().ceiling(0, revivedBelow) ? revivedBelow : 0;
    }

    public Checkpoint(Basis basis, Ledger ledger, int leaderEpoch, int unclean, Horizon horizon) {
        this(basis, ledger, leaderEpoch, unclean, horizon, 0, Vitals.NONE);
    }

    /**
     * What a ledger's offsets and hashes are relative to.
     *
     * @param epoch see {@code Subscription.resumeFrom}
     * @param ordering a hash of the ordering's name
     * @param cutoff what is acked although the ledger does not say so
     */
    public record Basis(Uuid topicId, long epoch, int ordering, Cutoff cutoff) {
        public Basis(Uuid topicId, long epoch, int ordering) {
            this(topicId, epoch, ordering, Cutoff.NONE);
        }

        public Basis with(Cutoff other) {
            return new Basis(topicId, epoch, ordering, other);
        }

        /** What was stored while the brokers had no topic ids is of whichever topic has the name now. */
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

    public static Checkpoint at(Basis basis, long offset, int leaderEpoch) {
        return new Checkpoint(basis, Ledger.at(offset), leaderEpoch, 0, Horizon.NONE);
    }

    public Checkpoint with(Ledger other) {
        return new Checkpoint(basis, other, leaderEpoch, unclean, horizon, revivedBelow, vitals);
    }

    public Checkpoint with(Vitals other) {
        return new Checkpoint(basis, ledger, leaderEpoch, unclean, horizon, revivedBelow, other);
    }

    /** With these offsets unacked again, and nothing else changed. */
    public Checkpoint revived(Ranges offsets) {
        Ranges.Builder unacked = new Ranges.Builder();
        unacked.add(ledger.unacked(), 0, ledger.frontier());
        unacked.add(offsets, 0, ledger.frontier());
        Ledger wider = new Ledger(ledger.frontier(), unacked.build(), ledger.parked(), ledger.notes());
        long below = Math.max(revivedBelow, offsets.count() == 0 ? 0 : offsets.end(offsets.count() - 1));
        return new Checkpoint(
                basis.with(basis.cutoff().without(offsets)), wider, leaderEpoch, unclean, horizon, below, vitals);
    }

    /** Whether an owner on this basis would take every ack in the ledger for what it is. */
    public boolean readsWholeOn(Basis other) {
        return basis.isOfTopic(other.topicId())
                && (basis.ordering() == other.ordering() || ledger.parked().isEmpty() || hasOneKey());
    }

    /** Under {@code Ordering.PARTITION}, a parked key stands for every offset in its range. */
    private boolean hasOneKey() {
        return basis.ordering() == Basis.hashOf("partition");
    }

    /** As much of this checkpoint as still holds on another basis. What does not hold becomes unacked. */
    public Checkpoint movedTo(Basis other) {
        if (!basis.isOfTopic(other.topicId())) {
            return at(other, 0, -1);
        }
        Ledger kept = ledger;
        if (basis.ordering() != other.ordering()) {
            kept = hasOneKey() ? ledger.withParkedAsRanges() : ledger.cutAt(ledger.parkedFloor());
        }
        return new Checkpoint(other.with(basis.cutoff()), kept, leaderEpoch, unclean, horizon, revivedBelow, vitals);
    }

    public Checkpoint ackedBefore(long offset) {
        return offset > ledger.frontier() ? at(basis, offset, -1) : with(ledger.ackedBefore(offset));
    }

    /** For an owner that takes up its own checkpoint again, and so knows that nobody died. */
    public Checkpoint unblamed() {
        return new Checkpoint(basis, ledger, leaderEpoch, 0, horizon, revivedBelow, vitals);
    }

    /** The same acks with no history of attempts, crashes or leases. */
    public Checkpoint afresh() {
        return new Checkpoint(basis, ledger.withoutNotes(), leaderEpoch, 0, Horizon.NONE, revivedBelow, Vitals.NONE);
    }
}
