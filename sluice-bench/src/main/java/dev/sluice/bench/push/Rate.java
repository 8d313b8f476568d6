package dev.sluice.bench.push;

import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import java.time.Duration;
import java.util.concurrent.Callable;

/** Measures work that is already running, by a count that it raises. */
final class Rate {
    private static final double SECONDS = 4;
    private static final Duration PASS = Duration.ofSeconds(1);
    private static final Duration FIRST_MESSAGE = Duration.ofSeconds(30);
    private static final long STEP_MILLIS = 100;
    /** An HTTP stack takes this many times longer to compile than the library does. */
    private static final int SLOW_TO_WARM = 3;

    private Rate() {}

    /** @param total where the count ends. The warm-up uses at most half. */
    static Figures of(Callable<Long> count, long total, Pace pace) throws Exception {
        await(count, 1, FIRST_MESSAGE);
        WarmUp.run(pace.warmUp().multipliedBy(SLOW_TO_WARM), Usage::compileMillis, left -> {
            long began = System.nanoTime();
            long from = count.call();
            return (await(count, total / 2, PASS) - from) * 1e9 / (System.nanoTime() - began);
        });
        long before = count.call();
        Usage start = Usage.now();
        long done = await(count, total, pace.seconds(SECONDS)) - before;
        if (done == 0) {
            throw new IllegalStateException("no progress after " + before + " messages");
        }
        return start.until(Usage.now(), done);
    }

    private static long await(Callable<Long> count, long goal, Duration longest) throws Exception {
        long start = System.nanoTime();
        long reached = count.call();
        while (reached < goal && System.nanoTime() - start < longest.toNanos()) {
            Thread.sleep(STEP_MILLIS);
            reached = count.call();
        }
        return reached;
    }
}
