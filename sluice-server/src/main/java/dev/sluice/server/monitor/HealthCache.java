package dev.sluice.server.monitor;

import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import dev.sluice.SluiceException;
import dev.sluice.Status;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Tasks;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.proto.Summary;
import dev.sluice.server.subscriber.Ownership;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The latest assessment of each subscription that this server owns. A scan renews them all, in batches. Scans run only while somebody
 * reads the overview or the meters, and rest between them for longer when they take longer. Thread-safe.
 */
public final class HealthCache {
    /** How often {@link #keepFresh} is to be called. */
    public static final Duration INTERVAL = Duration.ofSeconds(20);

    private static final Logger LOG = LoggerFactory.getLogger(HealthCache.class);
    private static final Duration STALE = Duration.ofMinutes(1);
    private static final Duration WATCHED = Duration.ofMinutes(5);
    private static final Duration SHORTEST_REST = Duration.ofMillis(500);
    private static final int REST_PER_SCAN = 3;
    private static final int BATCH = 500;
    private static final String NOT_LISTED = "Library subscriptions have not been listed yet.";

    /** What the overview and the meters need of an assessment, without its partitions and findings. */
    record Row(
            TargetSubscription target,
            Instant at,
            Summary summary,
            List<Status.StuckKey> stuckKeys,
            Optional<Status.Outage> outage) {
        static Row unknown(TargetSubscription target, String reason) {
            return new Row(
                    target, Instant.EPOCH, Assessment.unknown(target.summary(), reason), List.of(), Optional.empty());
        }
    }

    private final SubscriptionLookup lookup;
    private final SubscriptionObserver observer;
    private final Ownership ownership;
    private final KafkaHealth kafka;
    private final Clock clock;
    private final Executor scans;
    private final Map<String, Row> rows = new ConcurrentHashMap<>();
    private volatile String warning = NOT_LISTED;
    private volatile long askedAt = System.nanoTime() - WATCHED.toNanos();
    private volatile long scannedAt = askedAt;
    private volatile Duration scanTook = Duration.ZERO;
    private CompletableFuture<Void> scan = CompletableFuture.completedFuture(null);

    public HealthCache(
            SubscriptionLookup lookup,
            SubscriptionObserver observer,
            Ownership ownership,
            KafkaHealth kafka,
            Clock clock,
            Executor scans) {
        this.lookup = lookup;
        this.observer = observer;
        this.ownership = ownership;
        this.kafka = kafka;
        this.clock = clock;
        this.scans = scans;
    }

    /** Looks now, and keeps the result, so that the overview and the meters agree with whatever the caller is told. Blocks. */
    Assessment assess(TargetSubscription target) {
        return keep(observer.observe(target));
    }

    /** Returns a row for each subscription that this server owns. It waits for a scan only if that may end within this time. */
    List<Row> rows(Duration wait) {
        askedAt = System.nanoTime();
        CompletableFuture<Void> current = scanIfDue();
        if (scanTook.compareTo(wait) < 0 || askedAt - scannedAt > STALE.toNanos() / 2) {
            current.copy()
                    .completeOnTimeout(null, wait.toNanos(), TimeUnit.NANOSECONDS)
                    .join();
        }
        Stream<TargetSubscription> libraries = rows.values().stream()
                .map(Row::target)
                .filter(target -> target.entry().isEmpty() && ownership.owns(target.name()));
        return Stream.concat(lookup.hosted(ownership::owns), libraries)
                .map(this::row)
                .toList();
    }

    /** Says why library subscriptions may be missing from the rows, or is empty. */
    String warning() {
        return warning;
    }

    /** Scans between the calls of a reader that comes seldom, such as a scraper. Never blocks. */
    public void keepFresh() {
        if (System.nanoTime() - askedAt < WATCHED.toNanos()) {
            var unused = scanIfDue();
        } else {
            // Status calls add rows too, and no scan is coming to remove those of deleted subscriptions.
            warning = NOT_LISTED;
            rows.values().removeIf(row -> !isRecent(row));
        }
    }

