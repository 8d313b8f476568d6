package dev.sluice.internal.checkpoint;

/**
 * The records that a seek to a time has acked beyond its first unacked one: those in {@code [from, below)} whose
 * timestamp is before the time. Timestamps need not rise, so listing them would make the seek read the rest of the log.
 *
 * @param time in milliseconds
 */
public record Cutoff(long time, long from, long below) {
    public static final Cutoff NONE = new Cutoff(0, 0, 0);

    /** A record with no timestamp is never taken for an old one. */
    public boolean acks(long offset, long timestamp) {
        return offset < below && offset >= from && timestamp < time && timestamp >= 0;
    }

    /** Returns the part of this cutoff that lies between these offsets. */
    public Cutoff within(long start, long end) {
        long first = Math.max(from, start);
        long limit = Math.min(below, end);
        return first < limit ? new Cutoff(time, first, limit) : NONE;
    }

    /** Returns a part of this cutoff that acks none of these offsets. */
    Cutoff without(Ranges offsets) {
        long start = from;
        for (int i = offsets.rangeFrom(from); i < offsets.count() && offsets.start(i) < below; i++) {
            start = offsets.end(i);
        }
        return within(start, below);
    }
}
