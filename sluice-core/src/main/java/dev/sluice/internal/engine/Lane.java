package dev.sluice.internal.engine;

import org.jspecify.annotations.Nullable;

/**
 * The unacked messages of one key in one partition, oldest first: some in memory, and after them, if it is parked, some
 * left in Kafka. It exists only while it holds something.
 */
final class Lane {
    /** The latest failure, which keeps the lane from moving until the message at this offset is settled. */
    record Trouble(long offset, int attempts, String error, String key) {}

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

    /** In a queue of {@link Lanes}, behind its partition's gate, or set aside. */
    boolean queued;

    /** It waits for something other than its own key, and meanwhile has no claim on memory. */
    boolean aside;

    /** See {@link LargeMessages}. */
    int timesSetAside;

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
    ParkedTail parked;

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
        return head != null ? head.offset : parked != null ? parked.next() : Long.MAX_VALUE;
    }

    long backlog() {
        return size + (parked == null ? 0 : parked.count + parked.revivedCount());
    }

    void note(Entry entry) {
        notedUpTo = Math.max(notedUpTo, entry.offset);
        partition.dirty = true;
    }

    /** Nothing of the lane that is under suspicion goes out before the next cut has stored this entry's mark. */
    void awaitCommitOf(Entry entry) {
        note(entry);
        awaitedCut = partition.cuts + 1;
    }

    boolean isStored() {
        return partition.confirmedCut >= awaitedCut;
    }
}
