package dev.sluice.bench.harness;

import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.LongSupplier;

/**
 * The one rule for warming up: a contender is warm when its rate is steady and the JIT compiler is quiet. Neither is
 * enough alone. A busy compiler takes a steady share of few cores, and a starved one looks quiet while the rate climbs.
 */
public final class WarmUp {
    private static final int STEADY_PASSES = 3;
    private static final double STEADY_TOLERANCE = 0.10;
    private static final double QUIET_COMPILER_SHARE = 0.15;

    private WarmUp() {}

    /** A few seconds of the workload. */
    @FunctionalInterface
    public interface Pass {
        /** Returns the messages a second. A pass that can be cut short should end within the time that is left. */
        double run(Duration left) throws Exception;
    }

    /** Repeats the pass until the contender is warm or the time is up, and says which on standard error. */
    public static void run(Duration longest, Callable<Long> compileMillis, Pass pass) throws Exception {
        System.err.println(run(longest, System::nanoTime, compileMillis, pass));
    }

    static String run(Duration longest, LongSupplier nanoTime, Callable<Long> compileMillis, Pass pass)
            throws Exception {
        long start = nanoTime.getAsLong();
        long now = start;
        List<Double> rates = new ArrayList<>();
        boolean warm = false;
        while (!warm && now - start < longest.toNanos()) {
            long began = now;
            long compiled = compileMillis.call();
            rates.add(pass.run(longest.minusNanos(began - start)));
            now = nanoTime.getAsLong();
            boolean quiet = compileMillis.call() - compiled < QUIET_COMPILER_SHARE * (now - began) / 1e6;
            warm = quiet && isSteady(rates);
        }
        return "  warm-up %s after %d s, at rates of %s"
                .formatted(
                        warm ? "was steady" : "ran out",
                        Math.round((now - start) / 1e9),
                        rates.stream().map(Figure.RATE::print).collect(joining("; ")));
    }

    private static boolean isSteady(List<Double> rates) {
        if (rates.size() < STEADY_PASSES) {
            return false;
        }
        List<Double> last = rates.subList(rates.size() - STEADY_PASSES, rates.size());
        return Collections.min(last) >= (1 - STEADY_TOLERANCE) * Collections.max(last);
    }
}
