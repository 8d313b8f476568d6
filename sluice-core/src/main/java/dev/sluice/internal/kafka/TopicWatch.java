package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.hub.Bell;
import dev.sluice.internal.hub.Hub;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.OffsetSpec;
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

    private final Hub hub;
    private final Connection kafka;
    private final Member member;
    private final Bell bell = new Bell();
    private Retention retention;
    private Set<TopicPartition> known;
    private long listedAt;
    private long settledAt;
    private long settingsAt;
    private volatile boolean stopped;

    TopicWatch(Hub hub, Connection kafka, Member member, Set<TopicPartition> atStart) {
        this.hub = hub;
        this.kafka = kafka;
        this.member = member;
        retention = new Retention(kafka.admin);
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
                    hub.problems.raise("kafka", kafka.errors.explain(e));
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
        List<Partition> partitions = hub.get(() -> List.copyOf(hub.engine.partitions()));
        if (member.checkTopics(member.tenures.leaving()) && member.checkTopics(partitions)) {
            String threat = measure(partitions);
            if (threat == null) {
                hub.problems.clear("retention");
            } else {
                hub.problems.advise("retention", threat);
            }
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
        Map<TopicPartition, Long> ends = kafka.admin.offsets(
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
            retention = new Retention(kafka.admin);
        }
        return retention.threat(floors, ends);
    }
}
