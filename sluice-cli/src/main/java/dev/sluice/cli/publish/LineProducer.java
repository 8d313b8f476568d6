package dev.sluice.cli.publish;

import com.google.common.base.Utf8;
import dev.sluice.cli.terminal.BackgroundTasks;
import dev.sluice.cli.terminal.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/**
 * Sends numbered lines to a topic in order, and tracks which of them Kafka confirmed. Thread-safe.
 *
 * <p>When a Kafka producer gives up one batch, it still sends those behind it, which would store a key's later lines
 * without its earlier ones. So this producer never gives up by itself, sends a partition's batches one at a time, and
 * is closed at the first failure.
 */
public final class LineProducer implements AutoCloseable {
    // The most bytes that a batch of one record holds besides the key and the value.
    private static final int RECORD_OVERHEAD = 100;
    // The most bytes that a header's two lengths take.
    private static final int HEADER_OVERHEAD = 10;
    static final int MAX_REQUEST = 11 << 20;
    private static final int BATCH_MEMORY = 16 << 20;
    private static final String DELIVERY_TIMEOUT = "delivery.timeout.ms";

    private final KafkaProducer<byte[], byte[]> producer;
    private final String topic;
    private final int maxMessage;
    private final AtomicLong confirmed = new AtomicLong();
    private final NavigableSet<Long> unconfirmed = new TreeSet<>();
    private final CompletableFuture<Exception> failure = new CompletableFuture<>();
    private final AtomicLong sent = new AtomicLong();
    private final AtomicBoolean aborted = new AtomicBoolean();
    private long lastLine;
    private boolean closed;
    private volatile boolean ended;

    public LineProducer(Map<String, Object> userSettings, String topic, int partitions, int topicLimit) {
        Map<String, Object> settings = new HashMap<>(userSettings);
        settings.putIfAbsent("max.request.size", MAX_REQUEST);
        int limit = Math.min(topicLimit, Integer.parseInt(String.valueOf(settings.get("max.request.size"))));
        int batch = Math.max(16 << 10, Math.min(1 << 20, BATCH_MEMORY / partitions));
        settings.putIfAbsent("batch.size", Math.min(batch, limit));
        settings.putIfAbsent("max.block.ms", 30_000);
        settings.putIfAbsent("request.timeout.ms", 15_000);
        int timeoutMillis = (Integer) ConfigDef.parseType(
                DELIVERY_TIMEOUT, settings.getOrDefault(DELIVERY_TIMEOUT, 30_000), ConfigDef.Type.INT);
        // The order of lines and the count of confirmed ones depend on these settings, so they override the user's
        // file.
        settings.put("acks", "all");
        settings.putIfAbsent("enable.idempotence", true);
        settings.put("max.in.flight.requests.per.connection", 1);
        settings.put("retries", Integer.MAX_VALUE);
        settings.put(DELIVERY_TIMEOUT, Integer.MAX_VALUE);
        this.producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        this.topic = topic;
        this.maxMessage = limit - RECORD_OVERHEAD;
        var unused = BackgroundTasks.call("sluice-timeout", () -> enforce(timeoutMillis));
    }

    /** The most bytes that a key, its value and its headers may have together. */
    int maxMessage() {
        return maxMessage;
    }

    /** Returns false, and sends nothing, once a line has failed or this is closed. */
    public synchronized boolean send(long line, byte @Nullable [] key, byte @Nullable [] value, List<Header> headers)
            throws InvalidLineException {
        if (closed || failure.isDone()) {
            return false;
        }
        long size = length(key) + length(value);
        for (Header header : headers) {
            size += HEADER_OVERHEAD + Utf8.encodedLength(header.key()) + length(header.value());
        }
        if (size > maxMessage) {
            throw new InvalidLineException("is, with its key" + (headers.isEmpty() ? "" : " and headers")
                    + ", longer than the topic's limit of " + Progress.count(maxMessage, "byte"));
        }
        try {
            var unused = producer.send(
                    new ProducerRecord<>(topic, null, key, value, headers), (metadata, e) -> settle(line, e));
        } catch (IllegalStateException | KafkaException e) {
            if (failure.isDone()) {
                return false;
            }
            throw e;
        }
        sent.incrementAndGet();
        lastLine = line;
        return true;
    }

    private static long length(byte @Nullable [] bytes) {
        return bytes == null ? 0 : bytes.length;
    }

    private void settle(long line, @Nullable Exception e) {
        if (e == null) {
            confirmed.incrementAndGet();
            return;
        }
        synchronized (unconfirmed) {
            unconfirmed.add(line);
        }
        // The producer refused this line inside send(), so no later line has been sent.
        if (Thread.holdsLock(this)) {
            failure.complete(e);
        } else {
            abort(e);
        }
    }

    private void abort(Exception cause) {
        if (aborted.compareAndSet(false, true)) {
            failure.complete(cause);
            producer.close(Duration.ZERO);
        }
    }

    /** Aborts once a line has gone unconfirmed for this long. Returns whether it did. */
    private boolean enforce(int timeoutMillis) throws InterruptedException, ExecutionException {
        while (!aborted.get() && !ended) {
            Thread.sleep(500);
            try {
                if (pending() > 0) {
                    flush().get(timeoutMillis, TimeUnit.MILLISECONDS);
                }
            } catch (TimeoutException e) {
                abort(new KafkaException("No confirmation came within " + timeoutMillis + " ms"));
                return true;
            }
        }
        return false;
    }

    private CompletableFuture<Object> flush() {
        return BackgroundTasks.call("sluice-flush", Executors.callable(producer::flush));
    }

    long confirmed() {
        return confirmed.get();
    }

    /** Lines that were handed to Kafka and are not confirmed. */
    long pending() {
        return Math.max(0, sent.get() - confirmed.get());
    }

    /** The number of the last line that was handed to Kafka. */
    synchronized long lastLine() {
        return lastLine;
    }

    /** Completes with the first failure to send. */
    public CompletableFuture<Exception> failure() {
        return failure;
    }

    /** The lines that failed, such as "3, 7-9". */
    String unconfirmedLines() {
        List<String> runs = new ArrayList<>();
        synchronized (unconfirmed) {
            long first = 0;
            for (long line : unconfirmed) {
                if (!unconfirmed.contains(line - 1)) {
                    first = line;
                }
                if (!unconfirmed.contains(line + 1)) {
                    runs.add(first == line ? String.valueOf(line) : first + "-" + line);
                }
            }
        }
        return String.join(", ", runs);
    }

    /** Waits until every line is confirmed or has failed. After a failure the others get only a moment more. */
    @Override
    public synchronized void close() {
        closed = true;
        BackgroundTasks.awaitAny(flush(), failure);
        producer.close(Duration.ofSeconds(3));
        ended = true;
    }
}
