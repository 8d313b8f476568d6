package dev.sluice.server.kafka;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The producer that all Kafka topics share, and those before it that are still closing. Thread-safe.
 *
 * <p>Closing a producer is the only way to take records back from it, or to make it forget a Kafka topic. So one is retired whenever
 * that is needed. It closes on a thread of its own while its successor takes the new records.
 */
final class Producers {
    private static final Logger LOG = LoggerFactory.getLogger(Producers.class);

    private final Supplier<Producer<byte[], byte[]>> factory;
    private final Executor background;
    private final Duration timeout;
    private final Set<Handle> open = ConcurrentHashMap.newKeySet();

    /** Read to send, and written to change {@link #current}, so that no producer is closed in the middle of a send. */
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    private volatile @Nullable Handle current;
    private volatile boolean closed;
    private boolean openingFails;

    /** One producer. */
    static final class Handle {
        final Producer<byte[], byte[]> producer;
        private final Set<String> knownTopics = ConcurrentHashMap.newKeySet();
        private final CountDownLatch ended = new CountDownLatch(1);

        private Handle(Producer<byte[], byte[]> producer) {
            this.producer = producer;
        }

        /** How many partitions the Kafka topic has, or 0 until the producer has its metadata. */
        int partitions(String kafkaTopic) {
            knownTopics.add(kafkaTopic);
            try {
                return producer.partitionsFor(kafkaTopic).size();
            } catch (TimeoutException noMetadataYet) {
                return 0;
            }
        }

        boolean hasEnded() {
            return ended.getCount() == 0;
        }
    }

    /** @param timeout how long a retired producer may go on with the records that it holds */
    Producers(Supplier<Producer<byte[], byte[]>> factory, Executor background, Duration timeout) {
        this.factory = factory;
        this.background = background;
        this.timeout = timeout;
        install(new Handle(factory.get()));
    }

    /** Returns what the work returns, or false if there is no producer just now. The work must not retire one. */
    boolean use(Predicate<Handle> work) {
        lock.readLock().lock();
        try {
            Handle handle = current;
            return handle != null && work.test(handle);
        } finally {
            lock.readLock().unlock();
        }
    }

    /** How many partitions the Kafka topic has, or 0 if that is not known yet. */
    int partitions(String kafkaTopic) {
        lock.readLock().lock();
        try {
            Handle handle = current;
            return handle == null ? 0 : handle.partitions(kafkaTopic);
        } finally {
            lock.readLock().unlock();
        }
    }

    /** Opens a producer if there is none. For the background thread, since it may block on a look-up of Kafka's address. */
    void ensureOpen() {
        if (current != null || closed) {
            return;
        }
        try {
            install(new Handle(factory.get()));
            openingFails = false;
        } catch (KafkaException e) {
            if (!openingFails) {
                LOG.warn("Cannot open a Kafka producer, so publishes get UNAVAILABLE until that works", e);
            }
            openingFails = true;
        }
    }

    /** Gives the producer no more records, and begins to close it. */
    void retire(Handle handle) {
        lock.writeLock().lock();
        try {
            if (current != handle) {
                return;
            }
            current = null;
        } finally {
            lock.writeLock().unlock();
        }
        closeInBackground(handle);
        background.execute(this::ensureOpen);
    }

    /** Fails all that the producer holds. Called from one of its callbacks, this lets it send nothing more. */
    void abort(Handle handle) {
        retire(handle);
        handle.producer.close(Duration.ZERO);
    }

    /** Returns once no producer knows the Kafka topic. What they have not stored by the end of the grace fails. */
    void forget(String kafkaTopic, Duration grace) {
        end(handle -> handle.knownTopics.contains(kafkaTopic), grace);
    }

    void close(Duration grace) {
        closed = true;
        end(any -> true, grace);
    }

    private void end(Predicate<Handle> which, Duration grace) {
        long deadline = System.nanoTime() + grace.toNanos();
        List<Handle> chosen = open.stream().filter(which).toList();
        chosen.forEach(this::retire);
        for (Handle handle : chosen) {
            if (!Uninterruptibles.awaitUninterruptibly(
                    handle.ended, deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                abort(handle);
            }
        }
    }

    private void install(Handle handle) {
        open.add(handle);
        current = handle;
        if (closed) {
            retire(handle);
        }
    }

    private void closeInBackground(Handle handle) {
        Thread closer = new Thread(
                () -> {
                    try {
                        handle.producer.close(timeout);
                    } finally {
                        open.remove(handle);
                        handle.ended.countDown();
                    }
                },
                "sluice-writer-closing");
        closer.setDaemon(true);
        closer.start();
    }
}
