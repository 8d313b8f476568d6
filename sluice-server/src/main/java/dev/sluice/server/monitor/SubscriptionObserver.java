package dev.sluice.server.monitor;

import com.google.common.base.Suppliers;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.spi.GroupReader;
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

/** Looks at subscriptions, in Kafka and in this server. Thread-safe, and its calls block. */
final class SubscriptionObserver implements AutoCloseable {
    private final Parts parts;
    private @Nullable SluiceAdmin admin;
    private boolean closed;

    SubscriptionObserver(Parts parts) {
        this.parts = parts;
    }

    /** Connects on first use, so that a server that nobody watches pays nothing. */
    synchronized SluiceAdmin admin() {
        if (closed) {
            throw ApiException.stopping();
        }
        admin = admin != null ? admin : Sluice.admin(parts.subscribers().clientSettings());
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
        Instant at = parts.clock().instant();
        Map<String, SubscriberRegistry.Live> live = new HashMap<>();
        for (TargetSubscription target : targets) {
            target.entry().ifPresent(parts.subscribers()::loadSoon);
            target.entry()
                    .flatMap(entry -> parts.registry().live(entry.resource()))
                    .ifPresent(found -> live.put(target.name(), found));
        }
        GroupReader.Descriptions all = ((GroupReader) admin())
                .describeAll(
                        targets.stream()
                                .filter(target -> !target.isDetached())
                                .map(target -> group(target, live.containsKey(target.name())))
                                .toList(),
                        parts.subscribers().readBudget());
        Supplier<Set<String>> topics = Suppliers.memoize(parts.admin()::topics);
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
                    entry.flatMap(parts.registry()::trouble),
                    entry.filter(found -> found.source().owned()).map(parts.catalog()::retention),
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
        ((GroupReader) admin())
                .readUnacked(group(target, false), from, parts.subscribers().readBudget(), action);
    }

    private GroupReader.Group group(TargetSubscription target, boolean running) {
        return new GroupReader.Group(
                target.group(), target.entry().map(entry -> parts.subscribers().hosted(entry, running)));
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (admin != null) {
            admin.close();
        }
    }
}
