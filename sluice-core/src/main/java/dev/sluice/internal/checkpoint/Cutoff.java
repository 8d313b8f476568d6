package dev.sluice.internal.checkpoint;

/**
 * What a seek to a time has acked past its first unacked record: the records in {@code [from, below)} that are stamped before
 * the time. Timestamps need not rise, and listing those records would make the seek read the rest of the log.
 *
 * @param time in milliseconds
 */
public record Cutoff(long time, long from, long below) {
    public static final Cutoff NONE = new Cutoff(0, 0, 0);

    /** A record with no timestamp is never taken for an old one. */
    public boolean acks(long offset, long timestamp) {
        return offset < below && offset >= from && timestamp < time && timestamp >= 0;
    }

    /** The part of it that lies between these offsets. */
    public Cutoff within(long start, long end) {
        long first = Math.max(from, start);
        long limit = Math.min(below, end);
        return first < limit ? new Cutoff(time, first, limit) : NONE;
    }

    /** A part of it that acks none of these offsets. */
    Cutoff without(Ranges offsets) {
        long start = from;
        for (int i = offsets.rangeFrom(from); i < offsets.count() && offsets.start(i) < below; i++) {
            start = offsets.end(i);
        }
        return within(start, below);
    }
}
