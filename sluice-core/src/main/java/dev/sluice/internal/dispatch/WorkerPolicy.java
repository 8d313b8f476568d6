package dev.sluice.internal.dispatch;

/**
 * Decides how many workers to wake, how many jobs to lease ahead, and which keys get a dedicated thread.
 *
 * <p>While calls are slow, every ready job gets a worker, up to the concurrency. While they are so quick that a second thread
 * would cost more than it does, one worker makes them all, and is replaced if it gets stuck.
 */
final class WorkerPolicy {
    /** Calls are quick if they take less than this many nanoseconds for each message. */
    static final long QUICK = 2_000;

    /** Enough jobs are leased ahead to last this long, which covers most of the time that a lock holder may be preempted. */
    static final long PREFETCH_TIME = 2_000_000;

    static final int MAX_PREFETCH = 2_048;

    /** Few workers get no more than this many jobs ahead, which then stay in the processor's cache. */
    private static final int SMALL_PREFETCH = 256;

    private static final int LONG_BACKLOG = 32;
    private static final int CROWD = 64;
    private static final int MIN_PREFETCH = 8;
    private static final int MAX_WAKING = 64;
    private static final long LONGEST_SAMPLE = 10_000_000;
    private static final long BLOCKING_PERIOD = 20_000_000;

    /** The moving average of a call's nanoseconds, times 256. Calls count as slow until they have shown otherwise. */
    private long scaledCallTime = 256 * 100 * QUICK;

    private long windowBegan;
    private long finishedInWindow;
    private long finishedBefore;
    private int busyAtLastStall = Integer.MAX_VALUE;
    private long blockingUntil;
    private long longestBacklog;

    void finished(long nanosPerMessage) {
        scaledCallTime += Math.max(0, Math.min(nanosPerMessage, LONGEST_SAMPLE)) - (scaledCallTime >> 8);
        finishedInWindow++;
    }

    /**
     * No worker has taken a waiting job for a while. One stall may be only a preemption. If more workers are busy than at the
     * last one, then some calls block, and their length will not be known until they end.
     */
    void stalled(long now, int busy) {
        blockingUntil = busy > busyAtLastStall ? now + BLOCKING_PERIOD : blockingUntil;
        busyAtLastStall = busy;
    }

    /** Returns how long a job may wait before the workers count as stuck. Looking costs little, but not nothing. */
    long stallTimeout(long now) {
        return now < blockingUntil + 10 * BLOCKING_PERIOD ? 1_000_000 : 4_000_000;
    }

    boolean areCallsQuick(long now) {
        return scaledCallTime < 256 * QUICK && now >= blockingUntil;
    }

    /** Says whether a key with this backlog is among the longest, while so many workers are awake that calls may queue. */
    boolean isLongBacklog(long backlog, int awake) {
        if (backlog < LONG_BACKLOG || awake < CROWD) {
            return false;
        }
        // It sinks slowly, so that it follows the keys that are here now.
        longestBacklog = Math.max(backlog, longestBacklog - 1 - (longestBacklog >> 14));
        return backlog > longestBacklog / 2;
    }

    int prefetch(long now, int busy) {
        if (now - windowBegan >= PREFETCH_TIME) {
            finishedBefore = finishedInWindow * PREFETCH_TIME / (now - windowBegan);
            finishedInWindow = 0;
            windowBegan = now;
        }
        long wanted = Math.min(Math.max(finishedBefore, finishedInWindow), Math.max(SMALL_PREFETCH, busy / 4));
        return wanted < MIN_PREFETCH ? 0 : (int) Math.min(wanted, MAX_PREFETCH);
    }

    /**
     * Returns how many more workers may be woken now. Each that arrives asks again, so slow calls double the workers with each
     * round, and the limit on those that are on their way never lowers the concurrency.
     *
     * @param waking the workers that were woken and have not looked for a job yet
     * @param anyTaking whether a worker is known to be taking jobs as they come
     */
    int mayWake(long now, int concurrency, int busy, int waking, boolean anyTaking) {
        long worthwhile = Math.min(Math.min(busy, MAX_WAKING), (scaledCallTime >> 8) / QUICK);
        int onTheirWay = areCallsQuick(now) && anyTaking ? 0 : (int) Math.max(1, worthwhile);
        return Math.max(0, Math.min(onTheirWay, concurrency - busy) - waking);
    }
}
