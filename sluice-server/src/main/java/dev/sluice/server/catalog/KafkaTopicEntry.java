package dev.sluice.server.catalog;

import java.time.Duration;
import org.apache.kafka.common.Uuid;

/**
 * A Kafka topic that Sluice created, and so may reconfigure and delete. It outlives its Pub/Sub topic while anything
 * still reads it. Its stored kind is "log".
 *
 * @param retention what its {@code retention.ms} was last set to
 */
public record KafkaTopicEntry(String name, Uuid id, Duration retention) implements Entry {
    /** A Kafka topic that Kafka is about to be asked for, and so has no id yet. */
    public static KafkaTopicEntry intended(String name, Duration retention) {
        return new KafkaTopicEntry(name, Uuid.ZERO_UUID, retention);
    }

    public boolean isIntended() {
        return id.equals(Uuid.ZERO_UUID);
    }

    /** Kafka may be asked to delete it at any time from now on, so it must never be used again. */
    public KafkaTopicEntry doomed() {
        return new KafkaTopicEntry(name, id, Duration.ZERO);
    }

    public boolean isDoomed() {
        return retention.isZero();
    }
}
