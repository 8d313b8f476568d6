package dev.sluice.internal.engine;

import org.jspecify.annotations.Nullable;

/**
 * The part of a lane that is left in Kafka. First come any redriven messages, offset by offset, and then a range in which
 * every message of the key is unacked. Redriven messages cannot be in the range, because acked messages of their key lie
 * among them.
 */
final class ParkedTail {
    /** The range, with both ends included. The key has no message between the lane's earlier ones and its start. */
    long from = Long.MAX_VALUE;

    long last = -1;

    /** About how many messages the range has. */
    long count;

    @Nullable
    OffsetQueue redriven;

    /** The timestamp of the first message that is left in Kafka, or -1. */
    long timestamp = -1;

    /** The catch-up round has gone past a message of this tail, so the lane must take no later one in that round. */
    boolean passedOver;

    /** Retention removed a part of it, so a message that is never found was lost and not compacted. */
    boolean partlyExpired;

    boolean hasRange() {
        return from <= last;
    }

    int redrivenCount() {
        return redriven == null ? 0 : redriven.size();
    }

    long size() {
        return count + redrivenCount();
    }

    /** Returns the oldest offset that the lane waits for. */
    long next() {
        return redriven == null ? from : Math.min(from, redriven.peek());
    }

    void addToRange(long first, long end, long messages) {
        from = Math.min(from, first);
        last = Math.max(last, end);
        count += messages;
    }

    /** See {@link OffsetQueue#add}. */
    void addRedriven(long offset) {
        redriven = redriven == null ? new OffsetQueue() : redriven;
        redriven.add(offset);
    }

    /** Returns how many it removed. */
    int removeRedrivenBelow(long offset) {
        return redriven == null ? 0 : redriven.removeBelow(offset);
    }

    /** Moves the start of the range up, past so many of the key's messages. */
    void advance(long offset, int messages) {
        from = Math.max(from, offset);
        count = Math.max(0, count - messages);
    }

    void setTimestamp(long millis) {
        timestamp = millis;
    }

    void setPassedOver(boolean so) {
        passedOver = so;
    }

    void markPartlyExpired() {
        partlyExpired = true;
    }
}
