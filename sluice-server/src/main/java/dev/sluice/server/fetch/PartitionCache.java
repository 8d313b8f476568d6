package dev.sluice.server.fetch;

import dev.sluice.server.fetch.PartitionReads.Read;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** The chunks of one partition that some cursor may still want, and the cursors that wait for others. Thread-safe. */
final class PartitionCache {
    /** A cursor that is further behind than this reads from Kafka again, so that a stuck subscription keeps no chunk for long. */
    private static final long KEEP = TimeUnit.SECONDS.toNanos(10);

    final TopicPartition partition;

    private final SharedFetcher fetcher;
    private final PartitionReads reads;
    private final Set<PartitionCursor> cursors = new HashSet<>();
    private final NavigableMap<Long, Chunk> chunks = new TreeMap<>();

    /** The reads of the chunks that no cursor has begun. */
    private final Map<Chunk, Read> unread = new HashMap<>();

    /** The waiting cursors, by offset. */
    private final Map<Long, List<PartitionCursor>> waiting = new LinkedHashMap<>();

    /** The oldest epoch of the cursors that wait at each offset, longest wait first. */
    private final Map<Long, Integer> wanted = new LinkedHashMap<>();

    PartitionCache(TopicPartition partition, SharedFetcher fetcher) {
        this.partition = partition;
        this.fetcher = fetcher;
        // A topic's partitions prefer the same consumer, so that one request serves them all.
        reads = new PartitionReads(
                Math.floorMod(partition.topic().hashCode(), PartitionReads.ACTIVE),
                consumer -> fetcher.changed(this, consumer));
    }

    synchronized PartitionCursor addCursor(Runnable wake) {
        PartitionCursor cursor = new PartitionCursor(this, wake);
        cursors.add(cursor);
        return cursor;
    }

    /** Returns whether no cursor is left, after which the cache must not be used. */
    synchronized boolean removeCursor(PartitionCursor cursor) {
        stopWaiting(cursor);
        cursors.remove(cursor);
        if (cursors.isEmpty()) {
            reads.endAll();
            dropIf(chunk -> true);
        }
        return cursors.isEmpty();
    }

    /** Call it before the cursor moves other than by reading. */
    synchronized void stopWaiting(PartitionCursor cursor) {
        List<PartitionCursor> same = cursor.waiting ? waiting.get(cursor.offset) : null;
        if (same != null && same.remove(cursor) && same.isEmpty()) {
            waiting.remove(cursor.offset);
            wanted.remove(cursor.offset);
            fetcher.tidySoon(this);
        }
        cursor.waiting = false;
        cursor.chunk = null;
        cursor.failure = null;
    }

    /**
     * Returns the chunk at the cursor, or throws what Kafka said of that place, or else has the cursor woken when there is news.
     *
     * @param mayReread is asked before a {@linkplain #isContested contested} place is fetched. If it says no, the caller must arrange its own wake-up.
     */
    synchronized @Nullable Chunk chunkAt(PartitionCursor cursor, Predicate<PartitionCursor> mayReread) {
        KafkaException failure = cursor.failure;
        Chunk given = cursor.chunk;
        cursor.failure = null;
        cursor.chunk = null;
        if (failure != null) {
            throw failure;
        }
        Map.Entry<Long, Chunk> cached = chunks.floorEntry(cursor.offset);
        Chunk chunk = given != null && given.continues(cursor.offset, cursor.epoch)
                ? given
                : cached == null ? null : cached.getValue();
        if (chunk != null && isOfOtherTopic(chunk, cursor)) {
            dropIf(any -> true);
            reads.endAll();
            reads.forgetNewest();
            // A cached chunk may just be old. One that was fetched for this cursor shows that the topic is another.
            if (given != null) {
                fetcher.refreshMetadata();
                reads.serve(wanted);
                throw new KafkaException("topic '" + partition.topic() + "' was made anew");
            }
        } else if (chunk != null && chunk.continues(cursor.offset, cursor.epoch)) {
            Read read = takeUnread(chunk);
            if (read != null) {
                reads.begun(read, chunk, mayReadAhead(read.offset));
            }
            fetcher.memory.touch(chunk);
            return chunk;
        }
        if (!isContested(cursor.offset) || mayReread.test(cursor)) {
            await(cursor);
        }
        return null;
    }

