package dev.sluice.internal.admin;

import dev.sluice.spi.KafkaAdmin;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;

/**
 * Asks Kafka about many groups at once, and then answers the questions about each of them from memory. A failure reaches only the groups
 * that it concerns. It is for one thread and one look, since it never asks anything twice.
 */
final class BatchedAdmin extends KafkaAdmin {
    /** A look asks for only one time in each topic, which follows from its retention. So the kind of the question identifies it. */
    private record OffsetQuestion(TopicPartition partition, Class<?> kind) {}

    private final Map<String, Future<Map<TopicPartition, OffsetAndMetadata>>> commits = new HashMap<>();
    private final Map<String, KafkaFuture<ConsumerGroupDescription>> groups = new HashMap<>();
    private final Map<String, KafkaFuture<TopicDescription>> topics = new HashMap<>();
    private final Map<String, CompletableFuture<Map<String, String>>> settings = new HashMap<>();
    private final Map<OffsetQuestion, KafkaFuture<ListOffsetsResultInfo>> offsets = new HashMap<>();

    BatchedAdmin(KafkaAdmin shared, List<String> groupIds) {
        super(shared);
        var answers = client().listConsumerGroupOffsets(groupIds.stream()
                .collect(Collectors.toMap(id -> id, id -> new ListConsumerGroupOffsetsSpec())));
        groupIds.forEach(id -> commits.put(id, answers.partitionsToOffsetAndMetadata(id)));
    }

    /** Any other group is taken to have no members. */
    void requestMembers(List<String> groupIds) {
        groups.putAll(client().describeConsumerGroups(groupIds).describedGroups());
    }

    /** Call it once the commits have come, so that no commit lies beyond the end of its partition. */
    void requestBounds(Collection<String> names) {
        List<TopicPartition> partitions = requestTopics(names).keySet().stream()
                .flatMap(name -> partitionsIfKnown(name).stream())
                .toList();
        var unusedStarts = requestOffsets(partitions, OffsetSpec.earliest());
        var unusedEnds = requestOffsets(partitions, OffsetSpec.latest());
    }

    private List<TopicPartition> partitionsIfKnown(String topic) {
        try {
            return describe(List.of(topic)).values().stream()
                    .flatMap(found -> found.partitions().stream())
                    .map(info -> new TopicPartition(topic, info.partition()))
                    .toList();
        } catch (KafkaException thrownAgainForItsGroups) {
            return List.of();
        }
    }

    @Override
    public Map<TopicPartition, OffsetAndMetadata> committed(String group, boolean stable) {
        return withoutNulls(await(Objects.requireNonNull(commits.get(group))));
    }

    @Override
    public Optional<ConsumerGroupDescription> group(String group) {
        return Optional.ofNullable(groups.get(group)).flatMap(this::ifExists);
    }

    @Override
    public CompletableFuture<Map<String, String>> requestSettings(String topic) {
        return settings.computeIfAbsent(topic, super::requestSettings);
    }

    @Override
    public Map<String, KafkaFuture<TopicDescription>> requestTopics(Collection<String> names) {
        List<String> missing =
                names.stream().filter(name -> !topics.containsKey(name)).toList();
        if (!missing.isEmpty()) {
            topics.putAll(super.requestTopics(missing));
        }
        return names.stream()
                .distinct()
                .collect(Collectors.toMap(name -> name, name -> Objects.requireNonNull(topics.get(name))));
    }

    @Override
    public Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> requestOffsets(
            Collection<TopicPartition> partitions, OffsetSpec spec) {
        List<TopicPartition> missing = partitions.stream()
                .filter(id -> !offsets.containsKey(new OffsetQuestion(id, spec.getClass())))
                .toList();
        if (!missing.isEmpty()) {
            super.requestOffsets(missing, spec)
                    .forEach((id, answer) -> offsets.put(new OffsetQuestion(id, spec.getClass()), answer));
        }
        Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> answers = new HashMap<>();
        partitions.forEach(id -> answers.put(id, offsets.get(new OffsetQuestion(id, spec.getClass()))));
        return answers;
    }
}
