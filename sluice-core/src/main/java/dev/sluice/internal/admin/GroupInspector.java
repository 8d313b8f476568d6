package dev.sluice.internal.admin;

import dev.sluice.Diagnosis;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.CheckpointLoader;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.internal.kafka.RetentionCheck;
import dev.sluice.spi.RangeReader;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;

/** Gathers from Kafka what the {@link Doctor} needs. It writes nothing. */
public final class GroupInspector {
    private final KafkaConnection kafka;
    private final RangeReader reader;
    private final Map<TopicPartition, Long> floors = new HashMap<>();
    private long backlog;
    private long oldest = Long.MAX_VALUE;

    private GroupInspector(KafkaConnection kafka, RangeReader reader) {
        this.kafka = kafka;
        this.reader = reader;
    }

    public static Diagnosis of(Settings settings) {
        try (OfflineGroup offline = new OfflineGroup(settings);
                RangeReader reader = offline.kafka.newRangeReader()) {
            return offline.context.plainly("be diagnosed", new GroupInspector(offline.kafka, reader)::diagnose);
        }
    }

    private Diagnosis diagnose() {
        String group = String.valueOf(kafka.context.settings.name);
        Collection<MemberDescription> members = kafka.admin.members(group);
        Map<TopicPartition, Checkpoint> checkpoints = checkpoints(kafka.admin.committed(group), members);
        Map<TopicPartition, Long> starts = kafka.admin.offsets(checkpoints.keySet(), OffsetSpec.earliest());
        Map<TopicPartition, Long> ends = kafka.admin.offsets(checkpoints.keySet(), OffsetSpec.latest());
        checkpoints.forEach((partition, checkpoint) -> addBacklog(
                partition, checkpoint.ledger(), starts.getOrDefault(partition, 0L), ends.getOrDefault(partition, 0L)));
        GroupFacts facts = new GroupFacts(
                Instant.now(),
                members.size(),
                checkpoints,
                Optional.ofNullable(new RetentionCheck(kafka.admin).findRisk(floors, ends)),
                kafka.context.settings.maxAttempts < Integer.MAX_VALUE,
                this::key);
        return new Diagnosis(
                members.size(),
                checkpoints.size(),
                backlog,
                oldest == Long.MAX_VALUE ? Optional.empty() : Optional.of(Instant.ofEpochMilli(oldest)),
                Doctor.findings(facts));
    }

    /**
     * Loads the checkpoints of the subscription's topics. If it names none, these are the topics that the members read
     * now, or else all that have commits.
     */
    private Map<TopicPartition, Checkpoint> checkpoints(
            Map<TopicPartition, OffsetAndMetadata> commits, Collection<MemberDescription> members) {
        Set<TopicPartition> partitions = new HashSet<>(kafka.requiredPartitions());
        if (partitions.isEmpty()) {
            members.forEach(member -> partitions.addAll(member.assignment().topicPartitions()));
            Set<String> topics = partitions.stream().map(TopicPartition::topic).collect(Collectors.toSet());
            commits.keySet().stream()
                    .filter(id -> topics.isEmpty() || topics.contains(id.topic()))
                    .forEach(partitions::add);
        }
        if (partitions.isEmpty()) {
            throw new SluiceException("Kafka knows no group of that name with a member or a commit");
        }
        CheckpointLoader.Loaded loaded =
                CheckpointLoader.asStored(kafka.context).load(partitions, commits);
        Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>(loaded.checkpoints());
        kafka.context.positions.scopes(loaded.halted().keySet()).forEach((partition, scope) -> {
            OffsetAndMetadata commit = commits.get(partition);
            checkpoints.put(partition, Checkpoint.at(scope, commit == null ? 0 : commit.offset(), -1));
        });
        return checkpoints;
    }

    private void addBacklog(TopicPartition partition, AckLedger ledger, long start, long end) {
        long floor = Math.max(start, ledger.floor());
        try {
            var first = reader.first(partition, floor, end);
            if (first.isEmpty()) {
                // The partition has no unacked message, though it may end in transaction markers.
                return;
            }
            long timestamp = first.get().timestamp();
            oldest = timestamp < 0 ? oldest : Math.min(oldest, timestamp);
        } catch (TopicAuthorizationException mayOnlyDescribe) {
            oldest = Long.MAX_VALUE;
        }
        floors.put(partition, floor);
        backlog += ledger.unackedFrom(start) + Math.max(0, end - Math.max(start, ledger.frontier()));
    }

    private String key(TopicPartition partition, long offset) {
        try {
            return reader.first(partition, offset, offset + 1)
                    .map(LaneEntry::keyText)
                    .orElse("");
        } catch (TopicAuthorizationException mayOnlyDescribe) {
            return "";
        }
    }
}
