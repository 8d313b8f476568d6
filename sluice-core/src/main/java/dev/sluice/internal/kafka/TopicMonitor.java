package dev.sluice.internal.kafka;

import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.coordinator.Coordinator;
import dev.sluice.internal.coordinator.GroupMember;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.KafkaAdmin;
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
 * Checks every few seconds what a consumer does not report: whether Kafka answers, whether a topic was deleted or
 * recreated, where each log ends, and whether retention is about to remove unacked messages.
 */
final class TopicMonitor implements StepMachine {
    private static final long INTERVAL = TimeUnit.SECONDS.toNanos(3);
    private static final long SLOW_JOIN = TimeUnit.SECONDS.toNanos(15);
    private static final long SETTINGS_AGE = TimeUnit.SECONDS.toNanos(60);

    private final EngineLock lock;
    private final Runnable housekeeping;
    private final KafkaAdmin lookups;
    private final KafkaConnection kafka;
    private final Coordinator coordinator;
    private RetentionCheck retention;
    private Set<TopicPartition> knownPartitions;
    private boolean started;
    private boolean hasBacklog;
    private long listedAt;
    private long assignedAt;
    private long settingsAt;
    private volatile boolean stopped;

    /** The admin is for offsets and settings, and its answers may be a few seconds old. */
    TopicMonitor(
            EngineLock lock,
            Runnable housekeeping,
            KafkaConnection kafka,
            KafkaAdmin lookups,
            Coordinator coordinator,
            Set<TopicPartition> initialPartitions) {
        this.lock = lock;
        this.housekeeping = housekeeping;
        this.lookups = lookups;
        this.kafka = kafka;
        this.coordinator = coordinator;
        retention = new RetentionCheck(lookups);
        started = kafka.context.settings.isHosted();
        knownPartitions = initialPartitions;
    }

    void stop() {
        stopped = true;
    }

    @Override
    public boolean mayBlock() {
        return true;
    }

    @Override
    public long step() {
        if (!started) {
            started = true;
            return INTERVAL;
        }
        housekeeping.run();
        try {
            if (!stopped) {
                check();
                lock.problems.clear("kafka");
            }
        } catch (KafkaException e) {
            if (!stopped) {
                lock.problems.raise("kafka", kafka.context.errors.explain(e));
            }
        }
        // A hosted monitor is woken when its topic changes.
        if (!stopped
                && kafka.context.settings.isHosted()
                && !hasBacklog
                && lock.problems.summary() == null
                && coordinator.assignments.isAssignmentLoaded()) {
            return UNTIL_WOKEN;
        }
        return stopped ? DONE : Math.min(INTERVAL, kafka.context.config.metadataAge.toNanos() + INTERVAL / 30);
    }

    private void check() {
        ClientConfig config = kafka.context.config;
        GroupMember member = coordinator.member;
        // Listing every topic of a cluster is costly, so a pattern is matched only as often as Kafka's client would.
        if (config.pattern == null || lock.now() - listedAt >= config.metadataAge.toNanos()) {
            listedAt = lock.now();
            Set<TopicPartition> now = kafka.partitions();
            report("topics", kafka.missingFrom(now));
            if (kafka.context.settings.standalone && !now.equals(knownPartitions)) {
                member.assignStandalone(now);
            }
            knownPartitions = now;
        }
        assignedAt = coordinator.assignments.isAssignmentLoaded() ? lock.now() : assignedAt;
        report(
                "joining",
                lock.now() - assignedAt < SLOW_JOIN
                        ? null
                        : "this member is still waiting for the group to give it partitions");
        List<OwnedPartition> partitions = lock.call(Engine::partitions);
        if (member.checkTopics(coordinator.assignments.released()) && member.checkTopics(partitions)) {
            String risk = updateLogEnds(partitions);
            if (risk == null) {
                lock.problems.clear("retention");
            } else {
                lock.problems.advise("retention", risk);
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

    /** Tells the engine where the logs end. Returns what retention is about to remove, or null. */
    private @Nullable String updateLogEnds(List<OwnedPartition> partitions) {
        Map<TopicPartition, Long> ends = lookups.offsets(
                partitions.stream().map(partition -> partition.id).toList(), OffsetSpec.latest());
        Map<TopicPartition, Long> floors = new HashMap<>();
        lock.run(engine -> partitions.forEach(partition -> {
            long end = ends.getOrDefault(partition.id, 0L);
            engine.setLogEnd(partition, end);
            long floor = engine.floor(partition);
            if (floor < end) {
                floors.put(partition.id, floor);
            }
        }));
        hasBacklog = !floors.isEmpty();
        if (lock.now() - settingsAt > SETTINGS_AGE) {
            settingsAt = lock.now();
            retention = new RetentionCheck(lookups);
        }
        return retention.findRisk(floors, ends);
    }
}
