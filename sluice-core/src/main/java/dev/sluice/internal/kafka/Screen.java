package dev.sluice.internal.kafka;

import dev.sluice.Ordering;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.config.WatchedCall;
import dev.sluice.internal.engine.Fetched;
import dev.sluice.internal.hub.Hub;
import dev.sluice.internal.hub.Problems;
import dev.sluice.spi.ExpiringFilter;
import java.util.List;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Applies the user's filter and ordering to fetched records. If either throws, or the filter hangs, that is the one
 * message's trouble: they are asked again when its turn comes. An ordering that hangs is only reported, because no record
 * can pass one whose key is not known.
 */
final class Screen {
    private final @Nullable Predicate<ConsumerRecord<byte[], byte[]>> filter;
    private final Ordering ordering;
    private final Problems problems;
    private final WatchedCall screening = new WatchedCall();
    private final WatchedCall filtering = new WatchedCall();

    Screen(Settings settings, Hub hub) {
        filter = settings.filter;
        ordering = settings.ordering;
        problems = hub.problems;
        hub.watchdogs.add(this::watch);
    }

    private void watch() {
        if (filtering.interruptIfOverdue()) {
            problems.warn("the filter was interrupted after " + WatchedCall.LIMIT_SECONDS
                    + " s on one record, and is asked again when that record's turn comes");
        }
        if (screening.isStuck()) {
            problems.flash("screening", "reading waits for a call of the filter or the ordering function that hangs");
        }
    }

    void fill(Fetched stretch, List<ConsumerRecord<byte[], byte[]>> records) {
        for (ConsumerRecord<byte[], byte[]> record : records) {
            screening.begin();
            if (stretch.isCutOff(record)) {
                continue;
            }
            boolean unruly = false;
            try {
                if (filter != null && !passes(filter, record)) {
                    if (filter instanceof ExpiringFilter expiring && expiring.hasExpired(record)) {
                        stretch.expire(record.offset());
                    } else {
                        stretch.countFiltered(record.offset());
                    }
                    continue;
                }
            } catch (Throwable e) {
                unruly = true;
            }
            byte[] key;
            try {
                key = ordering.keyOf(record);
            } catch (Throwable e) {
                key = record.key();
                unruly = true;
            }
            stretch.add(record, key, unruly);
        }
        screening.end();
    }

    private boolean passes(Predicate<ConsumerRecord<byte[], byte[]>> test, ConsumerRecord<byte[], byte[]> record)
            throws InterruptedException {
        boolean passes;
        boolean interrupted;
        filtering.begin();
        try {
            passes = test.test(record);
        } finally {
            interrupted = filtering.end();
        }
        // A filter may swallow the interrupt and say no, which would lose the message.
        if (interrupted) {
            throw new InterruptedException();
        }
        return passes;
    }
}
