package dev.sluice.internal.kafka;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.spi.KafkaClients;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * Writes dead letters and spills. It opens its producer on first use, since most subscribers never need it.
 * Thread-safe.
 */
public final class SharedProducer {
    private final Consumer<String> onOpen;
    private final ClientConfig config;

    @GuardedBy("this")
    private @Nullable Producer<byte[], byte[]> producer;

    @GuardedBy("this")
    private boolean closed;

    /** The action is given each new producer's client id, on the thread that opened it. */
    SharedProducer(ClientConfig config, Consumer<String> onOpen) {
        this.onOpen = onOpen;
        this.config = config;
    }

    synchronized Producer<byte[], byte[]> producer() {
        if (closed) {
            throw new KafkaException("the subscriber is closed");
        }
        if (producer == null) {
            producer = open(config.producer());
        }
        return producer;
    }

    /** Every producer of a subscription is opened here, so that the death of any one's network thread is noticed. */
    Producer<byte[], byte[]> open(Map<String, Object> properties) {
        Producer<byte[], byte[]> opened = KafkaClients.open(() -> new KafkaProducer<>(properties));
        onOpen.accept(String.valueOf(properties.get("client.id")));
        return opened;
    }

    /** It may block for a few seconds on a topic that it cannot find. Every failure goes to the future. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback has the outcome.
    public CompletableFuture<RecordMetadata> send(ProducerRecord<byte[], byte[]> record) {
        CompletableFuture<RecordMetadata> sent = new CompletableFuture<>();
        try {
            producer().send(record, (metadata, failure) -> {
                if (failure == null) {
                    sent.complete(metadata);
                } else {
                    sent.completeExceptionally(failure);
                }
            });
        } catch (RuntimeException e) {
            // A producer that throws here has met an error that it never recovers from.
            discard(Duration.ZERO);
            sent.completeExceptionally(e);
        }
        return sent;
    }

    void close(Duration timeout) {
        synchronized (this) {
            closed = true;
        }
        discard(timeout);
    }

    private void discard(Duration timeout) {
        Producer<byte[], byte[]> old;
        synchronized (this) {
            old = producer;
            producer = null;
        }
        close(old, timeout);
    }

    /** Clears the interrupt while closing, because an interrupted close leaves the metrics registered. */
    static void close(@Nullable Producer<?, ?> producer, Duration timeout) {
        boolean interrupted = Thread.interrupted();
        try {
            if (producer != null) {
                producer.close(timeout);
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
