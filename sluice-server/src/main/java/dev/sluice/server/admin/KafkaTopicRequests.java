package dev.sluice.server.admin;

import dev.sluice.Snapshot;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.TopicSpec;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicIdException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** The requests by which the server changes its Kafka topics, and finds where they end. They block. */
public final class KafkaTopicRequests {
    private KafkaTopicRequests() {}

    /** Makes a topic, waits until it can be used, and returns its id. */
    static Uuid create(KafkaAdmin admin, TopicSpec spec) {
        Uuid id = Failures.naming(
                "Create", spec.name(), () -> KafkaAdmin.await(admin.create(spec).topicId(spec.name())));
        admin.awaitLeaders(spec.name(), KafkaSettings.PATIENCE);
        return id;
    }

    /** By id, so that a topic that somebody else has made under the same name is safe. */
    public static void delete(KafkaAdmin admin, String topic, Uuid id) {
        TopicCollection ids = TopicCollection.ofTopicIds(List.of(id));
        try {
            Failures.naming(
                    "Delete",
                    topic,
                    () -> admin.call(client -> client.deleteTopics(ids).all()));
        } catch (UnknownTopicIdException deletedAlready) {
            return;
        }
        // The controller confirms before the brokers know, and until they do the topic would pass for somebody else's.
        KafkaAdmin.awaitTrue(
                topic + " to go", KafkaSettings.PATIENCE, () -> !admin.id(topic).equals(Optional.of(id)));
    }

    /** Asks in one request. It leaves out the topics that have no limit, are gone, or may not be described. */
    static Map<String, Duration> retentions(KafkaAdmin admin, List<String> topics) {
        List<ConfigResource> resources = topics.stream()
                .map(topic -> new ConfigResource(ConfigResource.Type.TOPIC, topic))
                .toList();
        Map<String, Duration> found = new HashMap<>();
        admin.call(client -> KafkaFuture.completedFuture(
                        client.describeConfigs(resources).values()))
                .forEach((topic, answer) -> retention(answer).ifPresent(kept -> found.put(topic.name(), kept)));
        return found;
    }

    private static Optional<Duration> retention(KafkaFuture<Config> answer) {
        try {
            return Optional.ofNullable(KafkaAdmin.await(answer).get("retention.ms"))
                    .map(setting -> Duration.ofMillis(Long.parseLong(setting.value())))
                    .filter(kept -> !kept.isNegative());
        } catch (UnknownTopicOrPartitionException | AuthorizationException unknown) {
            return Optional.empty();
        }
    }

    static void setRetention(KafkaAdmin admin, String topic, Duration retention) {
        ConfigEntry entry = new ConfigEntry("retention.ms", String.valueOf(retention.toMillis()));
        Map<ConfigResource, Collection<AlterConfigOp>> change = Map.of(
                new ConfigResource(ConfigResource.Type.TOPIC, topic),
                List.of(new AlterConfigOp(entry, AlterConfigOp.OpType.SET)));
        Failures.naming(
                "AlterConfigs",
                topic,
                () -> admin.call(
                        client -> client.incrementalAlterConfigs(change).all()));
    }

    public static Map<TopicPartition, Long> endOffsets(KafkaAdmin admin, String topic) {
        return admin.endOffsets(describe(admin, topic), IsolationLevel.READ_UNCOMMITTED);
    }

    /** Where a new subscription starts: before any transaction that is still open, so that it misses none of that. */
    public static Snapshot end(KafkaAdmin admin, String topic) {
        TopicDescription found = describe(admin, topic);
        return Snapshot.at(found.topicId(), admin.endOffsets(found, IsolationLevel.READ_COMMITTED));
    }

    private static TopicDescription describe(KafkaAdmin admin, String topic) {
        return admin.describe(topic)
                .orElseThrow(() -> new UnknownTopicOrPartitionException("There is no topic " + topic));
    }
}
