package dev.sluice.internal.engine;

import org.jspecify.annotations.Nullable;

/**
 * The unacked messages of one key in one partition, oldest first: some in memory, and after them, if it is parked, some
 * left in Kafka. It exists only while it holds something.
 */
final class Lane {
    /** The latest failure, which keeps the lane from moving until the message at this offset is settled. */
    record Trouble(long offset, int attempts, String error, String key) {}

    /** The part of a lane that is not in memory. */
    static final class Parked {
        /** No message of the key lies between the lane's tail and this offset. */
        long from;

        long last;
        long count;

        /** Of the first message that was left behind, or -1. */
        long timestamp = -1;

        /** The stretch being refilled had a message that the lane had no room for. */
        boolean skipped;

        /** Retention removed some of the range, so what is never found was lost and not compacted. */
        boolean clipped;
    }

    final Partition partition;
    final long hash;

    /** The next lane in the same slot of the {@link LaneTable}. */
    @Nullable
    Lane chain;

    /** The lanes that the table got just before and after this one. */
    @Nullable
    Lane older;

    @Nullable
    Lane newer;

    @Nullable
    Entry head;

    @Nullable
    Entry tail;

    int size;
    long cost;

    /** Entries on lease. They are among the first, and all are with one taker. */
    int leased;

    @Nullable
    Call call;

    /** In the ready queue, or behind its partition's gate. */
    boolean queued;

    boolean burying;

    /** When it was last queued or leased. */
    long movedAt;

    /** The end of its backoff. */
    long wakeAt;

    long alarmAt;

    /** No entry beyond this offset has attempts or a mark. */
    long notedUpTo = -1;

    /** The cut that must be confirmed before the head goes out, when the head is marked. */
    int awaitedCut;

    @Nullable
    Trouble trouble;

    @Nullable
    Parked parked;

    Lane(Partition partition, long hash) {
        this.partition = partition;
        this.hash = hash;
    }

    /** Nothing of it is out, in any sense. */
    boolean isFree() {
        return leased == 0 && call == null && !burying;
    }

    /** Its oldest offset that may be unacked. */
    long floor() {
        return head != null ? head.offset : parked != null ? parked.from : Long.MAX_VALUE;
    }

    long backlog() {
        return size + (parked == null ? 0 : parked.count);
    }

    void note(Entry entry) {
        notedUpTo = Math.max(notedUpTo, entry.offset);
        partition.dirty = true;
    }
}
