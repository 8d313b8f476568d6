package dev.sluice.server.kafka;

import dev.sluice.spi.KafkaAdmin;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.MemberToRemove;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Housekeeping of the consumer groups of the server's subscriptions. None of it fails the caller if Kafka refuses. */
public final class SubscriptionGroups {
    /** The one member of each subscription's group. A successor of the same id takes over at once and fences it. */
    public static final String INSTANCE_ID = "sluice-server";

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

    /** A static member stays in its group after it has closed, and while it does nobody else can change the group. */
    public static void vacate(KafkaAdmin admin, String group) {
        try {
            admin.call(client -> client.removeMembersFromConsumerGroup(
                            group, new RemoveMembersFromConsumerGroupOptions(List.of(new MemberToRemove(INSTANCE_ID))))
                    .all());
        } catch (KafkaException e) {
            LOG.debug("Group {} has no member to remove", group, e);
        }
    }

    /** A group that stays behind does no harm, and Kafka expires it. */
    public static void deleteGroup(KafkaAdmin admin, String group) {
        vacate(admin, group);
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
