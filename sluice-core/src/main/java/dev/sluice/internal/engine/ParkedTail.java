package dev.sluice.internal.engine;

import org.jspecify.annotations.Nullable;

/**
 * The part of a lane that is left in Kafka: first any redriven messages, offset by offset, and then a range in which every
 * message of the key is unacked. Redriven messages cannot be in the range, because acked ones of their key lie among them.
 */
final class ParkedTail {
    /** The range, with both ends included. No message of the key lies between what comes before it and its start. */
    long from = Long.MAX_VALUE;

    long last = -1;

    /** About how many messages the range has. */
    long count;

    @Nullable
    OffsetQueue revived;

    /** Of the first message that was left behind, or -1. */
    long timestamp = -1;

    /** The stretch being refilled had a message that the lane had no room for. */
    boolean skipped;

    /** Retention removed some of it, so what is never found was lost and not compacted. */
    boolean clipped;

    boolean hasRange() {
        return from <= last;
    }

    int revivedCount() {
        return revived == null ? 0 : revived.size();
    }

    /** The oldest offset that the lane waits for. */
    long next() {
        return revived == null ? from : Math.min(from, revived.peek());
    }

    void addToRange(long offset) {
        from = Math.min(from, offset);
        last = Math.max(last, offset);
        count++;
    }

    /** See {@link OffsetQueue#add}. */
    void addRevived(long offset) {
        revived = revived == null ? new OffsetQueue() : revived;
        revived.add(offset);
    }

    /** Returns how many it removed. */
    int removeRevivedBelow(long offset) {
        return revived == null ? 0 : revived.removeBelow(offset);
    }
}