    private boolean isRecent(Row row) {
        return row.at().plus(STALE).isAfter(clock.instant());
    }

    private Row row(TargetSubscription target) {
        Row row = rows.get(target.name());
        if (row == null || !row.target().group().equals(target.group())) {
            return Row.unknown(target, "It has not been looked at yet.");
        }
        if (kafka.isUp() && isRecent(row)) {
            return row;
        }
        String reason =
                kafka.isUp() ? "It has not been looked at for over a minute." : "The server cannot reach Kafka.";
        return new Row(
                target, row.at(), Assessment.unknown(row.summary().toBuilder(), reason), List.of(), Optional.empty());
    }

    private synchronized CompletableFuture<Void> scanIfDue() {
        Duration rest = Comparators.min(
                INTERVAL.dividedBy(2), Comparators.max(SHORTEST_REST, scanTook.multipliedBy(REST_PER_SCAN)));
        if (scan.isDone() && kafka.isUp() && System.nanoTime() - scannedAt >= rest.toNanos()) {
            scan = CompletableFuture.runAsync(Tasks.guarded(this::scan), scans);
        }
        return scan;
    }

    private void scan() {
        long began = System.nanoTime();
        Instant at = clock.instant();
        try {
            // Subscriptions of one topic share the questions about it.
            List<TargetSubscription> hosted = lookup.hosted(ownership::owns)
                    .sorted(Comparator.comparing(
                            target -> target.entry().orElseThrow().source().kafkaTopic()))
                    .toList();
            Set<String> present =
                    hosted.stream().map(TargetSubscription::name).collect(Collectors.toCollection(HashSet::new));
            Lists.partition(hosted, BATCH).forEach(batch -> scanHosted(batch, at));
            boolean listed = scanLibraries(present);
            rows.values()
                    .removeIf(row -> !present.contains(row.target().name())
                            && !row.at().isAfter(at)
                            && (listed || row.target().entry().isPresent()));
        } finally {
            scannedAt = System.nanoTime();
            scanTook = Duration.ofNanos(scannedAt - began);
        }
    }

    private void scanHosted(List<TargetSubscription> batch, Instant at) {
        try {
            kafka.requireUp();
            observer.observe(batch).forEach(this::keep);
        } catch (KafkaException | SluiceException | ApiException e) {
            LOG.debug("The health of {} subscriptions is unknown", batch.size(), e);
            String reason = Failures.explain(e).getMessage();
            batch.forEach(target -> keep(new Row(
                    target,
                    at,
                    Assessment.unknown(target.summary(), String.valueOf(reason)),
                    List.of(),
                    Optional.empty())));
        }
    }

    /** Adds their names to the set, and returns whether those are all. */
    private boolean scanLibraries(Set<String> present) {
        try {
            kafka.requireUp();
            for (List<TargetSubscription> batch :
                    Lists.partition(lookup.groups(ownership::owns).toList(), BATCH)) {
                observer.observe(batch)
                        .forEach(seen -> present.add(keep(seen).summary().getName()));
            }
            warning = "";
            return true;
        } catch (KafkaException | SluiceException | ApiException e) {
            warning = "Library subscriptions may be missing. "
                    + Failures.explain(e).getMessage();
            return false;
        }
    }

    private Assessment keep(Observation seen) {
        Assessment assessment = Assessment.of(seen);
        keep(new Row(seen.target(), seen.at(), assessment.summary(), seen.stuckKeys(), seen.outage()));
        return assessment;
    }

    /** A scan may end after a later look at one of its subscriptions. A row from the future means that the clock was set back. */
    private void keep(Row row) {
        rows.merge(
                row.target().name(),
                row,
                (known, latest) ->
                        known.at().isAfter(latest.at()) && !known.at().isAfter(clock.instant()) ? known : latest);
    }
}
