package dev.sluice.internal.checkpoint;

/**
 * How a partition has fared lately, so that it can be diagnosed from Kafka alone. Delivery never depends on it. Times are
 * seconds since the epoch.
 *
 * @param since when counting began, about a minute before the commit at most
 * @param firstFailures messages that failed for the first time, however often they have failed since
 */
public record StatsWindow(long since, long acked, long nacked, long lapsed, long firstFailures, Waiting waiting) {
    public static final StatsWindow NONE = new StatsWindow(0, 0, 0, 0, 0, Waiting.NONE);

    /** Acks that do not count yet. Those that have waited longest are behind this offset, which is out since that time. */
    public record Waiting(long acks, long behind, long since) {
        public static final Waiting NONE = new Waiting(0, 0, 0);
    }

    private static final long MAX = 1L << 62;

    void write(Frame.Writer out) {
        out.number(since);
        if (since > 0) {
            out.number(acked);
            out.number(nacked);
            out.number(lapsed);
            out.number(firstFailures);
            out.number(waiting.acks);
            out.number(waiting.behind);
            out.number(waiting.since);
        }
    }

    static StatsWindow read(Frame.Reader in) {
        long since = in.number(MAX);
        return since == 0
                ? NONE
                : new StatsWindow(
                        since,
                        in.number(MAX),
                        in.number(MAX),
                        in.number(MAX),
                        in.number(MAX),
                        new Waiting(in.number(MAX), in.number(MAX), in.number(MAX)));
    }
}
