package dev.sluice.internal.admin;

import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.checkpoint.PartitionReport.Access;
import dev.sluice.internal.checkpoint.PartitionReport.Kind;
import dev.sluice.internal.checkpoint.PartitionReport.Owner;
import dev.sluice.spi.KafkaAdmin;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/**
 * A group's members and commits at one moment.
 *
 * @param inUse the partitions that the subscription reads, as far as can be told from outside
 * @param running whether the group has members, or a standalone subscriber has committed within its session
 */
record GroupState(
        Collection<MemberDescription> members,
        Map<TopicPartition, OffsetAndMetadata> commits,
        Map<TopicPartition, PartitionReport> reports,
        Set<TopicPartition> inUse,
        boolean running) {

    /** Returns the state of a subscription that has commits and no consumer group. */
    static GroupState of(Map<TopicPartition, OffsetAndMetadata> commits, Set<TopicPartition> partitions) {
        return new GroupState(List.of(), commits, reportsIn(commits), partitions, false);
    }

    private static Map<TopicPartition, PartitionReport> reportsIn(Map<TopicPartition, OffsetAndMetadata> commits) {
        Map<TopicPartition, PartitionReport> reports = new HashMap<>();
        commits.forEach((id, commit) -> reports.put(id, CommitMetadata.report(commit.metadata())));
        return reports;
    }

    /** The named partitions are those of the subscription's settings, if it has any. */
    static GroupState read(KafkaAdmin admin, String group, Set<TopicPartition> named) {
        Optional<ConsumerGroupDescription> description = admin.group(group);
        Collection<MemberDescription> members =
                description.map(ConsumerGroupDescription::members).orElse(List.of());
        // A member that runs transactions nearly always has one open, and its last finished commit will do.
        Map<TopicPartition, OffsetAndMetadata> commits = admin.committed(group, members.isEmpty());
        Map<TopicPartition, PartitionReport> reports = reportsIn(commits);

        Set<TopicPartition> inUse = new HashSet<>(named);
        if (named.isEmpty()) {
            // Only a settled assignment shows which of the committed topics the group no longer reads.
            members.forEach(member -> inUse.addAll(member.assignment().topicPartitions()));
            Set<String> topics = inUse.stream().map(TopicPartition::topic).collect(Collectors.toSet());
            boolean settled = !topics.isEmpty()
                    && description.filter(KafkaAdmin::isStable).isPresent();
            commits.keySet().stream()
                    .filter(id -> !settled || topics.contains(id.topic()))
                    .forEach(inUse::add);
            // A partition that was added has no commit until a member has read it.
            admin.describe(inUse.stream()
                            .filter(id -> reports.getOrDefault(id, PartitionReport.NONE)
                                    .owner()
                                    .wholeTopics())
                            .map(TopicPartition::topic)
                            .distinct()
                            .toList())
                    .forEach((name, topic) ->
                            topic.partitions().forEach(info -> inUse.add(new TopicPartition(name, info.partition()))));
        }
        long now = Instant.now().getEpochSecond();
        boolean standalone =
                reports.values().stream().anyMatch(report -> report.owner().runningUntil() > now);
        return new GroupState(members, commits, reports, inUse, standalone || !members.isEmpty());
    }

    PartitionReport report(TopicPartition id) {
        return reports.getOrDefault(id, PartitionReport.NONE);
    }

    /** Returns what some partition's owner has said of itself. The members of a subscription are expected to agree. */
    Owner owner() {
        return inUse.stream()
                .map(id -> report(id).owner())
                .filter(owner -> owner.kind() != Kind.UNKNOWN)
                .max(Comparator.comparing(Owner::hasDeadLetters).thenComparing(Owner::deadLetterTopic))
                .orElse(PartitionReport.NONE.owner());
    }

    boolean isPaused() {
        return inUse.stream().anyMatch(id -> report(id).commands().paused());
    }

    /** Returns why the last owner of some partition takes no commands, or {@link Access#FOLLOWS}. */
    Access access() {
        return inUse.stream()
                .map(id -> report(id).owner().access())
                .max(Comparator.naturalOrder())
                .orElse(Access.FOLLOWS);
    }

    /** Returns the partitions in use whose reports pass this test, in order. */
    List<TopicPartition> where(Predicate<PartitionReport> test) {
        return inUse.stream()
                .filter(id -> test.test(report(id)))
                .sorted(Comparator.comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition))
                .toList();
    }

    /** Names the member that holds the partition, by its client id and host. */
    Optional<String> member(TopicPartition id) {
        return members.stream()
                .filter(member -> member.assignment().topicPartitions().contains(id))
                .map(member -> member.groupInstanceId().orElse(member.clientId()) + " on "
                        + member.host().replaceFirst("^/", ""))
                .findFirst();
    }
}
