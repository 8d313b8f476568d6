package dev.sluice.internal.engine;

/** Tells a subscriber that has stalled from one that has nothing to do but wait. */
final class StallDetector extends EnginePart {
    /** The lanes are looked through only once nothing has been settled for this long. */
    private static final long SCAN_INTERVAL = 5 * SECOND;

    private long scanAt;

    StallDetector(EnginePart shared) {
        super(shared);
    }

    /** Call it now and then. */
    void check(boolean paused) {
        boolean idle = true;
        for (OwnedPartition partition : partitions.values()) {
            idle &= partition.isStopped() || (partition.lanes.oldest() == null && !hasMoreToAdmit(partition));
        }
        if (!idle && clock.now >= Math.max(scanAt, counters.progressAt + SCAN_INTERVAL)) {
            scanAt = clock.now + SCAN_INTERVAL;
            idle = isOnlyWaiting();
        }
        if (idle || paused) {
            counters.progressed(clock.now);
        }
    }

    private static boolean hasMoreToAdmit(OwnedPartition partition) {
        ReadProgress read = partition.read;
        return read.delayedUntil == 0 && (!read.inbox.isEmpty() || read.logEnd > read.fetched);
    }

    /**
     * Says whether a call is running within its lease, or else every message is waiting for its time. A call whose message has
     * failed twice does not count, or calls that keep timing out would look like progress.
     */
    private boolean isOnlyWaiting() {
        boolean allWait = true;
        for (OwnedPartition partition : partitions.values()) {
            for (Lane lane = partition.lanes.oldest(); lane != null; lane = lane.newer) {
                if (lane.leased > 0 && (lane.failure == null || lane.failure.attempts() <= 1)) {
                    return true;
                }
                allWait &= partition.isStopped() || lane.isWaiting(clock.now);
            }
            allWait &= partition.isStopped() || partition.read.throttled || !hasMoreToAdmit(partition);
        }
        return allWait;
    }
}
