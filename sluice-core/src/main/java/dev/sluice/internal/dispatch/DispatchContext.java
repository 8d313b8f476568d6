package dev.sluice.internal.dispatch;

import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.DeserializerPool;
import dev.sluice.internal.config.DeserializerPool.Waiter;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.Throwables;
import org.apache.kafka.common.header.Headers;

/** Holds what every way of taking messages needs: the lock, the settings and the deserializers. */
public final class DispatchContext implements AutoCloseable {
    final EngineLock lock;
    final Settings settings;

    /** Either deserializer is other than Kafka's own for a plain type, and so may block or read headers. */
    final boolean hasCustomDeserializer;

    private final DeserializerPool keys;
    private final DeserializerPool values;

    public DispatchContext(EngineLock lock, Settings settings, ClientConfig config) {
        this.lock = lock;
        this.settings = settings;
        keys = settings.keys.open(config.deserializers());
        try {
            values = settings.values.open(config.deserializers());
        } catch (RuntimeException e) {
            keys.close();
            throw e;
        }
        hasCustomDeserializer = keys.needsHeaders() || values.needsHeaders();
    }

    /** Fills in the key and the value. Returns false if the filter, on a second try, does not want the message. */
    @SuppressWarnings("unchecked") // The subscription's type arguments came with its deserializers.
    <K, V> boolean decode(LeasedMessage<K, V> message) throws InterruptedException {
        LaneEntry entry = message.entry;
        if (entry.classificationFailed) {
            if (settings.filter != null && !settings.filter.test(entry.record)) {
                return false;
            }
            byte[] unused = settings.ordering.keyOf(entry.record);
        }
        // Some deserializers remove the headers that they read, so they get the message's copy.
        Headers headers = hasCustomDeserializer ? message.headers() : null;
        String topic = entry.partition().id.topic();
        Waiter waiter = new DeserializerWait(entry);
        message.setContent((K) keys.decode(topic, headers, entry.key, waiter), (V)
                values.decode(topic, headers, entry.value, waiter));
        return true;
    }

    private final class DeserializerWait implements Waiter {
        private final LaneEntry entry;

        DeserializerWait(LaneEntry entry) {
            this.entry = entry;
        }

        @Override
        public void waiting(boolean waits) {
            entry.setWaitsForOther(waits);
        }

        @Override
        public void blocked() {
            lock.problems.raiseBriefly(
                    "decoding",
                    "the only deserializer is stuck in a call that ignores its interrupt, and every message waits for it;"
                            + " with parallelDeserializers, others would go on");
        }
    }

    /** Returns the text for a failed attempt. Call it without the lock, since it may log. */
    String describe(LeasedMessage<?, ?> message, Throwable failure) {
        if (lock.problems.isFailureWorthLogging()) {
            lock.problems.warn(
                    message + " failed; further failures in the next seconds show only in status()", failure);
        }
        return Throwables.describe(failure);
    }

    @Override
    public void close() {
        try (keys) {
            values.close();
        }
    }
}
