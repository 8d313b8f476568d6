package dev.sluice.bench.harness;

import java.time.Duration;
import java.util.concurrent.Callable;

/** The one rule for warming up. On few cores the JIT compiler takes a large share of the machine until it is done. */
public final class WarmUp {
    private static final double QUIET = 0.15;

    private WarmUp() {}

    /** About a second of the workload. */
    @FunctionalInterface
    public interface Pass {
        void run() throws Exception;
    }

    /** Repeats the pass until the compiler was nearly idle during one, or the time is up. */
    public static void run(Duration longest, Callable<Long> compileMillis, Pass pass) throws Exception {
        long start = System.nanoTime();
        while (System.nanoTime() - start < longest.toNanos()) {
            long began = System.nanoTime();
            long compiled = compileMillis.call();
            pass.run();
            if (compileMillis.call() - compiled < QUIET * (System.nanoTime() - began) / 1e6) {
                return;
            }
        }
    }
}
