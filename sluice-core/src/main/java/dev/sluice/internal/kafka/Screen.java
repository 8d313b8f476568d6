package dev.sluice.internal.kafka;

import dev.sluice.Ordering;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.Fetched;
import dev.sluice.spi.ExpiringFilter;
import java.util.List;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Applies the user's filter and ordering to fetched records. If either throws, that is the one message's failure. */
final class Screen {
    private final @Nullable Predicate<ConsumerRecord<byte[], byte[]>> filter;
    private final Ordering ordering;

    Screen(Settings settings) {
        filter = settings.filter;
        ordering = settings.ordering;
    }

    void fill(Fetched stretch, List<ConsumerRecord<byte[], byte[]>> records) {
        for (ConsumerRecord<byte[], byte[]> record : records) {
            if (stretch.isCutOff(record)) {
                continue;
            }
            boolean unruly = false;
            try {
                if (filter != null && !filter.test(record)) {
                    if (filter instanceof ExpiringFilter expiring && expiring.hasExpired(record)) {
                        stretch.expire(record.offset());
                    } else {
                        stretch.countFiltered();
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
    }
}
