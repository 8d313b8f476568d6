package dev.sluice.server.kafka;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Lines;
import dev.sluice.server.api.Tasks;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Appends to Kafka topics through one producer. Thread-safe. An append never blocks, and is refused when too much is
 * queued.
 */
public final class KafkaTopicWriter implements AutoCloseable {
    private static final long MAX_UNCONFIRMED_BYTES = 48 << 20;
    private static final int RECORD_OVERHEAD_BYTES = 128;
    private static final long EXPIRY_INTERVAL_MILLIS = 200;

    private final Duration timeout;
    private final Producers producers;
    private final ScheduledExecutorService timer = new ScheduledThreadPoolExecutor(
            1,
            new ThreadFactoryBuilder()
                    .setNameFormat("sluice-writer")
                    .setDaemon(true)
                    .build(),
            new ThreadPoolExecutor.DiscardPolicy());

    /** Appends that wait for their Kafka topic's metadata, which later ones to the same Kafka topic must not pass. */
    private final Lines<Append> unrouted = new Lines<>();

    private final Map<TopicPartition, PartitionWriter> partitions = new ConcurrentHashMap<>();
    private final KeyChains chains = new KeyChains();
    private final AtomicLong unconfirmedBytes = new AtomicLong();
    private final AtomicInteger nextPartition = new AtomicInteger();
    private volatile boolean closed;

    /** The value and headers of one record. */
    @SuppressWarnings("ArrayRecordComponent") // Only passed on, and a copy would double the cost of a publish.
    public record Payload(byte @Nullable [] value, List<Header> headers) {}

    /** Where the records of one append are. */
    @SuppressWarnings("ArrayRecordComponent") // Only passed on.
    public record Written(int partition, long[] offsets) {}

    @SuppressWarnings("FutureReturnValueIgnored") // The task logs its own failures.
    public KafkaTopicWriter(KafkaSettings settings) {
        Object millis = settings.operator().getOrDefault("delivery.timeout.ms", KafkaSettings.PATIENCE.toMillis());
        this.timeout = Duration.ofMillis(
                (Integer) ConfigDef.parseType("delivery.timeout.ms", String.valueOf(millis), ConfigDef.Type.INT));
        this.producers = new Producers(() -> newProducer(settings), this::soon, timeout);
        timer.scheduleWithFixedDelay(
                Tasks.guarded(this::expire), EXPIRY_INTERVAL_MILLIS, EXPIRY_INTERVAL_MILLIS, TimeUnit.MILLISECONDS);
    }

    private static Producer<byte[], byte[]> newProducer(KafkaSettings settings) {
        return settings.newProducer(
                // The producer asks for a deleted topic again and again, until it has been idle this long.
                Map.of(
                        "batch.size",
                        128 << 10,
                        "buffer.memory",
                        2 * MAX_UNCONFIRMED_BYTES,
                        "metadata.max.idle.ms",
                        5000),
                // PartitionWriter says why the producer must never give up by itself.
                Map.of("max.block.ms", 0, "delivery.timeout.ms", Integer.MAX_VALUE, "retries", Integer.MAX_VALUE));
    }

    /**
     * Appends the records, in order, to the partition that Kafka's own producer picks for the key. The future completes
     * when Kafka has confirmed all of them.
     *
     * <p>If it fails and there is a key, what is stored is a beginning of the records, or none of them, or all. The key's
     * later appends that are under way by then are stored only if all of these are.
     *
     * @param bytes about how large they are together
     */
    public CompletableFuture<Written> append(
            String kafkaTopic, byte @Nullable [] key, List<Payload> payloads, long bytes) {
        return append(kafkaTopic, key, key == null ? null : chains.join(kafkaTopic, key), payloads, bytes);
    }

    /** Appends a record whose failure does not concern the key's other records. */
    public CompletableFuture<Written> appendUnordered(
            String kafkaTopic, byte @Nullable [] key, Payload payload, long bytes) {
        return append(kafkaTopic, key, null, List.of(payload), bytes);
    }

