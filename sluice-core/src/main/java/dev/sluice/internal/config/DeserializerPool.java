package dev.sluice.internal.config;

import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.jspecify.annotations.Nullable;

/** Lends each deserializer to one thread at a time, because Kafka never asked them to be thread-safe. */
public final class DeserializerPool implements AutoCloseable {
    private final Supplier<? extends Deserializer<?>> supplier;
    private final Class<?> type;
    private final Semaphore permits;
    private final Queue<Deserializer<?>> free = new ConcurrentLinkedQueue<>();
    private final AtomicInteger users = new AtomicInteger();

    /** Set if it is one of Kafka's own for plain types, which keep no state and ignore headers. */
    private final @Nullable Deserializer<?> stock;

    DeserializerPool(Supplier<? extends Deserializer<?>> supplier, int size, Class<?> type) {
        this.supplier = supplier;
        this.type = type;
        permits = new Semaphore(size);
        Deserializer<?> first = supplier.get();
        free.add(first);
        Class<?> kind = first.getClass();
        boolean plain = kind.getPackageName().equals(StringDeserializer.class.getPackageName())
                && !kind.getSimpleName().startsWith("List");
        stock = plain ? first : null;
    }

    DeserializerPool retained() {
        users.incrementAndGet();
        return this;
    }

    public boolean needsHeaders() {
        return stock == null;
    }

    /** As in a {@code KafkaConsumer}, a null never reaches the deserializer. */
    public @Nullable Object decode(String topic, Headers headers, byte @Nullable [] data) throws InterruptedException {
        if (data == null) {
            return null;
        }
        if (stock != null) {
            return type.cast(stock.deserialize(topic, data));
        }
        permits.acquire();
        Deserializer<?> borrowed = free.poll();
        try {
            borrowed = borrowed == null ? supplier.get() : borrowed;
            return type.cast(borrowed.deserialize(topic, headers, ByteBuffer.wrap(data)));
        } finally {
            if (borrowed != null) {
                free.add(borrowed);
            }
            permits.release();
        }
    }

    @Override
    public void close() {
        if (users.decrementAndGet() == 0) {
            Set<Deserializer<?>> distinct = Collections.newSetFromMap(new IdentityHashMap<>());
            distinct.addAll(free);
            distinct.forEach(Deserializer::close);
        }
    }
}
