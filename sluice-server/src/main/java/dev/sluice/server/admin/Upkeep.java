package dev.sluice.server.admin;

import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Entry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.subscriber.Ownership;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberUpkeep;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the periodic jobs: it expires subscriptions and snapshots, and finishes work that a crash cut short. */
public final class Upkeep {
    private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);

    private final Catalog catalog;
    private final Ownership ownership;
    private final SubscriptionExpiry expiry;
    private final SnapshotAdmin snapshots;
    private final KafkaTopics kafkaTopics;
    private final SubscriberFactory factory;
    private final SubscriberUpkeep subscribers;

    public Upkeep(
            Catalog catalog,
            Ownership ownership,
            SubscriptionExpiry expiry,
            SnapshotAdmin snapshots,
            KafkaTopics kafkaTopics,
            SubscriberFactory factory,
            SubscriberUpkeep subscribers) {
        this.catalog = catalog;
        this.ownership = ownership;
        this.expiry = expiry;
        this.snapshots = snapshots;
        this.kafkaTopics = kafkaTopics;
        this.factory = factory;
        this.subscribers = subscribers;
    }

    /** To run every second. */
    public void often() {

        attempt("noting which subscriptions are in use", expiry::noteUse);
        attempt("tending subscribers", subscribers::tend);

        catalog.all(Kind.SNAPSHOT)
                .filter(snapshot -> snapshots.isExpired(snapshot) && isMine(snapshot))
                .forEach(snapshot -> attempt("expiring " + snapshot.name(), () -> snapshots.expire(snapshot)));
    }

    /** To run every minute. */
    public void seldom() {
        attempt("checking the settings of the server's own topics", catalog::checkTopics);
        attempt("checking the retention of topics", kafkaTopics::restoreRetention);
        catalog.all(Kind.SUBSCRIPTION).filter(this::isMine).forEach(subscription -> {
            if (expiry.isExpired(subscription)) {
                attempt("expiring " + subscription.name(), () -> expiry.expire(subscription));
            } else if (!subscription.settings().getDetached()) {
                // Release 0.1.0 left the commits in a group, which Kafka forgets after a week.
                factory.loadSoon(subscription);
            }
        });
        Set<String> live = catalog.all(Kind.TOPIC)
                .map(topic -> topic.source().kafkaTopic())
                .collect(Collectors.toSet());
        catalog.all(Kind.KAFKA_TOPIC)
                .filter(kafkaTopic -> !live.contains(kafkaTopic.name()) && isMine(kafkaTopic))
                .forEach(kafkaTopic ->
                        attempt("releasing " + kafkaTopic.name(), () -> kafkaTopics.release(kafkaTopic.name())));
    }

    /** The work is divided as subscriptions are. Each step checks again as the writer, so doing one twice does no harm. */
    private boolean isMine(Entry entry) {
        return ownership.owns(entry.name());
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
