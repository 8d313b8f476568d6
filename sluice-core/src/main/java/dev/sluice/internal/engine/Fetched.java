package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Ranges;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * A stretch of a partition's log. An offset in it with no entry needs no ack: it is a gap, or was filtered. A reader builds
 * it on its own thread, and then gives it to the engine.
 */
public final class Fetched {
    /** In place of a leader epoch: retention has removed this stretch and all before it. */
    static final int EXPIRED = -2;

    final Partition partition;
    final long from;
    long next;

    /** The leader epoch just before {@code next}, or -1. */
    private int leaderEpoch;

    @Nullable
    Entry first;

    private @Nullable Entry last;
    int count;
    long cost;
    int filtered;

    private Ranges.@Nullable Builder expired;

    public Fetched(Partition partition, long from, long next, int leaderEpoch) {
        this.partition = partition;
        this.from = from;
        this.next = next;
        this.leaderEpoch = leaderEpoch;
    }

    /** Adds the next record. A null key makes it independent of all others. */
    public void add(ConsumerRecord<byte[], byte[]> record, byte @Nullable [] orderingKey, boolean unruly) {
        long hash = orderingKey == null ? KeyHash.ofOffset(record.offset()) : KeyHash.of(orderingKey);
        Entry entry = new Entry(record, hash, unruly);
        if (last == null) {
            first = entry;
        } else {
            last.next = entry;
        }
        last = entry;
        count++;
        cost += entry.cost;
    }

    /** The epoch for Kafka to check the end of this stretch against. An expired one would look like a truncation. */
    int epochAfter(int before) {
        return leaderEpoch == EXPIRED ? -1 : Math.max(before, leaderEpoch);
    }

    /** Takes in the stretch that follows it, if neither has a message. Returns whether it did. */
    boolean absorb(Fetched later) {
        if (first != null || later.first != null || leaderEpoch == EXPIRED || later.leaderEpoch == EXPIRED) {
            return false;
        }
        next = later.next;
        leaderEpoch = Math.max(leaderEpoch, later.leaderEpoch);
        return true;
    }

    public void countFiltered(long offset) {
        if (offset >= partition.filteredBelow) {
            filtered++;
        }
    }

    /** Leaves a record out because it is past its retention. If it was unacked, it counts as lost. */
    public void expire(long offset) {
        if (expired == null) {
            expired = new Ranges.Builder();
        }
        expired.add(offset, offset + 1);
    }

    Ranges expired() {
        return expired == null ? Ranges.EMPTY : expired.build();
    }

    /** Whether a seek to a time has acked this record, which must then be left out. */
    public boolean isCutOff(ConsumerRecord<byte[], byte[]> record) {
        return partition.basis.cutoff().acks(record.offset(), record.timestamp());
    }

    @Nullable
    Entry poll() {
        Entry entry = first;
        if (entry != null) {
            first = entry.next;
            entry.next = null;
            count--;
            cost -= entry.cost;
        }
        return entry;
    }
}
