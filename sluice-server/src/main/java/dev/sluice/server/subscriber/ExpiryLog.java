package dev.sluice.server.subscriber;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the operator of messages that a subscription dropped unacked, for their age. Thread-safe. */
final class ExpiryLog {
    private static final Logger LOG = LoggerFactory.getLogger(ExpiryLog.class);
    private static final long INTERVAL = Duration.ofMinutes(1).toNanos();

    private final String subscription;
    private final AtomicLong unreported = new AtomicLong();
    private volatile long reportedAt = System.nanoTime() - INTERVAL;

    ExpiryLog(String subscription) {
        this.subscription = subscription;
    }

    void add() {
        unreported.incrementAndGet();
    }

    void reportIfDue() {
        if (System.nanoTime() - reportedAt >= INTERVAL) {
            report();
        }
    }

    void report() {
        long count = unreported.getAndSet(0);
        if (count > 0) {
            reportedAt = System.nanoTime();
            LOG.warn("{} dropped {} unacked messages that were older than its retention", subscription, count);
        }
    }
}
