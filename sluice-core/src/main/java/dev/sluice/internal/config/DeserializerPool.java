package dev.sluice.internal.config;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.sluice.SluiceException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * Lends each deserializer to one thread at a time, because Kafka never asked them to be thread-safe. A call that hangs must
 * not keep the others waiting, so the pool then grows, or interrupts that call if it cannot grow.
 */
public final class DeserializerPool implements AutoCloseable {
    /** Hears how a thread fares that does not get a deserializer at once. */
    public interface Waiter {
        void waiting(boolean waits);

        /** The only deserializer is in a call that has been interrupted and still runs. */
        void blocked();
    }

    private static final long LOOK_MILLIS = 100;

    /** One more deserializer is allowed whenever threads wait and no call has ended for this long. */
    private static final long STALL = TimeUnit.MILLISECONDS.toNanos(500);

    private final Supplier<? extends Deserializer<?>> supplier;
    private final Class<?> type;
    private final Semaphore permits;
    private final Queue<Deserializer<?>> free = new ConcurrentLinkedQueue<>();
    private final AtomicInteger users = new AtomicInteger();

    /** Set if it is one of Kafka's own for plain types, which keep no state and ignore headers. */
    private final @Nullable Deserializer<?> stock;

    /** Set if there is only one deserializer, and no way to make another. */
    private final @Nullable CallWatchdog onlyCall;

    private volatile boolean anyEnded;

    @GuardedBy("this")
    private long lookedAt = System.nanoTime();

    DeserializerPool(Deserializer<?> only) {
        this(() -> only, 1, Object.class, new CallWatchdog());
    }

    DeserializerPool(Supplier<? extends Deserializer<?>> supplier, Class<?> type) {
        this(supplier, Runtime.getRuntime().availableProcessors(), type, null);
    }

    private DeserializerPool(
            Supplier<? extends Deserializer<?>> supplier, int size, Class<?> type, @Nullable CallWatchdog onlyCall) {
        this.supplier = supplier;
        this.type = type;
        this.onlyCall = onlyCall;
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

    /** As in a {@code KafkaConsumer}, a null never reaches the deserializer. The headers may be null unless {@link #needsHeaders}. */
    public @Nullable Object decode(String topic, @Nullable Headers headers, byte @Nullable [] data, Waiter waiter)
            throws InterruptedException {
        if (data == null) {
            return null;
        }
        if (stock != null) {
            // A cast reads the object's header, which is a cache miss for a key that nobody looks at.
            Object value = stock.deserialize(topic, data);
            return type == Object.class ? value : type.cast(value);
        }
        if (!permits.tryAcquire()) {
            await(waiter);
        }
        Deserializer<?> borrowed = free.poll();
        try {
            borrowed = borrowed == null ? supplier.get() : borrowed;
            return type.cast(call(borrowed, topic, Objects.requireNonNull(headers), data));
        } finally {
            if (borrowed != null) {
                free.add(borrowed);
            }
            if (!anyEnded) {
                anyEnded = true;
            }
            permits.release();
        }
    }

    private @Nullable Object call(Deserializer<?> deserializer, String topic, Headers headers, byte[] data) {
        if (onlyCall == null) {
            return deserializer.deserialize(topic, headers, ByteBuffer.wrap(data));
        }
        Object value;
        onlyCall.begin();
        try {
            value = deserializer.deserialize(topic, headers, ByteBuffer.wrap(data));
        } catch (Throwable e) {
            failIfInterrupted(onlyCall);
            throw e;
        }
        failIfInterrupted(onlyCall);
        return value;
    }

    /** Whatever an interrupted call returns may be a stand-in for its answer. */
    private static void failIfInterrupted(CallWatchdog call) {
        if (call.end()) {
            throw new SluiceException("The deserializer was interrupted after keeping other messages waiting for "
                    + CallWatchdog.LIMIT_SECONDS + " s. With parallelDeserializers, a call may take longer.");
        }
    }

    private void await(Waiter waiter) throws InterruptedException {
        waiter.waiting(true);
        try {
            while (!permits.tryAcquire(LOOK_MILLIS, TimeUnit.MILLISECONDS)) {
                if (onlyCall == null) {
                    growIfStalled();
                } else if (!onlyCall.interruptIfOverdue() && onlyCall.isStuck()) {
                    waiter.blocked();
                }
            }
        } finally {
            waiter.waiting(false);
        }
    }

    private synchronized void growIfStalled() {
        long now = System.nanoTime();
        if (now - lookedAt >= STALL) {
            if (!anyEnded) {
                permits.release();
            }
            anyEnded = false;
            lookedAt = now;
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
