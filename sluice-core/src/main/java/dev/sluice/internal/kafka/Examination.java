package dev.sluice.internal.kafka;

import dev.sluice.Diagnosis;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ledger;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.doctor.Chart;
import dev.sluice.internal.doctor.Doctor;
import dev.sluice.internal.engine.Leases;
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
public final class Examination {
    private final Connection kafka;
    private final RangeReader reader;
    private final Map<TopicPartition, Long> floors = new HashMap<>();
    private long backlog;
    private long oldest = Long.MAX_VALUE;

    private Examination(Connection kafka, RangeReader reader) {
        this.kafka = kafka;
        this.reader = reader;
    }

    public static Diagnosis of(Settings settings) {
        try (Offline offline = new Offline(settings);
                RangeReader reader = offline.kafka.newRangeReader()) {
            return offline.kafka.plainly("be diagnosed", new Examination(offline.kafka, reader)::diagnose);
        }
    }

    private Diagnosis diagnose() {
        String group = String.valueOf(kafka.settings.name);
        Collection<MemberDescription> members = kafka.admin.members(group);
        Map<TopicPartition, Checkpoint> checkpoints = checkpoints(kafka.admin.committed(group), members);
        Map<TopicPartition, Long> starts = kafka.admin.offsets(checkpoints.keySet(), OffsetSpec.earliest());
        Map<TopicPartition, Long> ends = kafka.admin.offsets(checkpoints.keySet(), OffsetSpec.latest());
        checkpoints.forEach((partition, checkpoint) -> measure(
                partition, checkpoint.ledger(), starts.getOrDefault(partition, 0L), ends.getOrDefault(partition, 0L)));
        Chart chart = new Chart(
                Instant.now(),
                members.size(),
                checkpoints,
                Optional.ofNullable(new Retention(kafka.admin).threat(floors, ends)),
                kafka.settings.maxAttempts < Integer.MAX_VALUE,
                this::key);
        return new Diagnosis(
                members.size(),
                checkpoints.size(),
                backlog,
                oldest == Long.MAX_VALUE ? Optional.empty() : Optional.of(Instant.ofEpochMilli(oldest)),
                Doctor.findings(chart));
    }

    /** Of the subscription's topics, or else of those that its members read, or else of all that it has read. */
    private Map<TopicPartition, Checkpoint> checkpoints(
            Map<TopicPartition, OffsetAndMetadata> commits, Collection<MemberDescription> members) {
        Set<TopicPartition> partitions = new HashSet<>(kafka.positions.requiredPartitions());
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
        Loader.Loaded loaded = Loader.asStored(kafka).load(partitions, commits);
        Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>(loaded.checkpoints());
        kafka.positions.bases(loaded.halted().keySet()).forEach((partition, basis) -> {
            OffsetAndMetadata commit = commits.get(partition);
            checkpoints.put(partition, Checkpoint.at(basis, commit == null ? 0 : commit.offset(), -1));
        });
        return checkpoints;
    }

    private void measure(TopicPartition partition, Ledger ledger, long start, long end) {
        long floor = Math.max(start, ledger.floor());
        try {
            var first = reader.first(partition, floor, end);
            if (first.isEmpty()) {
                // Nothing but transaction markers, if anything.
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
                    .map(Leases::keyOf)
                    .orElse("");
        } catch (TopicAuthorizationException mayOnlyDescribe) {
            return "";
        }
    }
}