    /**
     * Says whether the offset is behind the head, and more cursors are behind than there are consumers to follow them. Chunks that
     * were fetched early for all of those would evict each other.
     */
    private boolean isContested(long offset) {
        long lastChunk = chunks.isEmpty() ? Long.MAX_VALUE : chunks.lastKey();
        return reads.hasPassed(offset)
                && cursors.stream()
                        .filter(cursor -> !cursor.paused && cursor.offset < lastChunk && reads.hasPassed(cursor.offset))
                        .skip(PartitionReads.ACTIVE)
                        .findAny()
                        .isPresent();
    }

    private boolean mayReadAhead(long offset) {
        return fetcher.memory.mayReadAhead() && !isContested(offset);
    }

    private static boolean isOfOtherTopic(Chunk chunk, PartitionCursor cursor) {
        return !chunk.topicId.equals(cursor.topicId) && !chunk.topicId.equals(Uuid.ZERO_UUID);
    }

    private void await(PartitionCursor cursor) {
        cursor.waiting = true;
        waiting.computeIfAbsent(cursor.offset, offset -> new ArrayList<>()).add(cursor);
        Integer before = wanted.get(cursor.offset);
        if (before == null || (cursor.epoch >= 0 && !Chunk.isWithin(before, cursor.epoch))) {
            wanted.put(cursor.offset, cursor.epoch);
            reads.serve(wanted);
        }
    }

    // For the consumers.

    synchronized PartitionReads.@Nullable Order order(int consumer) {
        return reads.order(consumer);
    }

    /** The waiting cursors get the chunk itself, so they move on even if there is no memory to keep it. */
    void fetched(int consumer, Read read, Chunk chunk) {
        synchronized (this) {
            if (!reads.isCurrent(consumer, read)) {
                return;
            }
            dropPassed();
            List.copyOf(chunks.subMap(chunk.from, chunk.next).values()).stream()
                    .filter(old -> old.from == chunk.from || old.next <= chunk.next)
                    .forEach(this::drop);
            chunks.put(chunk.from, chunk);
            fetcher.memory.add(chunk, this);
            fetcher.memory.countUnread(chunk.bytes());
            unread.put(chunk, reads.fetched(consumer, read, chunk, mayReadAhead(chunk.next)));
            for (long offset : waiting.keySet().stream()
                    .filter(offset -> offset >= chunk.from && offset < chunk.next)
                    .toList()) {
                endWaits(offset).forEach(cursor -> cursor.answer(chunk, null));
            }
            reads.serve(wanted);
        }
        fetcher.memory.trim();
    }

    /** Drops the chunks that every cursor has passed. One that is paused behind all the chunks does not count. */
    private void dropPassed() {
        long first = chunks.isEmpty() ? 0 : chunks.firstKey();
        long oldest = Long.MAX_VALUE;
        for (PartitionCursor cursor : cursors) {
            long offset = cursor.offset;
            if (offset >= (cursor.paused ? first : 0)) {
                oldest = Math.min(oldest, offset);
            }
        }
        for (Chunk old : List.copyOf(chunks.headMap(oldest).values())) {
            if (old.next <= oldest) {
                drop(old);
            }
        }
    }

    /** @param pause how long to wait before Kafka is asked the same again */
    synchronized void failed(int consumer, Read read, KafkaException failure, Duration pause) {
        if (!reads.isCurrent(consumer, read)) {
            return;
        }
        reads.failed(consumer, read, pause);
        boolean truncated = failure instanceof LogTruncationException;
        if (truncated) {
            dropIf(chunk -> true);
            reads.forgetNewest();
        }
        // A cursor that has read under a later epoch may be right, so it asks for itself.
        endWaits(read.offset)
                .forEach(cursor -> cursor.answer(null, truncated && cursor.epoch != read.epoch ? null : failure));
        reads.serve(wanted);
    }

    private List<PartitionCursor> endWaits(long offset) {
        wanted.remove(offset);
        return Objects.requireNonNullElse(waiting.remove(offset), List.of());
    }

    /** Call it a few times a second while it returns true. */
    synchronized boolean tidy() {
        long now = System.nanoTime();
        dropIf(chunk -> now - chunk.fetchedAt > KEEP);
        boolean reading = reads.tidy(wanted.keySet());
        reads.serve(wanted);
        return reading || !chunks.isEmpty();
    }

    private void dropIf(Predicate<Chunk> test) {
        chunks.values().stream().filter(test).toList().forEach(this::drop);
    }

    synchronized void drop(Chunk chunk) {
        chunks.remove(chunk.from, chunk);
        takeUnread(chunk);
        fetcher.memory.remove(chunk);
    }

    private @Nullable Read takeUnread(Chunk chunk) {
        Read read = unread.remove(chunk);
        if (read != null) {
            fetcher.memory.countUnread(-chunk.bytes());
        }
        return read;
    }
}
