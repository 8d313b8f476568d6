package dev.sluice.internal.admin;

import dev.sluice.Description;
import dev.sluice.Diagnosis;
import dev.sluice.Status;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.kafka.CommandTopic;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.internal.kafka.RetentionCheck;
import dev.sluice.spi.RangeReader;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TopicAuthorizationException;

/** Describes a subscription from what Kafka holds, and has the {@link Doctor} diagnose it. It writes nothing. */
public final class GroupInspector {
    private static final int STUCK_PER_PARTITION = 10;

    /** Each key costs a read, so only so many are looked up. */
    private static final int KEYS_READ = 100;

    private final OfflineGroup offline;
    private final KafkaConnection kafka;
    private final RangeReader reader;
    private final FirstRecords records;
    private final boolean findOldest;
    private final Map<TopicPartition, Uuid> topicIds = new HashMap<>();
    private final Map<TopicPartition, Long> floors = new HashMap<>();
    private long oldest = Long.MAX_VALUE;
    private int keysRead;

    private GroupInspector(OfflineGroup offline, RangeReader reader, FirstRecords records, boolean findOldest) {
        this.offline = offline;
        this.reader = reader;
        this.records = records;
        this.findOldest = findOldest;
        kafka = offline.kafka;
    }

    public static Description describe(OfflineGroup offline) {
        return offline.kafka.withReader(reader -> describe(offline, reader, new FirstRecords(), true));
    }

    static Description describe(OfflineGroup offline, RangeReader reader, FirstRecords records, boolean findOldest) {
        return offline.context.plainly(
                "be described", () -> new GroupInspector(offline, reader, records, findOldest).describe());
    }

    private Description describe() {
        GroupState state = offline.state();
        Map<TopicPartition, Checkpoint> checkpoints = offline.checkpoints(state, offline.requirePartitions(state));
        checkpoints.forEach(
                (id, checkpoint) -> topicIds.put(id, checkpoint.scope().topicId()));
        Map<TopicPartition, Long> starts = kafka.offsets(checkpoints.keySet(), OffsetSpec.earliest());
        Map<TopicPartition, Long> ends = kafka.offsets(checkpoints.keySet(), OffsetSpec.latest());
        List<Description.Partition> partitions = state.where(report -> true).stream()
                .filter(checkpoints::containsKey)
                .map(id -> describe(
                        state,
                        id,
                        Objects.requireNonNull(checkpoints.get(id)).ledger(),
                        starts.getOrDefault(id, 0L),
                        ends.getOrDefault(id, 0L)))
                .toList();
        PartitionReport.Owner owner = state.owner();
        GroupFacts facts = new GroupFacts(
                Instant.now(),
                state.members().size(),
                checkpoints,
                Optional.ofNullable(new RetentionCheck(kafka.admin).findRisk(floors, ends)),
                owner.hasDeadLetters() || kafka.context.settings.hasDeadLetters(),
                this::key,
                new GroupFacts.Reports(
                        kafka.context.settings.isOfServer() ? PartitionReport.Kind.SERVER : owner.kind(),
                        state.running(),
                        state.isPaused(),
                        state.access(),
                        new CommandTopic(kafka).name,
                        !state.where(report -> report.trouble().fault()).isEmpty(),
                        partitions));
        Diagnosis diagnosis = new Diagnosis(
                state.members().size(),
                partitions.size(),
                facts.reports().backlog(),
                oldest == Long.MAX_VALUE ? Optional.empty() : Optional.of(Instant.ofEpochMilli(oldest)),
                Doctor.findings(facts));
        return new Description(
                partitions,
                state.running(),
                state.isPaused(),
                Optional.of(owner.deadLetterTopic()).filter(name -> !name.isEmpty()),
                diagnosis);
    }

    private Description.Partition describe(
            GroupState state, TopicPartition id, AckLedger ledger, long start, long end) {
        PartitionReport report = state.report(id);
        long backlog = backlog(id, ledger, start, end);
        List<Status.StuckKey> stuck = StuckMessages.of(ledger, report).stream()
                .filter(message -> message.offset() >= start)
                .limit(STUCK_PER_PARTITION)
                .map(message -> new Status.StuckKey(
                        keysRead++ < KEYS_READ ? key(id, message.offset()) : "",
                        id,
                        message.offset(),
                        message.attempts(),
                        message.error(),
                        message.backlog()))
                .toList();
        return new Description.Partition(
                id,
                state.member(id),
                ledger.floor(),
                Math.max(0, end - ledger.floor()),
                backlog,
                stuck,
                Optional.of(report.trouble().problem()).filter(problem -> state.running() && !problem.isEmpty()));
    }

    private long backlog(TopicPartition partition, AckLedger ledger, long start, long end) {
        long floor = Math.max(start, ledger.floor());
        try {
            Optional<FirstRecords.First> first = findOldest ? first(partition, floor, end) : Optional.empty();
            if (findOldest ? first.isEmpty() : floor >= end) {
                // The partition has no unacked message, though it may end in transaction markers.
                return 0;
            }
            long timestamp = first.map(FirstRecords.First::timestamp).orElse(-1L);
            oldest = timestamp < 0 ? oldest : Math.min(oldest, timestamp);
        } catch (TopicAuthorizationException mayOnlyDescribe) {
            oldest = Long.MAX_VALUE;
        }
        floors.put(partition, floor);
        return ledger.unackedFrom(start) + Math.max(0, end - Math.max(start, ledger.frontier()));
    }

    private Optional<FirstRecords.First> first(TopicPartition partition, long from, long to) {
        return records.find(reader, Objects.requireNonNull(topicIds.get(partition)), partition, from, to);
    }

    private String key(TopicPartition partition, long offset) {
        try {
            return first(partition, offset, offset + 1)
                    .map(FirstRecords.First::key)
                    .orElse("");
        } catch (TopicAuthorizationException mayOnlyDescribe) {
            return "";
        }
    }
}
