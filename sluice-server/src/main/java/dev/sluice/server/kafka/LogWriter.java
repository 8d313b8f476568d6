package dev.sluice.server.kafka;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Lines;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** Appends to logs through one producer. Thread-safe. An append never blocks, and it refuses work rather than queue without bound. */
public final class LogWriter implements AutoCloseable {
    private static final long MAX_UNCONFIRMED_BYTES = 48 << 20;
    private static final int RECORD_OVERHEAD_BYTES = 128;
    private static final Executor SOON = CompletableFuture.delayedExecutor(2, TimeUnit.MILLISECONDS, Runnable::run);

    private final KafkaSettings settings;

    /** Appends that wait for metadata or for a new producer, which later ones to the same log must not pass. */
    private final Lines<Append> waiting = new Lines<>();

    /** The logs that the producer has heard of. */
    private final Set<String> known = ConcurrentHashMap.newKeySet();

    /** Read to use the producer, and written to replace or close it. */
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    private final AtomicLong unconfirmedBytes = new AtomicLong();
    private final AtomicInteger nextPartition = new AtomicInteger();
    private Producer<byte[], byte[]> producer;
    private boolean closed;

    /** The value and headers of one record. */
    @SuppressWarnings("ArrayRecordComponent") // Only passed on, and a copy would double the cost of a publish.
    public record Payload(byte @Nullable [] value, List<Header> headers) {}

    /** Where the records of one append are. */
    @SuppressWarnings("ArrayRecordComponent") // Only passed on.
    public record Written(int partition, long[] offsets) {}

    public LogWriter(KafkaSettings settings) {
        this.settings = settings;
        this.producer = newProducer(settings);
    }

    private static Producer<byte[], byte[]> newProducer(KafkaSettings settings) {
        return settings.newProducer(
                // The producer asks for a deleted log again and again, until it has been idle this long.
                Map.of(
                        "batch.size",
                        128 << 10,
                        "buffer.memory",
                        2 * MAX_UNCONFIRMED_BYTES,
                        "metadata.max.idle.ms",
                        5000),
                Map.of("max.block.ms", 0));
    }

    /**
     * Appends the records, in order, to the partition that Kafka's own producer picks for the key. The future completes
     * when Kafka has confirmed all of them.
     *
     * @param bytes about how large they are together
     */
    public CompletableFuture<Written> append(String log, byte @Nullable [] key, List<Payload> payloads, long bytes) {
        long charge = bytes + (long) RECORD_OVERHEAD_BYTES * payloads.size();
        Append append = new Append(log, key, payloads);
        CompletableFuture<Written> result =
                append.result.whenComplete((written, failure) -> unconfirmedBytes.addAndGet(-charge));
        if (unconfirmedBytes.addAndGet(charge) > MAX_UNCONFIRMED_BYTES) {
            append.result.completeExceptionally(
                    ApiException.unavailable("Messages arrive faster than Kafka confirms them. Try again."));
        } else if (!(waiting.of(log).isEmpty() && append.attempt()) && waiting.join(log, append)) {
            serveSoon(log);
        }
        return result;
    }

    /**
     * Call it before deleting a log. A producer goes on asking for a log that it has heard of, which makes the log anew on a
     * cluster that creates topics on demand, so it is replaced. Blocks.
     */
    public void forget(String log) {
        lock.writeLock().lock();
        try {
            waiting.of(log).forEach(Append::giveUp);
            if (!closed && known.contains(log)) {
                Producer<byte[], byte[]> old = producer;
                producer = newProducer(settings);
                known.clear();
                // What it still holds is stored before its successor sends anything, so that keys keep their order.
                old.close(KafkaSettings.PATIENCE);
            }
        } finally {
            lock.writeLock().unlock();
        }
    }

    /** Waits a little for what Kafka has yet to confirm. */
    @Override
    public void close() {
        lock.writeLock().lock();
        try {
            closed = true;
            producer.close(Duration.ofSeconds(3));
        } finally {
            lock.writeLock().unlock();
        }
    }

    private void serveSoon(String log) {
        SOON.execute(() -> {
            if (!waiting.serve(log, Append::attempt)) {
                serveSoon(log);
            }
        });
    }

    /** One callback serves all the records, because those of one partition are confirmed in order and on one thread. */
    private final class Append implements Callback {
        private final CompletableFuture<Written> result = new CompletableFuture<>();
        private final long deadline = System.nanoTime() + KafkaSettings.PATIENCE.toNanos();
        private final String log;
        private final byte @Nullable [] key;
        private final long[] offsets;
        private List<Payload> payloads;
        private int confirmed;

        Append(String log, byte @Nullable [] key, List<Payload> payloads) {
            this.log = log;
            this.key = key;
            this.payloads = payloads;
            this.offsets = new long[payloads.size()];
        }

        /** Returns false if it has to be tried again. */
        boolean attempt() {
            if (trySend()) {
                return true;
            }
            if (System.nanoTime() - deadline >= 0) {
                giveUp();
            }
            return result.isDone();
        }

        void giveUp() {
            result.completeExceptionally(ApiException.unavailable("Kafka does not serve the topic " + log + "."));
        }

        private boolean trySend() {
            if (!lock.readLock().tryLock()) {
                return false;
            }
            try {
                if (closed) {
                    result.completeExceptionally(ApiException.stopping());
                } else if (!result.isDone()) {
                    known.add(log);
                    send(producer.partitionsFor(log).size());
                }
            } catch (TimeoutException noMetadataYet) {
                return false;
            } catch (RuntimeException e) {
                result.completeExceptionally(e);
            } finally {
                lock.readLock().unlock();
            }
            return true;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The callback hears of each record.
        private void send(int partitions) {
            int spread = key == null ? nextPartition.getAndIncrement() : Utils.murmur2(key);
            Integer partition = Utils.toPositive(spread) % partitions;
            List<Payload> unsent = payloads;
            // The producer keeps its own copy, and this object until Kafka answers.
            payloads = List.of();
            for (int i = 0; i < unsent.size() && !result.isDone(); i++) {
                Payload payload = unsent.get(i);
                producer.send(new ProducerRecord<>(log, partition, key, payload.value(), payload.headers()), this);
            }
        }

        @Override
        public void onCompletion(RecordMetadata metadata, @Nullable Exception failure) {
            if (failure != null) {
                result.completeExceptionally(failure);
                return;
            }
            offsets[confirmed++] = metadata.offset();
            if (confirmed == offsets.length) {
                result.complete(new Written(metadata.partition(), offsets));
            }
        }
    }
}
