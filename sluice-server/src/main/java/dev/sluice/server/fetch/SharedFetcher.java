package dev.sluice.server.fetch;

import dev.sluice.server.memory.MemoryBudget;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads Kafka for all of a server's subscriptions, with four consumers. Those that are near each other in a partition get the same records
 * from one fetch. Thread-safe.
 */
public final class SharedFetcher implements AutoCloseable {
    /** How often to {@link #tidy}. */
    public static final Duration TIDY_INTERVAL = Duration.ofMillis(250);

    static final int IDLE_WAIT_MILLIS = 500;

    /** A partition that is added to a consumer waits for the fetch under way, so the active consumers' fetches are short. */
    private static final int ACTIVE_WAIT_MILLIS = 10;

    final ChunkMemory memory;

    private final List<SharedConsumer> consumers = new ArrayList<>();
    private final Map<TopicPartition, PartitionCache> caches = new ConcurrentHashMap<>();

    /** The caches that hold chunks or active reads. An idle partition costs nothing here. */
    private final Set<PartitionCache> busy = ConcurrentHashMap.newKeySet();

    private final LongAdder fetchedRecords = new LongAdder();

    /** @param properties those of a consumer with no group */
    public SharedFetcher(Map<String, Object> properties, MemoryBudget budget) {
        memory = new ChunkMemory(budget);
        for (int index = 0; index <= PartitionReads.IDLE; index++) {
            Map<String, Object> own = new HashMap<>(properties);
            own.put("client.id", properties.getOrDefault("client.id", "sluice") + "-fetch-" + index);
            own.put("fetch.max.wait.ms", index == PartitionReads.IDLE ? IDLE_WAIT_MILLIS : ACTIVE_WAIT_MILLIS);
            if (index != PartitionReads.IDLE) {
                // It also spaces the requests for new topics' metadata.
                own.put("retry.backoff.ms", ACTIVE_WAIT_MILLIS);
            }
            // A response is memory in transit, like a call's. So unacked messages cannot keep a consumer from reading
            // for the subscriptions that have room.
            consumers.add(new SharedConsumer(
                    index,
                    () -> new BudgetedSource(
                            own,
                            new FetchMemory(budget, budget.open(MemoryBudget.Use.CALLS), bytes -> bytes),
                            () -> {},
                            () -> {}),
                    fetchedRecords));
        }
    }

    /** How many records have been read from Kafka, however many subscriptions each was for. */
    public long fetchedRecords() {
        return fetchedRecords.sum();
    }

    public void tidy() {
        for (PartitionCache cache : List.copyOf(busy)) {
            busy.remove(cache);
            if (cache.tidy()) {
                busy.add(cache);
            }
        }
        memory.trim();
    }

    PartitionCursor open(TopicPartition partition, Runnable wake) {
        List<PartitionCursor> added = new ArrayList<>(1);
        caches.compute(partition, (id, known) -> {
            PartitionCache cache = known == null ? new PartitionCache(id, this) : known;
            added.add(cache.addCursor(wake));
            return cache;
        });
        return added.get(0);
    }

    void close(PartitionCursor cursor) {
        caches.computeIfPresent(cursor.cache.partition, (id, cache) -> cache.removeCursor(cursor) ? null : cache);
    }

    void changed(PartitionCache cache, int consumer) {
        tidySoon(cache);
        consumers.get(consumer).changed(cache);
    }

    void tidySoon(PartitionCache cache) {
        busy.add(cache);
    }

    void refreshMetadata() {
        consumers.forEach(SharedConsumer::refreshMetadata);
    }

    @Override
    public void close() {
        consumers.forEach(SharedConsumer::stop);
        consumers.forEach(SharedConsumer::awaitEnd);
    }
}
