package dev.sluice.server.fetch;

import com.google.common.collect.Sets;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import dev.sluice.spi.LogSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** One subscriber's view of the {@link SharedFetcher}. Its polls never wait, and return only what the budget has room for. */
final class SharedSource implements LogSource {
    private static final long FULL = -1;
    private static final Duration LONG_WAIT = Duration.ofSeconds(15);

    /** A partition keeps its turn until its chunk is used up, or for this long. That keeps the number of half-used chunks low. */
    private static final long LONGEST_TURN = TimeUnit.SECONDS.toNanos(1);

    /**
     * Where many subscribers are behind, each rereads one partition at a time. A partition that does not answer in this time may
     * have no leader, so the others no longer wait for it.
     */
    private static final long REREAD_WAIT = TimeUnit.MILLISECONDS.toNanos(250);

    private final SharedFetcher fetcher;
    private final SubscriberMemory memory;

    /** Holds the records of the last poll until the subscriber has counted them. */
    private final Reservation polled;

    /** In the order of their turns. */
    private final Map<TopicPartition, PartitionCursor> cursors = new LinkedHashMap<>();

    private final Runnable onClose;
    private volatile Runnable wake = () -> {};
    private long waitingSince;

    /** The cursor that the last poll left in the middle of a chunk. */
    private @Nullable PartitionCursor unfinished;

    private long turnBegan;

    /** The cursor that was last allowed to reread. */
    private @Nullable PartitionCursor rereading;

    private long rereadingSince;

    /** The subscriber will be woken when that cursor's time is up. */
    private boolean isAlarmSet;

    /** Memory was granted and is not used yet. It is kept while its records are fetched again, so that they fit when they come. */
    private boolean isGranted;

    SharedSource(SharedFetcher fetcher, SubscriberMemory memory, Reservation polled, Runnable onClose) {
        this.fetcher = fetcher;
        this.memory = memory;
        this.polled = polled;
        this.onClose = onClose;
    }

    @Override
    public boolean notifyWhenReady(Runnable action) {
        wake = action;
        return true;
    }

    @Override
    public void assign(Collection<TopicPartition> partitions) {
        for (TopicPartition left : List.copyOf(Sets.difference(cursors.keySet(), Set.copyOf(partitions)))) {
            fetcher.close(Objects.requireNonNull(cursors.remove(left)));
        }
        partitions.forEach(partition -> cursors.computeIfAbsent(partition, added -> fetcher.open(added, wake)));
    }

    private PartitionCursor cursor(TopicPartition partition) {
        return Objects.requireNonNull(cursors.get(partition));
    }

    @Override
    public void expectTopic(TopicPartition partition, Uuid topicId) {
        cursor(partition).topicId = topicId;
    }

    @Override
    public void seek(TopicPartition partition, OffsetAndMetadata position) {
        PartitionCursor cursor = cursor(partition);
        cursor.cache.stopWaiting(cursor);
        cursor.offset = position.offset();
        cursor.epoch = position.leaderEpoch().orElse(-1);
    }

    @Override
    public void pause(TopicPartition partition) {
        PartitionCursor cursor = cursor(partition);
        cursor.cache.stopWaiting(cursor);
        cursor.paused = true;
    }

    @Override
    public void resume(TopicPartition partition) {
        cursor(partition).paused = false;
    }

