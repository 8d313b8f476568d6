package dev.sluice.internal.admin;

import dev.sluice.Description;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.config.Settings;
import dev.sluice.spi.GroupReader.Descriptions;
import dev.sluice.spi.GroupReader.Group;
import dev.sluice.spi.GroupReader.Hosted;
import dev.sluice.spi.RangeReader;
import dev.sluice.spi.ReadBudget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.GroupIdNotFoundException;

/** Does the work of {@link dev.sluice.spi.GroupReader}. Each call closes its consumer, so that it holds none of the budget afterwards. */
final class ClusterReader {
    private final OfflineGroup shared;
    private final FirstRecords records = new FirstRecords();

    ClusterReader(OfflineGroup shared) {
        this.shared = shared;
    }

    Descriptions describeAll(List<Group> groups, ReadBudget budget) {
        BatchedAdmin admin = new BatchedAdmin(
                shared.kafka.admin,
                groups.stream()
                        .filter(group -> group.hosted().isEmpty())
                        .map(Group::id)
                        .toList());
        Map<String, Description> found = new HashMap<>();
        Map<String, SluiceException> failed = new HashMap<>();
        List<Group> ofSluice = shared.context.plainly("read the groups' commits", () -> request(admin, groups));
        try (RangeReader reader = reader(budget)) {
            for (Group group : ofSluice) {
                OfflineGroup offline = shared.sibling(settings(group, budget), admin);
                boolean findOldest = group.hosted().filter(Hosted::running).isEmpty();
                try {
                    found.put(group.id(), GroupInspector.describe(offline, reader, records, findOldest));
                } catch (SluiceException e) {
                    failed.put(group.id(), e);
                }
            }
        }
        return new Descriptions(found, failed);
    }

    /** Returns the groups that are Sluice's, having asked for what describing them takes. */
    private static List<Group> request(BatchedAdmin admin, List<Group> groups) {
        List<Group> ofSluice = new ArrayList<>();
        Set<String> topics = new HashSet<>();
        for (Group group : groups) {
            Map<TopicPartition, OffsetAndMetadata> commits =
                    group.hosted().isPresent() ? Map.of() : commits(admin, group);
            if (group.hosted().isPresent()
                    || commits.values().stream()
                            .anyMatch(commit -> commit.metadata().startsWith(CommitMetadata.PREFIX))) {
                ofSluice.add(group);
                commits.keySet().forEach(id -> topics.add(id.topic()));
                group.hosted().ifPresent(hosted -> topics.add(hosted.topic()));
            }
        }
        admin.requestMembers(ofSluice.stream()
                .filter(group -> group.hosted().isEmpty())
                .map(Group::id)
                .toList());
        admin.requestBounds(topics);
        return ofSluice;
    }

    private static Map<TopicPartition, OffsetAndMetadata> commits(BatchedAdmin admin, Group group) {
        try {
            return admin.committed(group.id());
        } catch (KafkaException e) {
            // Kafka may list groups that this login may not describe.
            if (e instanceof GroupAuthorizationException || e instanceof GroupIdNotFoundException) {
                return Map.of();
            }
            throw e;
        }
    }

    void readUnacked(
            Group group,
            Map<TopicPartition, Long> from,
            ReadBudget budget,
            Predicate<ConsumerRecord<byte[], byte[]>> action) {
        OfflineGroup offline = shared.sibling(settings(group, budget), shared.kafka.admin);
        offline.context.plainly("show its messages", () -> {
            GroupState state = offline.state();
            Map<TopicPartition, Checkpoint> checkpoints = offline.checkpoints(state, offline.requirePartitions(state));
            Map<TopicPartition, Long> ends = offline.kafka.offsets(checkpoints.keySet(), OffsetSpec.latest());
            try (RangeReader reader = reader(budget)) {
                checkpoints.forEach((id, checkpoint) -> new UnackedReader(checkpoint, offline.context.settings.ordering)
                        .read(reader, id, from.getOrDefault(id, 0L), ends.getOrDefault(id, 0L), action));
            }
            return true;
        });
    }

    private RangeReader reader(ReadBudget budget) {
        Settings settings = new Settings(null);
        settings.budget = budget;
        return shared.sibling(settings, shared.kafka.admin).kafka.newRangeReader();
    }

    private static Settings settings(Group group, ReadBudget budget) {
        Settings settings = new Settings(group.id());
        group.hosted().ifPresent(hosted -> {
            settings.topics = List.of(hosted.topic());
            settings.origin = hosted.origin();
            settings.epoch = hosted.epoch();
            settings.commits = hosted.commits();
            settings.ordering = hosted.ordering();
            settings.deadLetterTopic = hosted.deadLetterTopic().orElse(null);
            settings.budget = budget;
        });
        return settings;
    }
}
