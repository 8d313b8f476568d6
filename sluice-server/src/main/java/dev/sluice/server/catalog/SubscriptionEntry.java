package dev.sluice.server.catalog;

import com.google.common.collect.Comparators;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.spi.ServerGroups;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/**
 * A subscription.
 *
 * @param incarnation tells it from earlier ones of the same name
 * @param createdAt the ends of the Kafka topic when it was created
 * @param ends the ends of the Kafka topic when its topic was deleted, and empty until then
 */
public record SubscriptionEntry(
        Subscription settings,
        int incarnation,
        Source source,
        Map<TopicPartition, Long> createdAt,
        Map<TopicPartition, Long> ends,
        StoredPosition position,
        Instant lastUsed)
        implements Entry {

    @Override
    public String name() {
        return settings.getName();
    }

    public ResourceName resource() {
        return ResourceName.subscription("name", name());
    }

    /** Its Kafka consumer group. */
    public String group() {
        return group(resource(), incarnation);
    }

    public static String group(ResourceName name, int incarnation) {
        return ServerGroups.name(name.project(), name.id(), incarnation);
    }

    /** Its own, or that which its topic had when it was deleted, if that is longer. */
    public Duration retention() {
        return Comparators.max(
                Fields.toJava(settings.getMessageRetentionDuration()),
                Fields.toJava(settings.getTopicMessageRetentionDuration()));
    }

    public boolean topicDeleted() {
        return settings.getTopic().equals(ResourceName.DELETED_TOPIC);
    }

    /** Whether the other is this subscription, with no seek between. */
    public boolean sameEpoch(SubscriptionEntry other) {
        return incarnation == other.incarnation && position.epoch() == other.position.epoch();
    }

    public SubscriptionEntry withSettings(Subscription changed) {
        return new SubscriptionEntry(changed, incarnation, source, createdAt, ends, position, lastUsed);
    }

    public SubscriptionEntry withEnds(Map<TopicPartition, Long> offsets) {
        return new SubscriptionEntry(settings, incarnation, source, createdAt, offsets, position, lastUsed);
    }

    public SubscriptionEntry withPosition(StoredPosition moved) {
        return new SubscriptionEntry(settings, incarnation, source, createdAt, ends, moved, lastUsed);
    }

    public SubscriptionEntry usedAt(Instant time) {
        return new SubscriptionEntry(settings, incarnation, source, createdAt, ends, position, time);
    }
}