    @Override
    public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
        if (polled.isWaiting()) {
            reportLongWait();
            return ConsumerRecords.empty();
        }
        Map<TopicPartition, List<ConsumerRecord<byte[], byte[]>>> records = new HashMap<>();
        long bytes = 0;
        boolean full = false;
        for (PartitionCursor cursor : inTurn()) {
            boolean isFinishing = cursor.equals(unfinished);
            boolean hasTurn = true;
            while (hasTurn && !full && !cursor.paused && !cursor.waiting) {
                Chunk chunk = cursor.cache.chunkAt(cursor, this::mayReread);
                if (chunk == null) {
                    break;
                }
                long taken = take(cursor, chunk, bytes, records);
                bytes += Math.max(0, taken);
                full = taken == FULL || cursor.equals(unfinished) || bytes >= memory.pollBytes();
                hasTurn = !isFinishing || taken == 0;
            }
        }
        if (records.isEmpty() && !polled.isWaiting() && !isGranted) {
            polled.resize(0);
        }
        // Those that had their turn go last.
        records.keySet()
                .forEach(partition -> cursors.put(partition, Objects.requireNonNull(cursors.remove(partition))));
        return new ConsumerRecords<>(records, Map.of());
    }

    private List<PartitionCursor> inTurn() {
        List<PartitionCursor> order = new ArrayList<>(cursors.values());
        if (unfinished != null && System.nanoTime() - turnBegan < LONGEST_TURN && order.remove(unfinished)) {
            order.add(0, unfinished);
        } else {
            unfinished = null;
        }
        return order;
    }

    private boolean mayReread(PartitionCursor cursor) {
        long now = System.nanoTime();
        if (rereading != null && rereading.waiting && now - rereadingSince >= REREAD_WAIT) {
            rereading.overdue = true;
            rereading = null;
        }
        if (cursor.overdue) {
            return true;
        }
        if (rereading == null || !rereading.waiting) {
            rereading = cursor;
            rereadingSince = now;
            isAlarmSet = false;
            return true;
        }
        if (!isAlarmSet) {
            isAlarmSet = true;
            wakeAfter(REREAD_WAIT);
        }
        return false;
    }

    private void wakeAfter(long nanos) {
        CompletableFuture.delayedExecutor(nanos, TimeUnit.NANOSECONDS, Runnable::run)
                .execute(wake);
    }

    /** Moves the cursor past what fits in this poll, and returns its heap, or {@link #FULL} if nothing does. */
    private long take(
            PartitionCursor cursor,
            Chunk chunk,
            long held,
            Map<TopicPartition, List<ConsumerRecord<byte[], byte[]>>> into) {
        int first = chunk.indexOf(cursor.offset);
        int size = chunk.records.size();
        int end = Math.min(
                size, Math.max(chunk.endWithin(first, memory.pollBytes() - held), held == 0 ? first + 1 : first));
        long bytes = chunk.bytes(first, end);
        if (end == first && first < size) {
            return FULL;
        }
        long needed = memory.withCopies(held + bytes);
        if (needed > polled.bytes() && !polled.tryResize(needed)) {
            if (held == 0) {
                awaitMemory(needed);
            }
            return FULL;
        }
        isGranted = false;
        cursor.overdue = false;
        if (end > first) {
            into.computeIfAbsent(cursor.cache.partition, partition -> new ArrayList<>())
                    .addAll(chunk.records.subList(first, end));
            cursor.epoch = Math.max(cursor.epoch, chunk.epochBefore(end));
        }
        turnBegan = cursor.equals(unfinished) ? turnBegan : System.nanoTime();
        unfinished = end == size ? null : cursor;
        cursor.offset = end == size ? chunk.next : chunk.records.get(end).offset();
        return bytes;
    }

    private void awaitMemory(long bytes) {
        waitingSince = System.nanoTime();
        idle();
        isGranted = true;
        polled.await(bytes, wake);
        wakeAfter(LONG_WAIT.plusMillis(1).toNanos());
    }

    /** The subscriber answers an exception by reporting it and polling again a little later. */
    private void reportLongWait() {
        if (System.nanoTime() - waitingSince > LONG_WAIT.toNanos()) {
            throw new KafkaException("the server's memory is full of unacked messages, and a read has waited for over "
                    + LONG_WAIT.toSeconds() + " s");
        }
    }

    @Override
    public long position(TopicPartition partition, Duration timeout) {
        return cursor(partition).offset;
    }

    @Override
    public long endOffset(TopicPartition partition, Duration timeout) {
        throw new UnsupportedOperationException("a shared source only follows partitions");
    }

    /** Frees its memory and ends its waits. A chunk that it was handed is let go too, since the cache may no longer count it. */
    @Override
    public void idle() {
        isGranted = false;
        polled.stopWaiting();
        polled.resize(0);
        cursors.values().forEach(cursor -> cursor.cache.stopWaiting(cursor));
    }

    @Override
    public void wakeup() {}

    @Override
    public Map<MetricName, ? extends Metric> metrics() {
        return Map.of();
    }

    @Override
    public void close() {
        assign(Set.of());
        polled.close();
        onClose.run();
    }
}
