package dev.sluice.server.monitor;

import dev.sluice.SluiceMeters;
import dev.sluice.Status;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.KafkaHealth;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server's meters in Prometheus's format. Nothing is measured or kept until somebody scrapes. */
final class Metrics {
    private static final Logger LOG = LoggerFactory.getLogger(Metrics.class);

    /** For idle subscriptions. Those that a scrape does not get to are the first in the next. */
    private static final Duration LOOKUP_TIME = Duration.ofSeconds(3);

    private final Parts parts;
    private final Statuses statuses;
    private final KafkaHealth kafka;
    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<String, Series> series = new HashMap<>();

    private final class Series {
        final SluiceMeters meters;
        volatile Status status;
        long takenAt;

        Series(SubscriptionEntry subscription, Status first) {
            status = first;
            meters = SluiceMeters.bind(
                    () -> status,
                    registry,
                    Tags.of(
                            "project",
                            subscription.resource().project(),
                            "subscription",
                            subscription.resource().id()));
        }
    }

    Metrics(Parts parts, Statuses statuses, KafkaHealth kafka) {
        this.parts = parts;
        this.statuses = statuses;
        this.kafka = kafka;
        Gauge.builder("sluice.kafka.up", () -> kafka.isUp() ? 1 : 0)
                .description("1 while Kafka answers")
                .register(registry);
        Gauge.builder("sluice.servers", () -> parts.catalog().count(Kind.SERVER))
                .description("The servers that make up the service")
                .register(registry);
        FunctionCounter.builder("sluice.subscriptions.expired", parts.expired(), LongAdder::sum)
                .description("Subscriptions that this server deleted for want of use, with their unacked messages")
                .register(registry);
        List.of(new JvmMemoryMetrics(), new JvmThreadMetrics(), new UptimeMetrics())
                .forEach(binder -> binder.bindTo(registry));
    }

    synchronized String scrape() {
        List<SubscriptionEntry> subscriptions = parts.catalog()
                .all(Kind.SUBSCRIPTION)
                .filter(subscription -> parts.ownership().owns(subscription.name()))
                .sorted(Comparator.comparingLong(this::takenAt))
                .toList();
        Set<String> names = subscriptions.stream().map(SubscriptionEntry::name).collect(Collectors.toSet());
        series.entrySet().removeIf(entry -> {
            boolean gone = !names.contains(entry.getKey());
            if (gone) {
                entry.getValue().meters.close();
            }
            return gone;
        });
        long deadline = System.nanoTime() + LOOKUP_TIME.toNanos();
        for (SubscriptionEntry subscription : subscriptions) {
            statuses.ifActive(subscription)
                    .or(() ->
                            kafka.isUp() && System.nanoTime() - deadline < 0 ? lookUp(subscription) : Optional.empty())
                    .ifPresent(status -> {
                        Series known =
                                series.computeIfAbsent(subscription.name(), name -> new Series(subscription, status));
                        known.status = status;
                        known.takenAt = parts.clock().millis();
                    });
        }
        return registry.scrape();
    }

    private long takenAt(SubscriptionEntry subscription) {
        Series known = series.get(subscription.name());
        return known == null ? 0 : known.takenAt;
    }

    private Optional<Status> lookUp(SubscriptionEntry subscription) {
        try {
            return Optional.of(statuses.whileIdle(subscription));
        } catch (RuntimeException e) {
            LOG.warn("The meters of {} are not up to date: {}", subscription.name(), e.getMessage());
            return Optional.empty();
        }
    }
}
