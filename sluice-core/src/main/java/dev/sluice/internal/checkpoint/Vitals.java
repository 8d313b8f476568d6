package dev.sluice.internal.checkpoint;

/**
 * How a partition has fared lately, so that it can be diagnosed from Kafka alone. Delivery never depends on it. Times are
 * seconds since the epoch.
 *
 * @param since when counting began, about a minute before the commit at most
 * @param troubled messages that failed for the first time, however often they have failed since
 */
public record Vitals(long since, long acked, long nacked, long lapsed, long troubled, Waiting waiting) {
    public static final Vitals NONE = new Vitals(0, 0, 0, 0, 0, Waiting.NONE);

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
            out.number(troubled);
            out.number(waiting.acks);
            out.number(waiting.behind);
            out.number(waiting.since);
        }
    }

    static Vitals read(Frame.Reader in) {
        long since = in.number(MAX);
        return since == 0
                ? NONE
                : new Vitals(
                        since,
                        in.number(MAX),
                        in.number(MAX),
                        in.number(MAX),
                        in.number(MAX),
                        new Waiting(in.number(MAX), in.number(MAX), in.number(MAX)));
    }
}
