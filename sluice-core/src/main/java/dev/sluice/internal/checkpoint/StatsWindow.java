package dev.sluice.internal.checkpoint;

/**
 * Counts a partition's recent acks and failures, so that it can be diagnosed from Kafka alone. Delivery never depends
 * on it. Times are seconds since the epoch.
 *
 * @param since when counting began, at most about a minute before the commit
 * @param firstFailures the messages that failed for the first time, however often they have failed since
 */
public record StatsWindow(long since, long acked, long nacked, long lapsed, long firstFailures, Waiting waiting) {
    public static final StatsWindow NONE = new StatsWindow(0, 0, 0, 0, 0, Waiting.NONE);

    /**
     * The acks that wait for an earlier message of their key.
     *
     * @param behind the offset of the message that has kept acks waiting longest
     * @param since when that message was delivered
     */
    public record Waiting(long acks, long behind, long since) {
        public static final Waiting NONE = new Waiting(0, 0, 0);
    }

    private static final long MAX = 1L << 62;

    void write(Envelope.Writer out) {
        out.varLong(since);
        if (since > 0) {
            out.varLong(acked);
            out.varLong(nacked);
            out.varLong(lapsed);
            out.varLong(firstFailures);
            out.varLong(waiting.acks);
            out.varLong(waiting.behind);
            out.varLong(waiting.since);
        }
    }

    static StatsWindow read(Envelope.Reader in) {
        long since = in.varLong(MAX);
        return since == 0
                ? NONE
                : new StatsWindow(
                        since,
                        in.varLong(MAX),
                        in.varLong(MAX),
                        in.varLong(MAX),
                        in.varLong(MAX),
                        new Waiting(in.varLong(MAX), in.varLong(MAX), in.varLong(MAX)));
    }
}
