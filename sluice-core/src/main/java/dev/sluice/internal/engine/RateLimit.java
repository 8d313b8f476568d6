package dev.sluice.internal.engine;

/** Spaces deliveries evenly. A late timer may be made up for, but idle time buys no burst beyond that. */
final class RateLimit {
    private static final long CATCH_UP = 10_000_000;

    private double interval;
    private double nextAt;

    void set(double perSecond, long now) {
        interval = 1e9 / perSecond;
        nextAt = Math.min(nextAt, now + interval);
    }

    boolean allows(long now) {
        return now >= nextAt;
    }

    long nextAt() {
        return (long) Math.ceil(nextAt);
    }

    void refund() {
        nextAt -= interval;
    }

    void spend(long now) {
        if (interval > 0) {
            nextAt = Math.max(nextAt, (double) (now - CATCH_UP)) + interval;
        }
    }
}
