package dev.sluice.server.kafka;

import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** How long a Kafka topic keeps records, and how large a record it takes. */
public record KafkaTopicLimits(Duration retention, int maxRecordBytes) {
    private static final Duration FOR_EVER = Duration.ofDays(36_500);

    /** Asks Kafka. Empty if there is no such Kafka topic. */
    public static Optional<KafkaTopicLimits> find(KafkaAdmin admin, String kafkaTopic) {
        return settings(admin, kafkaTopic).map(KafkaTopicLimits::of);
    }

    /** Empty if there is no such Kafka topic. It throws if the server may not read them. */
    public static Optional<Map<String, String>> settings(KafkaAdmin admin, String kafkaTopic) {
        try {
            return Optional.of(Failures.naming(
                    "DescribeConfigs", kafkaTopic, () -> KafkaAdmin.await(admin.requestSettings(kafkaTopic))));
        } catch (UnknownTopicOrPartitionException missing) {
            return Optional.empty();
        }
    }

    private static KafkaTopicLimits of(Map<String, String> settings) {
        long millis = Long.parseLong(settings.getOrDefault("retention.ms", "-1"));
        boolean expires = settings.getOrDefault("cleanup.policy", "").contains("delete");
        return new KafkaTopicLimits(
                expires && millis >= 0 && millis < FOR_EVER.toMillis() ? Duration.ofMillis(millis) : FOR_EVER,
                KafkaAdmin.maxMessageBytes(settings));
    }
}
