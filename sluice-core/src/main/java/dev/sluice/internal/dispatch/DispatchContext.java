package dev.sluice.internal.dispatch;

import dev.sluice.RetryLater;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.DeserializerPool;
import dev.sluice.internal.config.DeserializerPool.Waiter;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Headers;

/** Holds what every way of taking messages needs: the lock, the settings and the deserializers. */
public final class DispatchContext implements AutoCloseable {
    final EngineLock lock;
    final Settings settings;

    /** Either deserializer is other than Kafka's own for a plain type, and so may block or read headers. */
    final boolean hasCustomDeserializer;

    /** The engine has found an outage, so work that was leased before should not go on calling the dependency. */
    volatile boolean inOutage;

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
            long early = settings.dueMillis(entry.record) - lock.ticker.wallMillis();
            if (early > 0) {
                throw new RetryLater(Duration.ofMillis(early));
            }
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

    /** Decides what an exception means for its message, and reports it. Call it without the lock. */
    FailureAction failed(LeasedMessage<?, ?> message, Throwable cause) {
        FailureAction action = FailureAction.of(cause, settings.deadLetterOn);
        report(message, cause, action);
        return action;
    }

    /** Logs a failure and tells the application. A deferral is none. Call it without the lock. */
    void report(LeasedMessage<?, ?> message, Throwable cause, FailureAction action) {
        String error = action instanceof FailureAction.Failed failed
                ? failed.error()
                : action instanceof FailureAction.Rejected rejected ? rejected.error() : null;
        if (error == null) {
            return;
        }
        // The log keeps the line for a while, which must not keep the message in memory.
        TopicPartition partition = message.entry.partition().id;
        long offset = message.offset();
        int attempt = message.attempt();
        List<Throwable> chain = Throwables.chain(cause);
        lock.problems.failures.add(
                chain.get(chain.size() - 1).getClass().getName(),
                error,
                () -> partition + "@" + offset + " failed in attempt " + attempt + ": " + error,
                cause);
        try {
            settings.onFailure.accept(message, cause);
        } catch (Throwable e) {
            lock.problems.failures.add("onFailure", Throwables.describe(e), () -> "onFailure threw", e);
        }
    }

    /** Returns whether an outage has begun since the last call. Call it in each step. */
    boolean noticeOutage(Engine engine) {
        boolean changed = inOutage != engine.isInOutage();
        if (changed) {
            inOutage = engine.isInOutage();
        }
        return changed && inOutage;
    }

    @Override
    public void close() {
        try (keys) {
            values.close();
        }
    }
}
