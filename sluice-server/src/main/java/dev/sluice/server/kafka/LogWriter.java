package dev.sluice.server.kafka;

import dev.sluice.server.api.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** Appends to logs through one producer. Thread-safe. It never blocks, and refuses work rather than queue without bound. */
public final class LogWriter implements AutoCloseable {
    private static final long MAX_UNCONFIRMED_BYTES = 48 << 20;
    private static final int RECORD_OVERHEAD_BYTES = 128;
    private static final Executor SOON = CompletableFuture.delayedExecutor(2, TimeUnit.MILLISECONDS, Runnable::run);

    private final Producer<byte[], byte[]> producer;
    private final AtomicLong unconfirmedBytes = new AtomicLong();
    private final AtomicInteger nextPartition = new AtomicInteger();

    /** The value and headers of one record. */
    @SuppressWarnings("ArrayRecordComponent") // Only passed on, and a copy would double the cost of a publish.
    public record Payload(byte @Nullable [] value, List<Header> headers) {}

    /** Where the records of one append are. */
    @SuppressWarnings("ArrayRecordComponent") // Only passed on.
    public record Written(int partition, long[] offsets) {}

    public LogWriter(KafkaSettings settings) {
        producer = settings.newProducer(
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
        } else {
            append.start();
        }
        return result;
    }

    /** Waits a little for what Kafka has yet to confirm. */
    @Override
    public void close() {
        producer.close(Duration.ofSeconds(3));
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

        void start() {
            try {
                send(producer.partitionsFor(log).size());
            } catch (TimeoutException noMetadataYet) {
                if (System.nanoTime() - deadline < 0) {
                    SOON.execute(this::start);
                } else {
                    result.completeExceptionally(
                            ApiException.unavailable("Kafka does not serve the topic " + log + "."));
                }
            } catch (IllegalStateException closed) {
                result.completeExceptionally(ApiException.unavailable("The server is stopping."));
            } catch (RuntimeException e) {
                result.completeExceptionally(e);
            }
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
