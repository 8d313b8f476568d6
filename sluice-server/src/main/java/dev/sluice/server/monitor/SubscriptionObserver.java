package dev.sluice.server.monitor;

import com.google.common.base.Suppliers;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.spi.GroupReader;
import dev.sluice.spi.KafkaAdmin;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Collects the state of subscriptions from their commits in Kafka and from their subscribers on this server.
 * Thread-safe, and its calls block.
 */
public final class SubscriptionObserver implements AutoCloseable {
    private final Catalog catalog;
    private final KafkaAdmin kafka;
    private final SubscriberFactory factory;
    private final SubscriberRegistry registry;
    private final Clock clock;
    private @Nullable SluiceAdmin admin;
    private boolean closed;

    public SubscriptionObserver(
            Catalog catalog, KafkaAdmin kafka, SubscriberFactory factory, SubscriberRegistry registry, Clock clock) {
        this.catalog = catalog;
        this.kafka = kafka;
        this.factory = factory;
        this.registry = registry;
        this.clock = clock;
    }

    /** Connects on first use, so that a server that nobody watches pays nothing. */
    synchronized SluiceAdmin admin() {
        if (closed) {
            throw ApiException.stopping();
        }
        admin = admin != null ? admin : Sluice.admin(factory.clientSettings());
        return admin;
    }

    /** Throws NOT_FOUND for a group that is no library subscription. */
    Observation observe(TargetSubscription target) {
        return observe(List.of(target)).stream()
                .findFirst()
                .orElseThrow(() -> SubscriptionLookup.notFound(target.name()));
    }

    /** As {@link #observe(Target)}, and it throws if the look fails. */
    Observation require(TargetSubscription target) {
        Observation seen = observe(target);
        seen.failure().ifPresent(reason -> {
            throw ApiException.unavailable(reason);
        });
        return seen;
    }

    /** Leaves out the groups that are no library subscriptions. */
    List<Observation> observe(List<TargetSubscription> targets) {
        Instant at = clock.instant();
        Map<String, SubscriberRegistry.Live> live = new HashMap<>();
        for (TargetSubscription target : targets) {
            target.entry().ifPresent(factory::loadSoon);
            target.entry()
                    .flatMap(entry -> registry.live(entry.resource()))
                    .ifPresent(found -> live.put(target.name(), found));
        }
        GroupReader.Descriptions all = ((GroupReader) admin())
                .describeAll(
                        targets.stream()
                                .filter(target -> !target.isDetached())
                                .map(target -> group(target, live.containsKey(target.name())))
                                .toList(),
                        factory.readBudget());
        Supplier<Set<String>> topics = Suppliers.memoize(kafka::topics);
        List<Observation> seen = new ArrayList<>();
        for (TargetSubscription target : targets) {
            Optional<SubscriptionEntry> entry = target.entry();
            Optional<String> failure =
                    Optional.ofNullable(all.failed().get(target.group())).map(e -> e.getMessage() + ".");
            seen.add(new Observation(
                    target,
                    at,
                    Optional.ofNullable(all.found().get(target.group())),
                    failure,
                    Optional.ofNullable(live.get(target.name())),
                    entry.flatMap(registry::trouble),
                    entry.filter(found -> found.source().owned()).map(catalog::retention),
                    failure.isPresent()
                            && entry.filter(found -> !topics.get()
                                            .contains(found.source().kafkaTopic()))
                                    .isPresent()));
        }
        return seen.stream().filter(SubscriptionObserver::isSubscription).toList();
    }

    private static boolean isSubscription(Observation seen) {
        return seen.target().entry().isPresent()
                || seen.failure().isPresent()
                || (seen.description().isPresent()
                        && seen.kafkaTopics().stream().noneMatch(SubscriptionLookup::isHidden));
    }

    /** See {@link GroupReader#readUnacked}. */
    void readUnacked(
            TargetSubscription target,
            Map<TopicPartition, Long> from,
            Predicate<ConsumerRecord<byte[], byte[]>> action) {
        ((GroupReader) admin()).readUnacked(group(target, false), from, factory.readBudget(), action);
    }

    private GroupReader.Group group(TargetSubscription target, boolean running) {
        return new GroupReader.Group(target.group(), target.entry().map(entry -> factory.hosted(entry, running)));
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (admin != null) {
            admin.close();
        }
    }
}
