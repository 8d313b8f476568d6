package dev.sluice.internal.engine;

/** Running totals. */
final class Tally {
    long delivered;
    long acked;
    long nacked;
    long lapsed;
    long recalled;
    long deadLettered;
    long filtered;
    long lostToRetention;

    /** Failures since the last ack: of any attempt, and of first attempts. */
    int failuresInARow;

    int firstFailuresInARow;
    String lastError = "";

    /** When a message was last settled, or there was last nothing to do. */
    long progressAt;
}
