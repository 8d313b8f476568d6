package dev.sluice.server.subscriber;

import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.filter.Filter;
import dev.sluice.server.kafka.Messages;
import dev.sluice.spi.ExpiringFilter;
import java.time.Clock;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.TimestampType;

/**
 * Says which records of a log are a subscription's messages: those of its topic, young enough, that pass its filter. It
 * follows the catalogue, so a topic's deletion or a new retention applies without a restart.
 */
final class SubscriptionFilter implements ExpiringFilter {
    private final Catalog catalog;
    private final Clock clock;
    private final SubscriptionEntry subscription;
    private final Filter filter;
    private final Runnable onExpiry;
    private volatile Bounds bounds;

    private record Bounds(long catalogVersion, Map<TopicPartition, Long> ends, long retentionMillis) {}

    SubscriptionFilter(Catalog catalog, Clock clock, SubscriptionEntry subscription) {
        this(catalog, clock, subscription, () -> {});
    }

    SubscriptionFilter(Catalog catalog, Clock clock, SubscriptionEntry subscription, Runnable onExpiry) {
        this.onExpiry = onExpiry;
        this.catalog = catalog;
        this.clock = clock;
        this.subscription = subscription;
        this.filter = Filter.parse(subscription.settings().getFilter());
        this.bounds = currentBounds();
    }

    @Override
    public boolean test(ConsumerRecord<byte[], byte[]> record) {
        Bounds now = bounds;
        if (now.catalogVersion() != catalog.version()) {
            now = currentBounds();
            bounds = now;
        }
        if (!isWanted(record, now)) {
            return false;
        }
        if (isExpired(record, now.retentionMillis())) {
            onExpiry.run();
            return false;
        }
        return true;
    }

    @Override
    public boolean hasExpired(ConsumerRecord<byte[], byte[]> record) {
        Bounds now = bounds;
        return isExpired(record, now.retentionMillis()) && isWanted(record, now);
    }

    private boolean isWanted(ConsumerRecord<byte[], byte[]> record, Bounds now) {
        return !isPastEnd(record, now.ends()) && (filter == Filter.ALL || filter.matches(Messages.attributes(record)));
    }

    private static boolean isPastEnd(ConsumerRecord<byte[], byte[]> record, Map<TopicPartition, Long> ends) {
        return !ends.isEmpty()
                && record.offset() >= ends.getOrDefault(new TopicPartition(record.topic(), record.partition()), 0L);
    }

    /** Only on Sluice's own logs is a timestamp the time of publishing. Elsewhere Kafka's retention alone removes messages. */
    private boolean isExpired(ConsumerRecord<byte[], byte[]> record, long retentionMillis) {
        if (!subscription.source().owned() || record.timestampType() != TimestampType.LOG_APPEND_TIME) {
            return false;
        }
        long now = clock.millis();
        return now - record.timestamp() > retentionMillis
                && now > subscription.position().heldUntil().toEpochMilli();
    }

    private Bounds currentBounds() {
        long version = catalog.version();
        SubscriptionEntry latest = catalog.find(Kind.SUBSCRIPTION, subscription.name())
                .filter(subscription::sameEpoch)
                .orElse(subscription);
        return new Bounds(version, latest.ends(), catalog.retention(latest).toMillis());
    }
}
