package dev.sluice.server.catalog;

import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/**
 * The part of a Kafka topic that belongs to one Pub/Sub topic. A topic that is created under a deleted one's name
 * shares the Kafka topic for as long as the old topic's subscriptions need it.
 *
 * @param owned whether Sluice created the Kafka topic
 * @param incarnation tells this topic from others of the same name
 * @param starts the offsets of its first messages, where those are not zero
 */
public record Source(String kafkaTopic, boolean owned, long incarnation, Map<TopicPartition, Long> starts) {
    /** A Kafka topic that was there without Sluice. */
    public static Source foreign(String kafkaTopic) {
        return new Source(kafkaTopic, false, 0, Map.of());
    }
}
