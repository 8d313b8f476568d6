package dev.sluice.internal.dispatch;

import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.DeserializerPool;
import dev.sluice.internal.config.DeserializerPool.Waiter;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Leases;
import dev.sluice.internal.hub.Hub;
import dev.sluice.internal.hub.Problems;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Headers;

/** What every way of taking messages needs: the engine's leases, decoding, and a record of failures. */
public final class Desk implements AutoCloseable {
    final Hub hub;
    final Leases leases;
    final Settings settings;
    private final DeserializerPool keys;
    private final DeserializerPool values;

    public Desk(Hub hub, Settings settings, ClientConfig config) {
        this.hub = hub;
        this.settings = settings;
        leases = hub.engine.leases;
        keys = settings.keys.open(config.deserializers());
        try {
            values = settings.values.open(config.deserializers());
        } catch (RuntimeException e) {
            keys.close();
            throw e;
        }
    }

    /** Whether either deserializer is other than Kafka's own for a plain type. */
    boolean runsForeignCode() {
        return keys.needsHeaders() || values.needsHeaders();
    }

    /** Fills in the key and value. Returns false if the filter, on a second try, does not want the message. */
    @SuppressWarnings("unchecked") // The subscription's type arguments came with its deserializers.
    <K, V> boolean decode(Received<K, V> message) throws InterruptedException {
        ConsumerRecord<byte[], byte[]> record = message.record();
        if (message.entry.unruly) {
            if (settings.filter != null && !settings.filter.test(record)) {
                return false;
            }
            byte[] unused = settings.ordering.keyOf(record);
        }
        // Some deserializers remove the headers that they read, so they get the message's copy.
        Headers headers = runsForeignCode() ? message.headers() : record.headers();
        Waiter waiter = new DeserializerWait(message.entry);
        message.key = (K) keys.decode(record.topic(), headers, record.key(), waiter);
        message.value = (V) values.decode(record.topic(), headers, record.value(), waiter);
        return true;
    }

    private final class DeserializerWait implements Waiter {
        private final Entry entry;

        DeserializerWait(Entry entry) {
            this.entry = entry;
        }

        @Override
        public void waiting(boolean waits) {
            entry.waitsForOther(waits);
        }

        @Override
        public void blocked() {
            hub.problems.flash(
                    "decoding",
                    "the only deserializer is stuck in a call that ignores its interrupt, and every message waits for it;"
                            + " with parallelDeserializers, others would go on");
        }
    }

    /** The text for a failed attempt. Call it without the lock, since it may log. */
    String describe(Received<?, ?> message, Throwable failure) {
        if (hub.problems.isFailureWorthLogging()) {
            hub.problems.warn(message + " failed; further failures in the next seconds show only in status()", failure);
        }
        return Problems.describe(failure);
    }

    @Override
    public void close() {
        try (keys) {
            values.close();
        }
    }
}
