package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.StatsWindow;
import dev.sluice.internal.checkpoint.StatsWindow.Waiting;

/** Counts one partition's recent acks, nacks and lapses, which its checkpoint stores for the doctor. */
final class PartitionStats {
    private static final long PERIOD_SECONDS = 30;

    // Written by Leases.
    long acked;
    long nacked;
    long lapsed;
    long firstFailures;

    /** An ack has overtaken an earlier message of its key, so the lanes are worth looking through. */
    boolean overtaken;

    /** The totals when this period and the one before it began. A window covers both. */
    private StatsWindow earlier;

    private StatsWindow current;

    PartitionStats(long wallMillis) {
        earlier = totals(wallMillis / 1_000);
        current = earlier;
    }

    private StatsWindow totals(long second) {
        return new StatsWindow(Math.max(1, second), acked, nacked, lapsed, firstFailures, Waiting.NONE);
    }

    void setOvertaken(boolean so) {
        overtaken = so;
    }

    /** An idle partition gives the same value each time, so that its spill need not be written again. */
    StatsWindow window(long second, Waiting waiting) {
        if (second - current.since() >= PERIOD_SECONDS) {
            earlier = current;
            current = totals(second);
        }
        StatsWindow window = new StatsWindow(
                earlier.since(),
                acked - earlier.acked(),
                nacked - earlier.nacked(),
                lapsed - earlier.lapsed(),
                firstFailures - earlier.firstFailures(),
                waiting);
        overtaken = waiting.acks() > 0;
        return overtaken || window.acked() + window.nacked() + window.lapsed() > 0 ? window : StatsWindow.NONE;
    }
}
