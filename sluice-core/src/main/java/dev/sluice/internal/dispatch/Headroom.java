package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Engine;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Holds back workers that would only queue for a processor while a hot key needs one.
 *
 * <p>Once the processors are full, more workers add no throughput, but each of a hot key's calls waits behind all of them.
 * That key can go only one call at a time, so it would be slowed by the very keys that it must not delay.
 */
final class Headroom {
    private static final long WINDOW = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int PROCESSORS = Runtime.getRuntime().availableProcessors();
    private static final double FULL = 0.8;
    private static final int LEAST_WORKERS = 64 * PROCESSORS;

    /** Below this many calls in a window, it is not the calls that fill the processors. */
    private static final int MANY_CALLS = 5_000 * PROCESSORS;

    private final Engine engine;
    private int limit = Integer.MAX_VALUE;
    private long reviewedAt;
    private long deliveredThen;
    private long hotThen;
    private long cpuThen = -1;

    Headroom(Engine engine) {
        this.engine = engine;
    }

    int limit() {
        return limit;
    }

    void review(int busy) {
        long elapsed = engine.now() - reviewedAt;
        if (elapsed >= WINDOW) {
            long calls = engine.leases.delivered() - deliveredThen;
            long hot = engine.leases.hotTurns() - hotThen;
            boolean crowded = calls * WINDOW / elapsed >= MANY_CALLS && hot > calls / 100 && hot < calls / 2;
            long cpu = crowded ? cpuNanos() : -1;
            if (cpu < 0 || cpuThen < 0) {
                limit = limit > Integer.MAX_VALUE / 2 || limit > 2 * busy ? Integer.MAX_VALUE : 2 * limit;
            } else if (cpu - cpuThen > FULL * PROCESSORS * elapsed) {
                limit = Math.max(LEAST_WORKERS, Math.min(limit, busy) * 7 / 8);
            } else if (limit < Integer.MAX_VALUE / 2) {
                limit += limit / 16;
            }
            cpuThen = cpu;
            reviewedAt = engine.now();
            deliveredThen += calls;
            hotThen += hot;
        }
        if (cpuThen >= 0 || limit < Integer.MAX_VALUE) {
            engine.wakeBy(reviewedAt + WINDOW);
        }
    }

    private static long cpuNanos() {
        return ProcessHandle.current()
                .info()
                .totalCpuDuration()
                .map(Duration::toNanos)
                .orElse(-1L);
    }
}
