package dev.sluice.server.admin;

import com.google.pubsub.v1.ExpirationPolicy;
import dev.sluice.server.api.Fields;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Entry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.subscriber.SubscriberUpkeep;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What happens with time: expiry, and the end of work that a crash cut short. For one thread. */
public final class Upkeep {
    private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);

    /** How far a stored time of last use may lag. */
    private static final Duration USE_PRECISION = Duration.ofHours(1);

    /** Keeps a change small enough to be sent to the catalogue's writer. The rest follow a second later. */
    private static final int MOST_PER_CHANGE = 500;

    private final Parts parts;
    private final Catalog catalog;
    private final SubscriptionAdmin subscriptions;
    private final SnapshotAdmin snapshots;
    private final SubscriberUpkeep subscribers;
    private final Instant startedAt;

    public Upkeep(Parts parts) {
        this.parts = parts;
        this.catalog = parts.catalog();
        this.subscriptions = new SubscriptionAdmin(parts);
        this.snapshots = new SnapshotAdmin(parts);
        this.subscribers = new SubscriberUpkeep(parts.registry());
        this.startedAt = parts.clock().instant();
    }

    /** To run every second. */
    public void often() {

        attempt("noting which subscriptions are in use", this::noteUse);
        attempt("tending subscribers", subscribers::tend);
        Instant now = parts.clock().instant();
        catalog.all(Kind.SNAPSHOT)
                .filter(snapshot -> snapshot.expiresAt().isBefore(now) && isMine(snapshot))
                .forEach(snapshot -> attempt("expiring " + snapshot.name(), () -> snapshots.expire(snapshot)));
    }

    /** To run every minute. */
    public void seldom() {
        attempt("checking the settings of the server's own topics", catalog::checkTopics);
        catalog.all(Kind.SUBSCRIPTION).filter(this::isMine).forEach(subscription -> {
            if (isExpired(subscription)) {
                attempt("expiring " + subscription.name(), () -> expire(subscription));
            } else if (!subscription.settings().getDetached()) {
                // Release 0.1.0 left the commits in a group, which Kafka forgets after a week.
                parts.subscribers().loadSoon(subscription);
            }
        });
        Set<String> live = catalog.all(Kind.TOPIC)
                .map(topic -> topic.source().kafkaTopic())
                .collect(Collectors.toSet());
        catalog.all(Kind.KAFKA_TOPIC)
                .filter(kafkaTopic -> !live.contains(kafkaTopic.name()) && isMine(kafkaTopic))
                .forEach(kafkaTopic -> attempt(
                        "releasing " + kafkaTopic.name(),
                        () -> parts.kafkaTopics().release(kafkaTopic.name())));
    }

    /** The work is divided as subscriptions are. Each step checks again as the writer, so doing one twice does no harm. */
    private boolean isMine(Entry entry) {
        return parts.ownership().owns(entry.name());
    }

    private void expire(SubscriptionEntry subscription) {
        subscriptions.deleteIf(subscription.resource(), this::isExpired);
        parts.expired().increment();
        LOG.warn(
                "Deleted {} with its unacked messages, as its expiration_policy says: it was last used at {}",
                subscription.name(),
                subscription.lastUsed());
    }

    /** Clients get an hour after the server's start, since they could not pull while it was down. */
    private boolean isExpired(SubscriptionEntry subscription) {
        ExpirationPolicy policy = subscription.settings().getExpirationPolicy();
        Instant settled = parts.clock().instant().minus(USE_PRECISION);
        return policy.hasTtl()
                && startedAt.isBefore(settled)
                && subscription.lastUsed().plus(Fields.toJava(policy.getTtl())).isBefore(settled)
                && parts.registry().status(subscription.resource()).isEmpty();
    }

    private void noteUse() {
        Instant now = parts.clock().instant();
        Supplier<Stream<SubscriptionEntry>> stale = () -> parts.registry().active().stream()
                .filter(active -> active.lastUsed().plus(USE_PRECISION).isBefore(now))
                .flatMap(active -> catalog.find(Kind.SUBSCRIPTION, active.name()).stream())
                .filter(subscription ->
                        subscription.lastUsed().plus(USE_PRECISION).isBefore(now));
        if (stale.get().findAny().isPresent()) {
            catalog.change(change ->
                    stale.get().limit(MOST_PER_CHANGE).forEach(subscription -> change.put(subscription.usedAt(now))));
        }
    }

    private static void attempt(String what, Runnable step) {
        try {
            if (!Thread.currentThread().isInterrupted()) {
                step.run();
            }
        } catch (RuntimeException | Error e) {
            if (!Thread.currentThread().isInterrupted()) {
                LOG.warn(
                        "Failed in {}, and will try again: {}",
                        what,
                        Failures.explain(e).getMessage());
            }
        }
    }
}
