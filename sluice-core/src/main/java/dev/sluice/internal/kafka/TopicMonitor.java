package dev.sluice.internal.kafka;

import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.coordinator.Coordinator;
import dev.sluice.internal.coordinator.GroupMember;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.internal.runtime.ThreadScheduler;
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
 * Asks now and then what a consumer keeps quiet about: whether Kafka answers, whether the topics are still there and still the
 * same, how long they are, and how near retention is.
 */
final class TopicMonitor implements StepMachine {
    private static final long INTERVAL = TimeUnit.SECONDS.toNanos(3);
    private static final long JOINING = TimeUnit.SECONDS.toNanos(15);
    private static final long SETTINGS_AGE = TimeUnit.SECONDS.toNanos(60);

    private final EngineLock lock;
    private final ThreadScheduler threads;
    private final KafkaConnection kafka;
    private final Coordinator coordinator;
    private RetentionCheck retention;
    private Set<TopicPartition> known;
    private boolean started;
    private long listedAt;
    private long settledAt;
    private long settingsAt;
    private volatile boolean stopped;

    TopicMonitor(
            EngineLock lock,
            ThreadScheduler threads,
            KafkaConnection kafka,
            Coordinator coordinator,
            Set<TopicPartition> atStart) {
        this.lock = lock;
        this.threads = threads;
        this.kafka = kafka;
        this.coordinator = coordinator;
        retention = new RetentionCheck(kafka.admin);
        known = atStart;
    }

    void stop() {
        stopped = true;
    }

    @Override
    public long step() {
        if (!started) {
            started = true;
            return INTERVAL;
        }
        threads.forgetEndedThreads();
        try {
            if (!stopped) {
                look();
                lock.problems.clear("kafka");
            }
        } catch (KafkaException e) {
            if (!stopped) {
                lock.problems.raise("kafka", kafka.context.errors.explain(e));
            }
        }
        return stopped ? DONE : Math.min(INTERVAL, kafka.context.config.metadataAge.toNanos() + INTERVAL / 30);
    }

    private void look() {
        ClientConfig config = kafka.context.config;
        GroupMember member = coordinator.member;
        // Listing every topic of a cluster is costly, so a pattern is matched only as often as Kafka's client would.
        if (config.pattern == null || lock.now() - listedAt >= config.metadataAge.toNanos()) {
            listedAt = lock.now();
            Set<TopicPartition> now = kafka.partitions();
            report("topics", kafka.missingFrom(now));
            if (kafka.context.settings.standalone && !now.equals(known)) {
                member.assignStandalone(now);
            }
            known = now;
        }
        settledAt = coordinator.assignments.isSettled() ? lock.now() : settledAt;
        report(
                "joining",
                lock.now() - settledAt < JOINING
                        ? null
                        : "this member is still waiting for the group to give it partitions");
        List<OwnedPartition> partitions = lock.call(Engine::partitions);
        if (member.checkTopics(coordinator.assignments.released()) && member.checkTopics(partitions)) {
            String threat = measure(partitions);
            if (threat == null) {
                lock.problems.clear("retention");
            } else {
                lock.problems.advise("retention", threat);
            }
        }
    }

    private void report(String subject, @Nullable String problem) {
        if (problem == null) {
            lock.problems.clear(subject);
        } else {
            lock.problems.raise(subject, problem);
        }
    }

    /** Tells the engine where the logs end. Returns what retention threatens, or null. */
    private @Nullable String measure(List<OwnedPartition> partitions) {
        Map<TopicPartition, Long> ends =
                kafka.offsets(partitions.stream().map(partition -> partition.id).toList(), OffsetSpec.latest());
        Map<TopicPartition, Long> floors = new HashMap<>();
        lock.run(engine -> partitions.forEach(partition -> {
            long end = ends.getOrDefault(partition.id, 0L);
            engine.setLogEnd(partition, end);
            long floor = engine.floor(partition);
            if (floor < end) {
                floors.put(partition.id, floor);
            }
        }));
        if (lock.now() - settingsAt > SETTINGS_AGE) {
            settingsAt = lock.now();
            retention = new RetentionCheck(kafka.admin);
        }
        return retention.threat(floors, ends);
    }
}
