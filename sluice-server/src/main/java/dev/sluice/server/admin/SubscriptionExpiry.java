package dev.sluice.server.admin;

import com.google.pubsub.v1.ExpirationPolicy;
import dev.sluice.server.api.Fields;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.subscriber.SubscriberRegistry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Records when each subscription was last used, and deletes one that has been unused for longer than its expiration
 * policy allows.
 */
public final class SubscriptionExpiry {
    private static final Logger LOG = LoggerFactory.getLogger(SubscriptionExpiry.class);

    /** How far a stored time of last use may lag. */
    private static final Duration USE_PRECISION = Duration.ofHours(1);

    /** Keeps a change small enough to be sent to the catalogue's writer. The rest follow a second later. */
    private static final int MOST_PER_CHANGE = 500;

    private final Catalog catalog;
    private final SubscriptionAdmin subscriptions;
    private final SubscriberRegistry registry;
    private final Clock clock;
    private final Instant startedAt;
    private final LongAdder expired = new LongAdder();

    public SubscriptionExpiry(
            Catalog catalog, SubscriptionAdmin subscriptions, SubscriberRegistry registry, Clock clock) {
        this.catalog = catalog;
        this.subscriptions = subscriptions;
        this.registry = registry;
        this.clock = clock;
        this.startedAt = clock.instant();
    }

    /** How many subscriptions this server has deleted because they expired. Thread-safe. */
    public long expiredCount() {
        return expired.sum();
    }

    void expire(SubscriptionEntry subscription) {
        subscriptions.deleteIf(subscription.resource(), this::isExpired);
        expired.increment();
        LOG.warn(
                "Deleted {} with its unacked messages, as its expiration_policy says: it was last used at {}",
                subscription.name(),
                subscription.lastUsed());
    }

    /** Clients get an hour after the server's start, since they could not pull while it was down. */
    boolean isExpired(SubscriptionEntry subscription) {
        ExpirationPolicy policy = subscription.settings().getExpirationPolicy();
        Instant settled = clock.instant().minus(USE_PRECISION);
        return policy.hasTtl()
                && startedAt.isBefore(settled)
                && subscription.lastUsed().plus(Fields.toJava(policy.getTtl())).isBefore(settled)
                && registry.status(subscription.resource()).isEmpty();
    }

    void noteUse() {
        Instant now = clock.instant();
        Supplier<Stream<SubscriptionEntry>> stale = () -> registry.active().stream()
                .filter(active -> active.lastUsed().plus(USE_PRECISION).isBefore(now))
                .flatMap(active -> catalog.find(Kind.SUBSCRIPTION, active.name()).stream())
                .filter(subscription ->
                        subscription.lastUsed().plus(USE_PRECISION).isBefore(now));
        if (stale.get().findAny().isPresent()) {
            catalog.change(change ->
                    stale.get().limit(MOST_PER_CHANGE).forEach(subscription -> change.put(subscription.usedAt(now))));
        }
    }
}
