package dev.sluice.server.api;

import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.Topic;
import java.time.Duration;
import java.util.Set;

/** What a topic's settings may be. */
public final class TopicRules {
    public static final Set<String> FIXED = Set.of("name", "state", "tags", "satisfies_pzs");

    private static final Set<String> ACTED_ON =
            Set.of("name", "labels", "message_retention_duration", "schema_settings", "state");

    private TopicRules() {}

    /**
     * Checks the settings, and returns them as they are stored.
     *
     * @param kept the longest that the topic's Kafka topic can keep a record
     */
    public static Topic complete(Topic topic, Duration kept) {
        Fields.only(topic, ACTED_ON);
        Fields.labels(topic.getLabelsMap());
        if (topic.hasMessageRetentionDuration()) {
            Duration retention = Fields.between(
                    "message_retention_duration",
                    topic.getMessageRetentionDuration(),
                    Fields.SHORTEST_RETENTION,
                    Fields.LONGEST_RETENTION);
            Fields.keptByKafka(retention, kept);
        }
        Topic.Builder stored = topic.toBuilder().clearState();
        if (topic.getSchemaSettings().equals(SchemaSettings.getDefaultInstance())) {
            stored.clearSchemaSettings();
        }
        return stored.build();
    }
}
