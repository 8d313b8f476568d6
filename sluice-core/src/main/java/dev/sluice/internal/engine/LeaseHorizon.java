package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.engine.Effects.Need;

/**
 * Keeps the horizon, which is an offset and a time that no lease exceeds, stored in Kafka ahead of the leases. The next owner of
 * the partition then knows what may still be on lease, and waits. It is for exactly-once acks; transactions do not need it.
 */
final class LeaseHorizon extends EnginePart {
    /** The horizon runs ahead of the leases by once or twice this time, so that ordinary commits keep it up. */
    private long slack = SECOND;

    LeaseHorizon(EnginePart shared) {
        super(shared);
    }

    /** Says whether a lease may run to this time. If it may not, this asks for the commit that will allow it. */
    boolean cover(OwnedPartition partition, long deadline) {
        if (!config.leaseHorizon()) {
            return true;
        }
        CommitProgress commit = partition.commit;
        if (deadline + slack > commit.wantedUntil) {
            commit.wantedUntil = deadline + 2 * slack;
            commit.markDirty();
        }
        if (deadline > commit.coveredUntil) {
            effects.need(Need.COMMIT);
        }
        return deadline <= commit.coveredUntil;
    }

    /** Does what {@link #cover} does for a new lease of this length, and remembers a refusal for {@link #keepAhead}. */
    boolean allowsLease(OwnedPartition partition, long length) {
        if (!config.leaseHorizon()) {
            return true;
        }
        boolean allowed = cover(partition, clock.now + length);
        partition.commit.refusedLease = allowed ? 0 : length;
        if (!allowed) {
            clock.wakeBy(clock.now + slack);
        }
        return allowed;
    }

    /**
     * Keeps room for a refused lease until somebody takes a message. Otherwise a receiver that asks seldom, and does not wait for the
     * commit, would find the horizon used up every time.
     */
    void keepAhead() {
        if (!config.leaseHorizon()) {
            return;
        }
        for (OwnedPartition partition : partitions.values()) {
            CommitProgress commit = partition.commit;
            if (commit.refusedLease > 0 && partition.lanes.oldest() != null && partition.mayLease()) {
                cover(partition, clock.now + commit.refusedLease + slack);
                clock.wakeBy(clock.now + slack);
            }
        }
    }

    /** Says whether messages of the partition can go out only after its next commit. */
    boolean holdsBack(OwnedPartition partition) {
        FetchedRange next = partition.read.inbox.peekFirst();
        return !partition.gated.isEmpty() || (next != null && !covers(next));
    }

    boolean covers(FetchedRange range) {
        return !config.leaseHorizon() || range.next <= range.partition.commit.coveredBelow;
    }

    /** Asks for a commit that covers the offsets fetched so far. */
    void coverFetched(OwnedPartition partition) {
        if (config.leaseHorizon()) {
            partition.commit.markDirty();
            effects.need(Need.COMMIT);
        }
    }

    /** Slow commits need more slack, or a horizon would be used up by the time that it is stored. */
    void commitTook(long nanos) {
        slack = Math.max(SECOND, Math.min(nanos, 10 * SECOND));
    }

    /** Returns the horizon to store for leases below this offset and until this time. It includes an earlier owner's. */
    Horizon toStore(OwnedPartition partition, long below, long until) {
        Horizon earlier = partition.commit.inheritedHorizon;
        Horizon inherited = earlier.until() > clock.wallMillis() ? earlier : Horizon.NONE;
        if (!config.leaseHorizon()) {
            return inherited;
        }
        long wall = until > clock.now ? clock.toWallMillis(until) + 1 : 0;
        return new Horizon(
                Math.max(Math.max(below, partition.read.frontier), inherited.below()),
                Math.max(wall, inherited.until()));
    }
}
