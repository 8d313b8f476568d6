package dev.sluice.bench.harness;

import java.io.Serializable;
import java.time.Duration;

/**
 * The size of a run: workloads state their full sizes and times, and shrink or grow them through this.
 *
 * @param warmUp the longest that a contender is warmed up for
 */
public record Pace(double scale, Duration warmUp) implements Serializable {
    private static final long SHORTEST_MILLIS = 300;

    public int count(int full) {
        return Math.toIntExact(Math.max(10, Math.round(full * scale)));
    }

    public Duration seconds(double full) {
        return Duration.ofMillis(Math.max(SHORTEST_MILLIS, Math.round(full * scale * 1000)));
    }
}
