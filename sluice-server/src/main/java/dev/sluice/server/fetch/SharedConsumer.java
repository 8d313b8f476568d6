package dev.sluice.server.fetch;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.fetch.PartitionReads.Order;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One consumer and its thread, which fetch whatever the partitions' caches order. It opens its connections at the first order. */
final class SharedConsumer {
    private static final Logger LOG = LoggerFactory.getLogger(SharedConsumer.class);

    private static final Duration POLL = Duration.ofSeconds(1);

    /** A subscriber shows a failure to read for 5 s after it last met it. */
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(2);

    private final int index;
    private final Supplier<BudgetedSource> opener;
    private final LongAdder fetchedRecords;
    private final Thread thread;
    private final AtomicBoolean started = new AtomicBoolean();
    private final Set<PartitionCache> changed = ConcurrentHashMap.newKeySet();
    private final Map<TopicPartition, Assigned> assigned = new HashMap<>();
    private volatile @Nullable BudgetedSource opened;
    private volatile boolean metadataInDoubt;
    private volatile boolean closed;

    /** What the source was last told of a partition, and how far it has read since. */
    private static final class Assigned {
        final PartitionCache cache;
        final PartitionReads.Read read;
        long offset;
        int epoch;
        boolean paused;

        Assigned(PartitionCache cache, Order order) {
            this.cache = cache;
            read = order.read();
            offset = order.offset();
            epoch = order.epoch();
            paused = order.paused();
        }
    }

    SharedConsumer(int index, Supplier<BudgetedSource> opener, LongAdder fetchedRecords) {
        this.index = index;
        this.opener = opener;
        this.fetchedRecords = fetchedRecords;
        thread = new Thread(this::run, "sluice-fetch-" + index);
        thread.setDaemon(true);
    }

    /** Any thread may call it. */
    void changed(PartitionCache cache) {
        changed.add(cache);
        if (!started.get() && started.compareAndSet(false, true)) {
            thread.start();
        } else if (!Thread.currentThread().equals(thread)) {
            wake();
        }
    }

    void refreshMetadata() {
        metadataInDoubt = true;
    }

    void stop() {
        closed = true;
        wake();
    }

    void awaitEnd() {
        Uninterruptibles.joinUninterruptibly(thread, Duration.ofSeconds(1));
    }

    private void wake() {
        BudgetedSource source = opened;
        if (source != null) {
            source.wakeup();
        }
        LockSupport.unpark(thread);
    }

    /** Whatever goes wrong, the subscribers hear of it and a new source takes over, since nothing else would read for them. */
    private void run() {
        while (!closed) {
            try (BudgetedSource source = opener.get()) {
                opened = source;
                while (!closed) {
                    followOrders(source);
                    fetch(source);
                }
            } catch (RuntimeException | Error e) {
                LOG.warn("A shared consumer failed, and is replaced", e);
                changed.forEach(this::takeOrder);
                failAll(partition -> true, new KafkaException(Throwables.describe(e), e));
                assigned.values().forEach(each -> changed.add(each.cache));
                assigned.clear();
                Uninterruptibles.sleepUninterruptibly(POLL);
            }
        }
    }

    private void followOrders(BudgetedSource source) {
        if (metadataInDoubt) {
            metadataInDoubt = false;
            source.refreshMetadata();
        }
        List<Assigned> moved = new ArrayList<>();
        boolean anyLeft = false;
        for (PartitionCache cache : List.copyOf(changed)) {
            changed.remove(cache);
            Assigned before = assigned.get(cache.partition);
            Order order = cache.order(index);
            if (before != null && order != null && before.read.equals(order.read())) {
                before.paused = order.paused();
                setPaused(source, before);
            } else if (order != null || (before != null && before.cache.equals(cache))) {
                anyLeft |= assigned.remove(cache.partition) != null;
                if (order != null) {
                    moved.add(new Assigned(cache, order));
                }
            }
        }
        // Leaving a partition drops what was fetched for its last position.
        if (anyLeft) {
            source.assign(assigned.keySet());
        }
        if (!moved.isEmpty()) {
            moved.forEach(each -> assigned.put(each.cache.partition, each));
            source.assign(assigned.keySet());
        }
        for (Assigned each : moved) {
            source.seek(
                    each.cache.partition,
                    new OffsetAndMetadata(each.offset, Optional.of(each.epoch).filter(epoch -> epoch >= 0), ""));
            setPaused(source, each);
        }
    }

    private void takeOrder(PartitionCache cache) {
        Order order = cache.order(index);
        if (order != null) {
            assigned.put(cache.partition, new Assigned(cache, order));
        }
    }

    private static void setPaused(BudgetedSource source, Assigned each) {
        if (each.paused) {
            source.pause(each.cache.partition);
        } else {
            source.resume(each.cache.partition);
        }
    }

    private void fetch(BudgetedSource source) {
        if (assigned.values().stream().allMatch(each -> each.paused)) {
            source.idle();
            if (changed.isEmpty()) {
                LockSupport.parkNanos(POLL.toNanos());
            }
            return;
        }
        try {
            ConsumerRecords<byte[], byte[]> records = source.poll(POLL);
            records.nextOffsets()
                    .forEach(
                            (partition, next) -> collect(source, partition, next.offset(), records.records(partition)));
        } catch (WakeupException newOrders) {
            return;
        } catch (OffsetOutOfRangeException e) {
            e.offsetOutOfRangePartitions()
                    .forEach((partition, offset) -> fail(partition, onlyOf(e, partition, offset), Duration.ZERO));
        } catch (BudgetedSource.Unreadable e) {
            e.reasons.forEach((partition, why) -> fail(partition, new KafkaException(why), AFTER_FAILURE));
        } catch (TopicAuthorizationException e) {
            failAll(partition -> e.unauthorizedTopics().contains(partition.topic()), e);
        } catch (KafkaException e) {
            failAll(partition -> true, e);
        }
    }

    private void collect(
            BudgetedSource source, TopicPartition partition, long next, List<ConsumerRecord<byte[], byte[]>> records) {
        Assigned each = assigned.get(partition);
        if (each != null && next > each.offset) {
            Chunk chunk = new Chunk(each.offset, next, each.epoch, source.topicId(partition.topic()), records);
            each.offset = next;
            each.epoch = Math.max(each.epoch, chunk.epochBefore(records.size()));
            fetchedRecords.add(records.size());
            each.cache.fetched(index, each.read, chunk);
        }
    }

    /** A subscriber must hear only of its own partition. */
    private static KafkaException onlyOf(OffsetOutOfRangeException failure, TopicPartition partition, long offset) {
        Map<TopicPartition, Long> position = Map.of(partition, offset);
        return failure instanceof LogTruncationException truncation
                ? new LogTruncationException(
                        position, Maps.filterKeys(truncation.divergentOffsets(), partition::equals))
                : new OffsetOutOfRangeException(position);
    }

    private void failAll(Predicate<TopicPartition> which, KafkaException failure) {
        assigned.keySet().stream().filter(which).forEach(partition -> fail(partition, failure, AFTER_FAILURE));
    }

    private void fail(TopicPartition partition, KafkaException failure, Duration pause) {
        Assigned each = assigned.get(partition);
        if (each != null) {
            each.cache.failed(index, each.read, failure, pause);
        }
    }
}
