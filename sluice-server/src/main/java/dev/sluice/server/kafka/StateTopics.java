package dev.sluice.server.kafka;

import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.StateTopic;
import dev.sluice.spi.TopicSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.errors.TopicExistsException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Describes and makes the compacted topics in which the servers keep their own state. */
public final class StateTopics {
    private static final Logger LOG = LoggerFactory.getLogger(StateTopics.class);

    private StateTopics() {}

    /** Describes a topic whose readers need Kafka to keep the record of a removal for this long. */
    public static StateTopic compacted(String name, int partitions, Duration removalLifetime) {
        return new StateTopic(
                new TopicSpec(
                        name,
                        Optional.of(partitions),
                        List.of(Map.of("cleanup.policy", "compact")),
                        Map.of(
                                "segment.bytes", String.valueOf(32 << 20),
                                "delete.retention.ms",
                                        String.valueOf(Duration.ofDays(1).toMillis())),
                        KafkaSettings.MAX_RECORD_BYTES),
                Duration.ofMillis(Long.MAX_VALUE),
                removalLifetime);
    }

    /** Makes the topic if the cluster has none, and throws if its settings would lose state. */
    public static void ensure(KafkaAdmin admin, StateTopic topic) {
        String name = topic.name();
        try {
            if (KafkaTopicLimits.find(admin, name).isEmpty()) {
                Failures.naming("Create", name, () -> admin.create(topic.spec()));
                admin.awaitLeaders(name, KafkaSettings.PATIENCE);
            }
        } catch (TopicExistsException raced) {
            LOG.debug("Another server has just made {}", name, raced);
        }
        // The broker that is asked may hear of a new topic a moment after the server that made it.
        KafkaAdmin.awaitTrue(
                name,
                KafkaSettings.PATIENCE,
                () -> KafkaTopicLimits.find(admin, name).isPresent());
        topic.check(admin.settings(name));
        // This form of the call throws if the brokers give no topic ids.
        admin.describe(List.of(name));
    }
}
