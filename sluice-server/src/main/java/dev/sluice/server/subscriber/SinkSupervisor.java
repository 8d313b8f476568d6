package dev.sluice.server.subscriber;

import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.sink.SinkProviders;
import dev.sluice.spi.Backoff;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the push and export subscriptions running, which have no client to start them. Thread-safe. */
final class SinkSupervisor {
    private static final Logger LOG = LoggerFactory.getLogger(SinkSupervisor.class);
    private static final Backoff RESTARTS = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(10));

    private final Catalog catalog;
    private final SinkProviders sinks;
    private final Ownership ownership;
    private final Function<ResourceName, SubscriberSlot> slots;
    private final Map<String, FailedStart> failedStarts = new ConcurrentHashMap<>();
    private final Map<String, String> logged = new ConcurrentHashMap<>();

    private record FailedStart(Subscription settings, String reason, Duration pause, long at) {
        boolean delays(SubscriptionEntry subscription) {
            return settings.equals(subscription.settings()) && System.nanoTime() - at < pause.toNanos();
        }
    }

    SinkSupervisor(
            Catalog catalog, SinkProviders sinks, Ownership ownership, Function<ResourceName, SubscriberSlot> slots) {
        this.catalog = catalog;
        this.sinks = sinks;
        this.ownership = ownership;
        this.slots = slots;
    }

    /** Starts the sinks that are missing, and logs changes of health: of these subscriptions, and of those that were in trouble. */
    void tend(Predicate<String> names) {
        failedStarts.keySet().removeIf(name -> due(name).isEmpty());
        logged.keySet().removeIf(name -> due(name).isEmpty());
        List<SubscriptionEntry> chosen = catalog.all(Kind.SUBSCRIPTION)
                .filter(subscription -> names.test(subscription.name())
                        || logged.containsKey(subscription.name())
                        || failedStarts.containsKey(subscription.name()))
                .filter(this::isDue)
                .toList();

        chosen.forEach(subscription -> {
            log(subscription);
            start(subscription.resource());
        });
    }

    /** Begins to start the subscription's sink, if it should have one and has none. */
    void start(ResourceName name) {
        due(name.toString())
                .filter(subscription -> failedStart(subscription)
                        .filter(failed -> failed.delays(subscription))
                        .isEmpty())
                .ifPresent(subscription -> Futures.whenDone(
                        slots.apply(name).open(),
                        Runnable::run,
                        active -> failedStarts.remove(subscription.name()),
                        failure -> noteFailure(subscription, failure)));
    }

    /** Why a push or export subscription is not delivering, if it is not. */
    Optional<String> trouble(SubscriptionEntry subscription) {
        if (!isDue(subscription)) {
            return Optional.empty();
        }
        Optional<ActiveSubscriber> active = slots.apply(subscription.resource()).running();
        return active.isPresent()
                ? active.get().trouble()
                : failedStart(subscription)
                        .filter(failed -> failed.settings().equals(subscription.settings()))
                        .map(FailedStart::reason);
    }

    private Optional<SubscriptionEntry> due(String name) {
        return catalog.find(Kind.SUBSCRIPTION, name).filter(this::isDue);
    }

    private boolean isDue(SubscriptionEntry subscription) {
        return !subscription.settings().getDetached()
                && sinks.of(subscription.settings()).isPresent()
                && ownership.owns(subscription.name());
    }

    private Optional<FailedStart> failedStart(SubscriptionEntry subscription) {
        return Optional.ofNullable(failedStarts.get(subscription.name()));
    }

    private void noteFailure(SubscriptionEntry subscription, Throwable failure) {
        Throwable cause = Failures.unwrap(failure);
        Duration pause =
                RESTARTS.next(failedStart(subscription).map(FailedStart::pause).orElse(Duration.ZERO));
        String reason = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
        failedStarts.put(
                subscription.name(), new FailedStart(subscription.settings(), reason, pause, System.nanoTime()));
    }

    void log(SubscriptionEntry subscription) {
        Optional<String> trouble = trouble(subscription);
        if (trouble.isPresent() && !trouble.get().equals(logged.put(subscription.name(), trouble.get()))) {
            LOG.warn("{} is not delivering, and keeps trying: {}", subscription.name(), trouble.get());
        } else if (trouble.isEmpty() && logged.remove(subscription.name()) != null) {
            LOG.info("{} is delivering again", subscription.name());
        }
    }
}
