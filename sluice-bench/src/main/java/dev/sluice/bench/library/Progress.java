package dev.sluice.bench.library;

import java.time.Duration;
import java.util.function.LongSupplier;

/** Watches a count from outside, so that handlers need not signal anything. */
public final class Progress {
    private static final long START_NANOS = Duration.ofSeconds(30).toNanos();
    private static final long STALL_NANOS = Duration.ofSeconds(3).toNanos();

    private Progress() {}

    /** Waits for the first message. */
    public static void awaitFirst(LongSupplier count) throws InterruptedException {
        long start = System.nanoTime();
        while (count.getAsLong() == 0) {
            if (System.nanoTime() - start > START_NANOS) {
                throw new IllegalStateException("no message arrived in 30 s");
            }
            Thread.sleep(1);
        }
    }

    /**
     * Waits until the count reaches the goal or the time is up.
     *
     * @return false if it gave up sooner because the count stood still for 3 s
     */
    public static boolean await(LongSupplier count, long goal, Duration limit) throws InterruptedException {
        long start = System.nanoTime();
        long first = count.getAsLong();
        long seen = first;
        long movedAt = start;
        while (true) {
            long now = System.nanoTime();
            long current = count.getAsLong();
            if (current >= goal || now - start >= limit.toNanos()) {
                return true;
            } else if (current > seen) {
                seen = current;
                movedAt = now;
            } else if (now - movedAt > STALL_NANOS) {
                return false;
            }
            // Looks rarely while the end is far off, and often as it nears.
            double millisLeft = (now - start) / 1e6 * (goal - current) / Math.max(1, current - first);
            Thread.sleep((long) Math.max(1, Math.min(millisLeft / 4, Math.min(20, (now - start) / 1e7))));
        }
    }
}
