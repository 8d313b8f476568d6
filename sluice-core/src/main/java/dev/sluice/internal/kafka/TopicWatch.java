package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.hub.Bell;
import dev.sluice.internal.hub.Hub;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * A thread that asks what a consumer keeps quiet about: whether Kafka answers, whether the topics are still there and still
 * the same, how long they are, and how near retention is.
 */
final class TopicWatch {
    private static final long INTERVAL = TimeUnit.SECONDS.toNanos(3);
    private static final long JOINING = TimeUnit.SECONDS.toNanos(15);
    private static final long SETTINGS_AGE = TimeUnit.SECONDS.toNanos(60);

    /** A message is in danger once it has used this much of its retention. */
    private static final double DANGER = 0.8;

    private final Hub hub;
    private final Connection kafka;
    private final Member member;
    private final Bell bell = new Bell();
    private final Map<String, Map<String, String>> topicSettings = new HashMap<>();
    private Set<TopicPartition> known;
    private long listedAt;
    private long settledAt;
    private long settingsAt;
    private volatile boolean stopped;

    TopicWatch(Hub hub, Connection kafka, Member member, Set<TopicPartition> atStart) {
        this.hub = hub;
        this.kafka = kafka;
        this.member = member;
        known = atStart;
    }

    void run() {
        for (bell.await(INTERVAL);
                !stopped;
                bell.await(Math.min(INTERVAL, kafka.config.metadataAge.toNanos() + INTERVAL / 30))) {
            hub.threads.prune();
            try {
                look();
                hub.problems.clear("kafka");
            } catch (KafkaException e) {
                if (!stopped) {
                    hub.problems.raise("kafka", kafka.cluster.explain(e));
                }
            }
        }
    }

    /** Has it look now. */
    void ring() {
        bell.ring();
    }

    void stop() {
        stopped = true;
        bell.ring();
    }

    private void look() {
        // Listing every topic of a cluster is dear, so a pattern is matched only as often as Kafka's client would.
        if (kafka.positions.pattern == null || hub.now() - listedAt >= kafka.config.metadataAge.toNanos()) {
            listedAt = hub.now();
            Set<TopicPartition> now = kafka.positions.partitions();
            report("topics", kafka.positions.missingFrom(now));
            if (kafka.settings.standalone && !now.equals(known)) {
                member.assignStandalone(now);
            }
            known = now;
        }
        settledAt = member.tenures.settled ? hub.now() : settledAt;
        report(
                "joining",
                hub.now() - settledAt < JOINING
                        ? null
                        : "this member is still waiting for the group to give it partitions");
        List<Partition> partitions = hub.get(hub.engine::partitions).stream()
                .filter(partition -> kafka.positions.pattern != null || known.contains(partition.id))
                .toList();
        if (member.checkTopics(partitions)) {
            report("retention", measure(partitions));
        }
    }

    private void report(String subject, @Nullable String problem) {
        if (problem == null) {
            hub.problems.clear(subject);
        } else {
            hub.problems.raise(subject, problem);
        }
    }

    /** Tells the engine where the logs end. Returns what retention threatens, or null. */
    private @Nullable String measure(List<Partition> partitions) {
        Map<TopicPartition, Long> ends = kafka.cluster.offsets(
                partitions.stream().map(partition -> partition.id).toList(), OffsetSpec.latest());
        Map<TopicPartition, Long> floors = new HashMap<>();
        hub.run(() -> partitions.forEach(partition -> {
            long end = ends.getOrDefault(partition.id, 0L);
            partition.logEndsAt(end);
            long floor = partition.floor();
            if (floor < end) {
                floors.put(partition.id, floor);
            }
        }));
        if (hub.now() - settingsAt > SETTINGS_AGE) {
            settingsAt = hub.now();
            topicSettings.clear();
        }
        for (List<TopicPartition> behind : floors.keySet().stream()
                .collect(Collectors.groupingBy(TopicPartition::topic))
                .values()) {
            Map<String, String> settings =
                    topicSettings.computeIfAbsent(behind.get(0).topic(), kafka.cluster::settings);
            if (settings.getOrDefault("cleanup.policy", "").contains("delete")) {
                String threat = threat(
                        behind,
                        floors,
                        safeByAge(behind, ends, Long.parseLong(settings.getOrDefault("retention.ms", "-1"))),
                        "retention.ms");
                threat = threat != null
                        ? threat
                        : threat(
                                behind,
                                floors,
                                safeBySize(
                                        behind, ends, Long.parseLong(settings.getOrDefault("retention.bytes", "-1"))),
                                "retention.bytes");
                if (threat != null) {
                    return threat;
                }
            }
        }
        return null;
    }

    private static @Nullable String threat(
            List<TopicPartition> partitions,
            Map<TopicPartition, Long> floors,
            Map<TopicPartition, Long> safeFrom,
            String setting) {
        for (TopicPartition partition : partitions) {
            long floor = floors.getOrDefault(partition, 0L);
            if (floor < safeFrom.getOrDefault(partition, 0L)) {
                return "retention is about to remove unacked messages: offset " + floor + " of " + partition
                        + " is near the topic's " + setting;
            }
        }
        return null;
    }

    /** Each partition's first offset that is young enough. */
    private Map<TopicPartition, Long> safeByAge(
            Collection<TopicPartition> partitions, Map<TopicPartition, Long> ends, long retention) {
        long since = System.currentTimeMillis() - (long) (DANGER * retention);
        if (retention < 0 || since < 0) {
            return Map.of();
        }
        Map<TopicPartition, Long> safe = kafka.cluster.offsets(partitions, OffsetSpec.forTimestamp(since));
        safe.replaceAll((partition, offset) -> offset < 0 ? ends.getOrDefault(partition, 0L) : offset);
        return safe;
    }

    /** Each partition's first offset that is near enough to the end, if its records are of much the same size. */
    private Map<TopicPartition, Long> safeBySize(
            List<TopicPartition> partitions, Map<TopicPartition, Long> ends, long retention) {
        String name = partitions.get(0).topic();
        TopicDescription topic =
                retention < 0 ? null : kafka.cluster.describe(List.of(name)).get(name);
        if (topic == null) {
            return Map.of();
        }
        Map<TopicPartition, Long> sizes = kafka.cluster.sizes(topic);
        Map<TopicPartition, Long> safe = kafka.cluster.offsets(partitions, OffsetSpec.earliest());
        safe.replaceAll((partition, start) -> {
            long end = ends.getOrDefault(partition, start);
            double kept = DANGER * retention / Math.max(1, sizes.getOrDefault(partition, 0L));
            return kept >= 1 ? 0 : end - (long) (kept * (end - start));
        });
        return safe;
    }
}
