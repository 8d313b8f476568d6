package dev.sluice.server.catalog;

import com.google.common.collect.Comparators;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Pattern;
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

    private static final Pattern GROUP = Pattern.compile("sluice\\.[^.]+\\..+\\.[0-9a-f]{8}");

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
        return "sluice." + name.project() + "." + name.id() + "."
                + HexFormat.of().toHexDigits(incarnation);
    }

    /** Whether a server has named this group, also if its subscription is gone. */
    public static boolean isGroup(String group) {
        return GROUP.matcher(group).matches();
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
