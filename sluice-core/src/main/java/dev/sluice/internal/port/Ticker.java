package dev.sluice.internal.port;

/** The clocks. */
public interface Ticker {
    /** Returns nanoseconds on a clock that starts just above zero and never goes back. */
    long nanos();

    default long wallMillis() {
        return System.currentTimeMillis();
    }

    static Ticker startingNow() {
        long origin = System.nanoTime() - 1;
        return () -> System.nanoTime() - origin;
    }
}
