package dev.sluice.internal.engine;

import org.jspecify.annotations.Nullable;

/** Says which pause or limit holds messages back. The widest one comes first. */
final class IntakeDelay {
    /** A wait for a commit or for a free worker is ordinary until nothing has gone out for this long. */
    private static final long NOTICEABLE = Engine.SECOND;

    private IntakeDelay() {}

    /** Returns null if nothing does. */
    static @Nullable String of(Engine engine) {
        String why = ofSubscriber(engine);
        for (Partition partition : engine.partitions.values()) {
            why = why == null ? ofPartition(engine, partition) : why;
        }
        return why == null ? ofTakers(engine) : why;
    }

    private static @Nullable String ofSubscriber(Engine engine) {
        if (engine.paused) {
            return "the application has paused the subscriber";
        }
        if (!engine.isOwner()) {
            return "Kafka has not confirmed lately that this member still holds its partitions";
        }
        if (engine.commits.isBehind()) {
            return "output is waiting for a transaction to commit";
        }
        String trial = engine.hunt.whyOnTrial();
        return trial != null ? trial : engine.admissionLimits.whyPaused();
    }

    private static @Nullable String ofPartition(Engine engine, Partition partition) {
        if (partition.paused) {
            return "the application has paused " + partition.id;
        }
        if (partition.draining) {
            return partition.id + " is being handed over, so only what is outstanding is finished";
        }
        if (partition.held) {
            return partition.id + " is ordered as a whole, and has its share of the read-ahead waiting";
        }
        if (partition.announcing) {
            return partition.id + " is waiting for the partition listener to return";
        }
        if (partition.confirmedCut == 0) {
            return partition.id + " is waiting for its first commit";
        }
        if (partition.truncatedAt >= 0) {
            return "the log of " + partition.id + " was cut, and it waits for a commit before it is read again";
        }
        if (partition.careful) {
            return KillerHunt.whyCareful(partition);
        }
        long leasedFor = partition.inherited.until() - engine.wallOf(engine.now);
        if (leasedFor > 0) {
            return "an earlier owner of " + partition.id + " may have messages on lease for "
                    + (leasedFor + 999) / 1_000 + " s more, and under exactly-once they wait until then";
        }
        Fetched next = partition.inbox.peekFirst();
        boolean uncovered = !partition.gated.isEmpty() || (next != null && !engine.commits.covers(next));
        return uncovered && isNoticeable(engine)
                ? "messages of " + partition.id + " may go out only after a commit, which has not been confirmed yet"
                : null;
    }

    private static @Nullable String ofTakers(Engine engine) {
        Leases leases = engine.leases;
        boolean full = !engine.intake.hasRoom();
        if (!engine.largeMessages.isEmpty()) {
            return engine.largeMessages.describe();
        }
        if (!full && !engine.lanes.anyQueued() && !engine.intake.isWaiting()) {
            return null;
        }
        if (!engine.rate.allows(engine.now)) {
            return "the rate limit is reached";
        }
        if (!leases.hasMemory()) {
            return "the " + leases.outstanding + " outstanding messages take all the memory that leases may have";
        }
        Taker refused = engine.picker.lastRefused;
        if (refused != null && refused.outstanding > 0) {
            return "the flow control allows no more beside " + refused.outstanding + " outstanding messages of "
                    + refused.outstandingBytes + " bytes";
        }
        return full || (isNoticeable(engine) && (leases.outstanding == 0 || isAnyCallRunning(engine)))
                ? "messages are waiting to be taken: " + leases.outstanding
                        + " are outstanding, as many as the flow control, the concurrency or the polling allows"
                : null;
    }

    private static boolean isNoticeable(Engine engine) {
        return engine.now - engine.leases.lastGrantAt >= NOTICEABLE;
    }

    private static boolean isAnyCallRunning(Engine engine) {
        return engine.partitions.values().stream()
                .flatMap(partition -> partition.lanes.all().stream())
                .anyMatch(lane -> lane.call != null);
    }
}
