package dev.sluice.server.kafka;

import dev.sluice.spi.KafkaAdmin;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Housekeeping of the consumer groups of the server's subscriptions. None of it fails the caller if Kafka refuses. */
public final class SubscriptionGroups {

    private static final Logger LOG = LoggerFactory.getLogger(SubscriptionGroups.class);

    private SubscriptionGroups() {}

    /** Lets Kafka's tools show the lag of a group that has no member. Nothing depends on it, so it may fail. */
    public static void showOffsets(KafkaAdmin admin, String group, Map<TopicPartition, Long> offsets) {
        Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
        offsets.forEach((partition, offset) -> commits.put(partition, new OffsetAndMetadata(offset)));
        try {
            admin.commitFromOutside(group, commits);
        } catch (KafkaException e) {
            LOG.debug("Group {} shows its new offsets only from the next pull", group, e);
        }
    }

    /** A group that stays behind does no harm, and Kafka expires it. */
    public static void deleteGroup(KafkaAdmin admin, String group) {

        try {
            admin.call(client -> client.deleteConsumerGroups(List.of(group)).all());
        } catch (KafkaException e) {
            LOG.debug("Group {} is left to expire", group, e);
        }
    }

    /** A new cluster sets up its group coordinator on first use. This starts that, so that no caller waits for it. */
    public static void wakeCoordinator(KafkaAdmin admin) {
        var unused =
                admin.send(client -> client.listConsumerGroupOffsets("sluice").all());
    }
}
