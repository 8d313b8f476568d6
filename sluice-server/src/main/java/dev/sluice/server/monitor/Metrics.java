package dev.sluice.server.monitor;

import dev.sluice.SluiceMeters;
import dev.sluice.Status;
import dev.sluice.server.admin.SubscriptionExpiry;
import dev.sluice.server.api.Fields;
import dev.sluice.server.fetch.SharedFetcher;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.Summary;
import dev.sluice.server.subscriber.Ownership;
import dev.sluice.server.subscriber.SubscriberRegistry;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The server's meters in Prometheus's format. Nothing is measured or kept until somebody scrapes. */
public final class Metrics {
    private static final Duration WAIT = Duration.ofSeconds(3);
    private static final Status.Counts NO_COUNTS = new Status.Counts(0, 0, 0, 0, 0, 0, 0, 0);
    private static final Status.Latency NO_LATENCY = new Status.Latency(Duration.ZERO, Collections.emptySortedMap());

    /** No id of a server's subscription has a slash, so a library subscription of the same id has series of its own. */
    private static final String LIBRARY_PREFIX = "groups/";

    /** Past this many, an idle subscription has no counters until it runs. They are all zero, and take 16 KB of heap. */
    private static final int WITH_IDLE_COUNTERS = 1_000;

    private static final String HEALTHY = "sluice.healthy";

    /** The meters that need no running subscriber. */
    private static final Set<String> FROM_COMMITS = Set.of(
            "sluice.backlog",
            "sluice.oldest.unacked.age",
            "sluice.stuck",
            HEALTHY,
            "sluice.outage",
            "sluice.outage.start");

    private final HealthCache health;
    private final SubscriberRegistry subscribers;
    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<String, Series> series = new HashMap<>();

    /** The scope of each subscription that does not have all meters, by its tags. */
    private final Map<Tags, Scope> limited = new HashMap<>();

    /** Which meters a subscription has. Each scope includes the one before it. */
    private enum Scope {
        HEALTH,
        COMMITS,
        ALL;

        boolean includes(String meter) {
            return this == ALL || (this == COMMITS ? FROM_COMMITS.contains(meter) : meter.equals(HEALTHY));
        }
    }

    private final class Series {
        final Tags tags;
        final Scope scope;
        final SluiceMeters meters;
        volatile Status status;

        Series(TargetSubscription target, Status first, Scope scope) {
            this.scope = scope;
            status = first;
            String id = (target.entry().isPresent() ? "" : LIBRARY_PREFIX) + target.id();
            tags = Tags.of("project", target.project(), "subscription", id);
            if (scope != Scope.ALL) {
                limited.put(tags, scope);
            }
            meters = SluiceMeters.bind(() -> status, registry, tags);
        }

        void close() {
            meters.close();
            limited.remove(tags);
        }
    }

    public Metrics(
            HealthCache health,
            SubscriberRegistry subscribers,
            KafkaHealth kafka,
            Ownership ownership,
            SubscriptionExpiry expiry,
            SharedFetcher fetcher) {
        this.health = health;
        this.subscribers = subscribers;
        registry.config().meterFilter(MeterFilter.deny(id -> !scopeOf(id).includes(id.getName())));
        Gauge.builder("sluice.kafka.up", () -> kafka.isUp() ? 1 : 0)
                .description("1 while Kafka answers")
                .register(registry);
        Gauge.builder("sluice.servers", ownership::serverCount)
                .description("The servers that make up the service")
                .register(registry);
        FunctionCounter.builder("sluice.subscriptions.expired", expiry, SubscriptionExpiry::expiredCount)
                .description("Subscriptions that this server deleted for want of use, with their unacked messages")
                .register(registry);
        FunctionCounter.builder("sluice.kafka.records.fetched", fetcher, SharedFetcher::fetchedRecords)
                .description("Records that this server has read from Kafka, for one subscription or for many at once")
                .register(registry);
        List.of(new JvmMemoryMetrics(), new JvmThreadMetrics(), new UptimeMetrics())
                .forEach(binder -> binder.bindTo(registry));
    }

    private Scope scopeOf(Meter.Id id) {
        Tags tags = Tags.of(
                "project",
                String.valueOf(id.getTag("project")),
                "subscription",
                String.valueOf(id.getTag("subscription")));
        return limited.getOrDefault(tags, Scope.ALL);
    }

    /** Blocks. */
    public synchronized String scrape() {
        List<HealthCache.Row> rows = health.rows(WAIT);
        Set<String> names = rows.stream().map(row -> row.target().name()).collect(Collectors.toSet());
        series.entrySet().removeIf(entry -> {
            boolean gone = !names.contains(entry.getKey());
            if (gone) {
                entry.getValue().close();
            }
            return gone;
        });
        rows.forEach(this::update);
        return registry.scrape();
    }

    /** A backlog that is not known keeps its last value, or has no meter, because a zero would scale its consumers down. */
    private void update(HealthCache.Row row) {
        TargetSubscription target = row.target();
        Optional<Series> known = Optional.ofNullable(series.get(target.name()));
        Optional<Status> live = target.entry()
                .flatMap(entry -> subscribers.status(entry.resource()))
                .filter(status -> !status.partitions().isEmpty());
        boolean measured = row.summary().hasBacklog();
        Status latest = withHealth(
                live.or(() -> known.filter(last -> !measured).map(last -> last.status))
                        .orElseGet(() -> fromCommits(row)),
                row.summary());
        Scope needed = live.isPresent() ? Scope.ALL : measured ? Scope.COMMITS : Scope.HEALTH;
        if (known.isPresent() && known.get().scope.compareTo(needed) >= 0) {
            known.get().status = latest;
        } else {
            Optional.ofNullable(series.remove(target.name())).ifPresent(Series::close);
            boolean idleCounters =
                    measured && target.entry().isPresent() && series.size() - limited.size() < WITH_IDLE_COUNTERS;
            series.put(target.name(), new Series(target, latest, idleCounters ? Scope.ALL : needed));
        }
    }

    private static Status fromCommits(HealthCache.Row row) {
        return new Status(
                Optional.empty(),
                Optional.empty(),
                false,
                Optional.empty(),
                Set.of(),
                row.summary().getBacklog(),
                0,
                0,
                0,
                Fields.toJava(row.summary().getOldestUnackedAge()),
                0,
                row.stuckKeys(),
                NO_COUNTS,
                NO_LATENCY,
                row.outage(),
                new Status.Waiting(0, 0));
    }

    private static Status withHealth(Status status, Summary summary) {
        boolean healthy = summary.getHealth() == Health.HEALTHY || summary.getHealth() == Health.NOTICE;
        return new Status(
                healthy ? Optional.empty() : Optional.of(summary.getReason()),
                status.fault(),
                status.ended(),
                status.intakePaused(),
                status.partitions(),
                status.backlog(),
                status.outstanding(),
                status.outstandingBytes(),
                status.bufferedBytes(),
                status.oldestUnackedAge(),
                status.parkedKeys(),
                status.stuckKeys(),
                status.counts(),
                status.ackLatency(),
                status.outage(),
                status.waiting());
    }
}
