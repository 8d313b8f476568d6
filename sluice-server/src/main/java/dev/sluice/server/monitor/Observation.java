package dev.sluice.server.monitor;

import dev.sluice.Description;
import dev.sluice.Diagnosis;
import dev.sluice.Status;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.subscriber.SubscriberRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * What one look at a subscription found.
 *
 * @param at when the look began
 * @param description what its commits say; empty if it is detached or the look failed
 * @param failure why the look failed
 * @param live its subscriber on this server, if one runs
 * @param trouble why its push or export is not delivering
 * @param retention how long the subscription keeps messages, where the server decides that and not Kafka
 * @param sourceGone whether its Kafka topic has been deleted from outside
 */
record Observation(
        TargetSubscription target,
        Instant at,
        Optional<Description> description,
        Optional<String> failure,
        Optional<SubscriberRegistry.Live> live,
        Optional<String> trouble,
        Optional<Duration> retention,
        boolean sourceGone) {

    /** A subscriber that has no partitions yet knows nothing about the backlog. */
    Optional<Status> status() {
        return live.map(SubscriberRegistry.Live::status)
                .filter(status -> !status.partitions().isEmpty());
    }

    boolean isRunning() {
        return target.entry().isPresent()
                ? live.isPresent()
                : description.filter(Description::running).isPresent();
    }

    boolean isTopicDeleted() {
        return sourceGone
                || target.entry().filter(SubscriptionEntry::topicDeleted).isPresent();
    }

    /** Whether the backlog and its age are known. */
    boolean isMeasured() {
        return failure.isEmpty() || sourceGone || status().isPresent();
    }

    long backlog() {
        return status().map(Status::backlog)
                .or(() -> description.map(found -> found.diagnosis().backlog()))
                .orElse(0L);
    }

    Duration oldestUnackedAge() {
        return status().map(Status::oldestUnackedAge)
                .or(() -> description
                        .flatMap(found -> found.diagnosis().oldestUnacked())
                        .map(oldest -> Duration.ofMillis(Math.max(0, at.toEpochMilli() - oldest.toEpochMilli()))))
                .orElse(Duration.ZERO);
    }

    List<Description.Partition> partitions() {
        return description.map(Description::partitions).orElse(List.of());
    }

    List<String> kafkaTopics() {
        return partitions().stream()
                .map(partition -> partition.id().topic())
                .distinct()
                .toList();
    }

    List<Status.StuckKey> stuckKeys() {
        return status().map(Status::stuckKeys)
                .orElseGet(() -> partitions().stream()
                        .flatMap(partition -> partition.stuckKeys().stream())
                        .sorted(Comparator.comparingInt(Status.StuckKey::attempts)
                                .thenComparingLong(Status.StuckKey::backlog)
                                .reversed())
                        .toList());
    }

    /** The findings that the library's doctor made from the commits. */
    List<Diagnosis.Finding> findings() {
        return description.map(found -> found.diagnosis().findings()).orElse(List.of());
    }

    Optional<Status.Outage> outage() {
        return live.isPresent()
                ? live.get().status().outage()
                : findings().stream()
                        .filter(finding -> finding.kind() == Diagnosis.Kind.OUTAGE)
                        .map(Diagnosis.Finding::facts)
                        .map(facts -> new Status.Outage(
                                Instant.parse(String.valueOf(facts.get("since"))),
                                String.valueOf(facts.get("error")),
                                Objects.equals(facts.get("pastLimit"), true)))
                        .findFirst();
    }

    /** The Kafka topic that a library subscription writes its dead letters to. */
    Optional<String> libraryDeadLetterTopic() {
        return description.flatMap(Description::deadLetterTopic).filter(topic -> !SubscriptionLookup.isHidden(topic));
    }
}
