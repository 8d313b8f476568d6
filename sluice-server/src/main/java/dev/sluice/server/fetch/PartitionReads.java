package dev.sluice.server.fetch;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of the shared consumers read one partition, and from where. Its {@link PartitionCache}'s lock guards it.
 *
 * <p>A consumer has one position in a partition, so a partition is read at up to {@link #ACTIVE} places at once. The newest place is never
 * given up for an older one, and the others take turns, a chunk at a time. A read that has found nothing for a while moves to the idle
 * consumer, whose fetches wait long. It is on both for a moment, because that consumer takes it up only when its current fetch ends.
 */
final class PartitionReads {
    static final int ACTIVE = 3;

    /** The index of the idle consumer. */
    static final int IDLE = ACTIVE;

    private static final long UNTIL_IDLE = TimeUnit.SECONDS.toNanos(2);
    private static final long OVERLAP = TimeUnit.MILLISECONDS.toNanos(SharedFetcher.IDLE_WAIT_MILLIS + 250);

    /** A read goes on until it is this far ahead of its subscribers, so that they need not wait for each fetch. */
    private static final long READ_AHEAD = 4 << 20;

    /** One consumer's position. A new object means a seek. */
    static final class Read {
        long offset;
        int epoch;
        boolean paused;

        /** The heap of its chunks that no cursor has begun. */
        private long unreadBytes;

        private long usedAt = System.nanoTime();
        private long blockedUntil = usedAt;

        Read(long offset, int epoch) {
            this.offset = offset;
            this.epoch = epoch;
        }

        private boolean serves(long wanted, int wantedEpoch) {
            return offset == wanted && (wantedEpoch < 0 || Chunk.isWithin(epoch, wantedEpoch));
        }
    }

    /** What a consumer is to do. */
    record Order(Read read, long offset, int epoch, boolean paused) {}

    private final @Nullable Read[] reads = new Read[ACTIVE + 1];
    private final int firstChoice;
    private final IntConsumer onChange;

    /** The end of the newest chunk so far. */
    private long newest = -1;

    /** @param onChange is given the index of each consumer whose order has changed */
    PartitionReads(int firstChoice, IntConsumer onChange) {
        this.firstChoice = firstChoice;
        this.onChange = onChange;
    }

    @Nullable
    Order order(int consumer) {
        Read read = reads[consumer];
        return read == null ? null : new Order(read, read.offset, read.epoch, read.paused);
    }

    @SuppressWarnings("ReferenceEquality") // A seek to the same offset is another read.
    boolean isCurrent(int consumer, Read read) {
        return reads[consumer] == read;
    }

    /** Finds a consumer for each offset that cursors wait at, as far as there are any. The map has their epochs, longest wait first. */
    void serve(Map<Long, Integer> wanted) {
        wanted.forEach((offset, epoch) -> {
            if (offset >= newest) {
                serve(offset, epoch, wanted.keySet());
            }
        });
        for (Map.Entry<Long, Integer> older : wanted.entrySet()) {
            if (older.getKey() < newest && !serve(older.getKey(), older.getValue(), wanted.keySet())) {
                return;
            }
        }
    }

    /** Returns false if every active consumer is needed elsewhere in the partition. */
    private boolean serve(long offset, int epoch, Set<Long> wanted) {
        for (int consumer = 0; consumer <= IDLE; consumer++) {
            Read read = reads[consumer];
            if (read != null && read.serves(offset, epoch)) {
                read.unreadBytes = 0;
                setPaused(consumer, read, System.nanoTime() - read.blockedUntil < 0);
                return true;
            }
        }
        int chosen = -1;
        for (int i = 0; i < ACTIVE; i++) {
            int consumer = (firstChoice + i) % ACTIVE;
            if (mayReplace(reads[consumer], offset, wanted) && (chosen < 0 || isLessUsed(consumer, chosen))) {
                chosen = consumer;
            }
        }
        if (chosen >= 0) {
            set(chosen, new Read(offset, epoch));
        }
        return chosen >= 0;
    }

    /** A read is kept while a cursor waits for it, and the one at the head is never given up for an older place. */
    private boolean mayReplace(@Nullable Read read, long offset, Set<Long> wanted) {
        return read == null
                || read.offset == offset
                || (!wanted.contains(read.offset) && (read.offset < newest || offset >= newest));
    }

    private boolean isLessUsed(int consumer, int other) {
        Read read = reads[consumer];
        Read rival = reads[other];
        return rival != null && (read == null || read.usedAt - rival.usedAt < 0);
    }

    /** Moves the read past its chunk, and returns the read that goes on from there. */
    Read fetched(int consumer, Read read, Chunk chunk, boolean mayReadAhead) {
        newest = Math.max(newest, chunk.next);
        int epoch = Math.max(read.epoch, chunk.epochBefore(chunk.records.size()));
        // Another read at the same place would only fetch the same records.
        for (int other = 0; other <= ACTIVE; other++) {
            Read same = reads[other];
            if (other != consumer && same != null && same.offset >= chunk.from && same.offset < chunk.next) {
                set(other, null);
            }
        }
        if (consumer == IDLE) {
            set(IDLE, null);
            Read active = new Read(chunk.next, epoch);
            if (reads[firstChoice] == null) {
                set(firstChoice, active);
            }
            return active;
        }
        read.offset = chunk.next;
        read.epoch = epoch;
        read.unreadBytes += chunk.bytes();
        read.usedAt = System.nanoTime();
        setPaused(consumer, read, !mayReadAhead || read.unreadBytes > READ_AHEAD);
        return read;
    }

    /** A cursor has begun a chunk of this read. */
    void begun(Read read, Chunk chunk, boolean mayReadAhead) {
        read.unreadBytes = Math.max(0, read.unreadBytes - chunk.bytes());
        read.usedAt = System.nanoTime();
        boolean mayGoOn = mayReadAhead && read.unreadBytes <= READ_AHEAD / 2 && read.usedAt - read.blockedUntil >= 0;
        for (int consumer = 0; consumer < ACTIVE; consumer++) {
            if (mayGoOn && isCurrent(consumer, read)) {
                setPaused(consumer, read, false);
            }
        }
    }

    /** Ends a read that has failed. It is tried again only after this long, however many cursors ask. */
    void failed(int consumer, Read read, Duration pause) {
        Read again = new Read(read.offset, read.epoch);
        again.blockedUntil += pause.toNanos();
        again.paused = true;
        set(consumer, null);
        if (!pause.isZero() && (consumer != IDLE || reads[firstChoice] == null)) {
            set(consumer == IDLE ? firstChoice : consumer, again);
        }
    }

    boolean hasPassed(long offset) {
        return offset < newest;
    }

    void forgetNewest() {
        newest = -1;
    }

    /** Ends the reads that nobody follows, and moves those that find nothing to the idle consumer. Returns whether any other is left. */
    boolean tidy(Set<Long> wanted) {
        long now = System.nanoTime();
        Read idle = reads[IDLE];
        if (idle != null && !wanted.contains(idle.offset)) {
            set(IDLE, null);
        }
        boolean anyActive = false;
        for (int consumer = 0; consumer < ACTIVE; consumer++) {
            Read read = reads[consumer];
            idle = reads[IDLE];
            if (read != null && now - read.usedAt > UNTIL_IDLE && now - read.blockedUntil > 0) {
                if (!wanted.contains(read.offset)
                        || (idle != null && idle.serves(read.offset, read.epoch) && now - idle.usedAt > OVERLAP)) {
                    set(consumer, null);
                } else if (idle == null && !read.paused) {
                    set(IDLE, new Read(read.offset, read.epoch));
                }
            }
            anyActive |= reads[consumer] != null;
        }
        return anyActive;
    }

    void endAll() {
        for (int consumer = 0; consumer <= ACTIVE; consumer++) {
            set(consumer, null);
        }
    }

    private void set(int consumer, @Nullable Read read) {
        if (reads[consumer] != null || read != null) {
            reads[consumer] = read;
            onChange.accept(consumer);
        }
    }

    private void setPaused(int consumer, Read read, boolean paused) {
        if (read.paused != paused) {
            read.paused = paused;
            onChange.accept(consumer);
        }
    }
}