    private CompletableFuture<Written> append(
            String kafkaTopic,
            byte @Nullable [] key,
            KeyChains.@Nullable Chain chain,
            List<Payload> payloads,
            long bytes) {
        long charge = bytes + (long) RECORD_OVERHEAD_BYTES * payloads.size();
        Append append = new Append(kafkaTopic, key, chain, payloads, charge, System.nanoTime() + timeout.toNanos());
        CompletableFuture<Written> result = append.result.whenComplete((written, failure) -> {
            unconfirmedBytes.addAndGet(-charge);
            if (chain != null) {
                chains.leave(chain);
            }
        });
        if (unconfirmedBytes.addAndGet(charge) > MAX_UNCONFIRMED_BYTES) {
            append.fail(ApiException.unavailable("Messages arrive faster than Kafka confirms them. Try again."));
        } else if (!(unrouted.of(kafkaTopic).isEmpty() && route(append)) && unrouted.join(kafkaTopic, append)) {
            routeSoon(kafkaTopic);
        }
        return result;
    }

    /**
     * Call it before deleting a Kafka topic. A producer goes on asking for a Kafka topic that it has heard of, which makes the Kafka topic anew on a
     * cluster that creates topics on demand, so it is replaced. Appends go on meanwhile. It blocks for a second at most,
     * and appends that the old producer has not stored by then fail.
     */
    public void forget(String kafkaTopic) {
        forget(kafkaTopic, Duration.ofSeconds(1));
    }

    /** Like {@link #forget}, but it blocks for as long as the old producer's appends have left. Not for use under a lock. */
    public void forgetWhenIdle(String kafkaTopic) {
        forget(kafkaTopic, timeout);
    }

    private void forget(String kafkaTopic, Duration grace) {
        ApiException reason = notServed(kafkaTopic);
        unrouted.of(kafkaTopic).forEach(append -> append.fail(reason));
        partitions.forEach((id, writer) -> {
            if (id.topic().equals(kafkaTopic)) {
                writer.failWaiting(reason);
            }
        });
        producers.forget(kafkaTopic, grace);
    }

    /** Waits a little for what Kafka has yet to confirm. */
    @Override
    public void close() {
        closed = true;
        producers.close(Duration.ofSeconds(3));
        partitions.values().forEach(writer -> writer.failWaiting(ApiException.stopping()));
        timer.shutdown();
    }

    /** Returns false if it has to be tried again. */
    private boolean route(Append append) {
        try {
            if (closed) {
                append.fail(ApiException.stopping());
            } else if (append.mayGoOn()) {
                int count = producers.partitions(append.kafkaTopic);
                if (count > 0) {
                    enqueue(append, count);
                    return true;
                }
                if (append.isOverdue(System.nanoTime())) {
                    append.fail(notServed(append.kafkaTopic));
                }
            }
        } catch (RuntimeException | Error e) {
            append.fail(e);
        }
        return append.result.isDone();
    }

    private void enqueue(Append append, int count) {
        byte[] key = append.key();
        int spread = key == null ? nextPartition.getAndIncrement() : Utils.murmur2(key);
        TopicPartition id = new TopicPartition(append.kafkaTopic, Utils.toPositive(spread) % count);
        while (true) {
            PartitionWriter writer =
                    partitions.computeIfAbsent(id, same -> new PartitionWriter(id, producers, this::soon));
            if (writer.add(append)) {
                return;
            }
            partitions.remove(id, writer);
        }
    }

    private void routeSoon(String kafkaTopic) {
        soon(() -> {
            if (!unrouted.serve(kafkaTopic, this::route)) {
                routeSoon(kafkaTopic);
            }
        });
    }

    private void expire() {
        producers.ensureOpen();
        long now = System.nanoTime();
        partitions.values().removeIf(writer -> writer.expire(now));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The task logs its own failures.
    private void soon(Runnable task) {
        timer.schedule(Tasks.guarded(task), 2, TimeUnit.MILLISECONDS);
    }

    private static ApiException notServed(String kafkaTopic) {
        return ApiException.unavailable("Kafka does not serve the topic " + kafkaTopic + ".");
    }
}
