package dev.sluice.spi;

import java.time.Duration;

/** A retry delay that starts at {@code first} and doubles with each failure, up to {@code longest}. */
public record Backoff(Duration first, Duration longest) {
    /** The delay after this many failed attempts, counted from one. */
    public Duration after(int failures) {
        return Duration.ofNanos((long) Math.min(doubled(first.toNanos(), failures), (double) longest.toNanos()));
    }

    /** The delay that follows this one. Zero is followed by the first. */
    public Duration next(Duration previous) {
        return Duration.ofNanos(Math.min(Math.max(first.toNanos(), 2 * previous.toNanos()), longest.toNanos()));
    }

    /**
     * The delay with jitter, which adds up to a quarter, or at the limit takes up to a fifth away.
     *
     * @param random from zero up to, but not including, one
     */
    public static long jitteredNanos(long firstNanos, long longestNanos, int failures, double random) {
        double base = Math.min(doubled(firstNanos, failures), 0.8 * longestNanos);
        return Math.max(firstNanos, (long) (base * (1 + random / 4)));
    }

    private static double doubled(long firstNanos, int failures) {
        return Math.scalb((double) firstNanos, failures - 1);
    }
}
