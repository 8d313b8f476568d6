package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.collect.Comparators;
import com.google.protobuf.util.Durations;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.DeadLetterPolicyOrBuilder;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.SubscriptionOrBuilder;
import dev.sluice.server.filter.Filter;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/** What a subscription's settings may be, and their defaults. */
public final class SubscriptionRules {
    public static final Set<String> FIXED = Set.of(
            "name",
            "topic",
            "enable_message_ordering",
            "filter",
            "detached",
            "tags",
            "state",
            "topic_message_retention_duration",
            "analytics_hub_subscription_info");

    private static final Set<String> ACTED_ON = Set.of(
            "name",
            "topic",
            "push_config",
            "bigquery_config",
            "cloud_storage_config",
            "ack_deadline_seconds",
            "retain_acked_messages",
            "message_retention_duration",
            "labels",
            "enable_message_ordering",
            "expiration_policy",
            "filter",
            "dead_letter_policy",
            "retry_policy",
            "detached",
            "enable_exactly_once_delivery",
            "topic_message_retention_duration",
            "state");

    private static final int EXACTLY_ONCE_DEADLINE_SECONDS = 60;
    private static final int MAX_FILTER_BYTES = 256;
    private static final int FEWEST_ATTEMPTS = 5;
    private static final int MOST_ATTEMPTS = 100;
    private static final Duration SHORTEST_TTL = Duration.ofDays(1);
    private static final Duration DEFAULT_TTL = Duration.ofDays(31);
    private static final Duration DEFAULT_MINIMUM_BACKOFF = Duration.ofSeconds(10);
    private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(10);

    private SubscriptionRules() {}

    /**
     * Checks the settings and fills in the defaults.
     *
     * @param before the settings that these replace, or the default instance
     * @param kept the longest that the topic's Kafka topic can keep a record
     */
    public static Subscription complete(Subscription requested, Subscription before, Duration kept) {
        Fields.only(requested, ACTED_ON);
        Fields.labels(requested.getLabelsMap());

        if (requested.getDetached() && !before.getDetached()) {
            throw invalid("detached", "is set only by DetachSubscription");
        }
        checkFilter(requested);
        Subscription.Builder settings =
                requested.toBuilder().setState(Subscription.State.ACTIVE).clearTopicMessageRetentionDuration();
        if (before.hasTopicMessageRetentionDuration()) {
            settings.setTopicMessageRetentionDuration(before.getTopicMessageRetentionDuration());
        }

        completeDeadline(settings);
        completeRetention(settings, before, kept);
        completeExpiration(settings);
        if (settings.hasRetryPolicy()) {
            completeRetry(settings.getRetryPolicyBuilder());
        }
        if (settings.getDeadLetterPolicy().equals(DeadLetterPolicy.getDefaultInstance())) {
            settings.clearDeadLetterPolicy();
        } else {
            completeDeadLetter(settings.getDeadLetterPolicyBuilder());
        }
        return settings.build();
    }

    public static Optional<ResourceName> deadLetterTopic(SubscriptionOrBuilder settings) {
        return settings.hasDeadLetterPolicy()
                ? Optional.of(deadLetterTopic(settings.getDeadLetterPolicy()))
                : Optional.empty();
    }

    private static ResourceName deadLetterTopic(DeadLetterPolicyOrBuilder policy) {
        return ResourceName.topic("dead_letter_policy.dead_letter_topic", policy.getDeadLetterTopic());
    }

    private static void checkFilter(Subscription settings) {
        Fields.atMostBytes("filter", settings.getFilterBytes().size(), MAX_FILTER_BYTES);
        try {
            Filter.parse(settings.getFilter());
        } catch (IllegalArgumentException e) {
            throw invalid("filter", "is malformed: " + e.getMessage());
        }
    }

    private static void completeDeadline(Subscription.Builder settings) {
        if (settings.getAckDeadlineSeconds() == 0) {
            settings.setAckDeadlineSeconds(
                    settings.getEnableExactlyOnceDelivery()
                            ? EXACTLY_ONCE_DEADLINE_SECONDS
                            : Fields.SHORTEST_DEADLINE_SECONDS);
        }
        Fields.between(
                "ack_deadline_seconds",
                settings.getAckDeadlineSeconds(),
                Fields.SHORTEST_DEADLINE_SECONDS,
                Fields.LONGEST_DEADLINE_SECONDS);
    }

    private static void completeRetention(Subscription.Builder settings, Subscription before, Duration kept) {
        if (!settings.hasMessageRetentionDuration()) {
            settings.setMessageRetentionDuration(Fields.toProto(Comparators.min(Fields.DEFAULT_RETENTION, kept)));
        } else if (!before.hasMessageRetentionDuration()
                || !settings.getMessageRetentionDuration().equals(before.getMessageRetentionDuration())) {
            Duration retention = Fields.between(
                    "message_retention_duration",
                    settings.getMessageRetentionDuration(),
                    Fields.SHORTEST_RETENTION,
                    Fields.LONGEST_RETENTION);
            Fields.keptByKafka(retention, kept);
        }
    }

    private static void completeExpiration(Subscription.Builder settings) {
        if (!settings.hasExpirationPolicy()) {
            settings.getExpirationPolicyBuilder().setTtl(Fields.toProto(DEFAULT_TTL));
        } else if (settings.getExpirationPolicy().hasTtl()) {
            String field = "expiration_policy.ttl";
            Duration ttl = Fields.between(
                    field, settings.getExpirationPolicy().getTtl(), SHORTEST_TTL, Fields.toJava(Durations.MAX_VALUE));
            if (ttl.compareTo(Fields.toJava(settings.getMessageRetentionDuration())) < 0) {
                throw invalid(
                        field,
                        "must be at least the message_retention_duration, which is "
                                + Durations.toString(settings.getMessageRetentionDuration()));
            }
        }
    }

    private static void completeRetry(RetryPolicy.Builder policy) {
        if (!policy.hasMinimumBackoff()) {
            policy.setMinimumBackoff(Fields.toProto(DEFAULT_MINIMUM_BACKOFF));
        }
        if (!policy.hasMaximumBackoff()) {
            policy.setMaximumBackoff(Fields.toProto(LONGEST_BACKOFF));
        }
        Duration minimum = Fields.between(
                "retry_policy.minimum_backoff", policy.getMinimumBackoff(), Duration.ZERO, LONGEST_BACKOFF);
        Fields.between("retry_policy.maximum_backoff", policy.getMaximumBackoff(), minimum, LONGEST_BACKOFF);
    }

    private static void completeDeadLetter(DeadLetterPolicy.Builder policy) {
        deadLetterTopic(policy);
        if (policy.getMaxDeliveryAttempts() == 0) {
            policy.setMaxDeliveryAttempts(FEWEST_ATTEMPTS);
        }
        Fields.between(
                "dead_letter_policy.max_delivery_attempts",
                policy.getMaxDeliveryAttempts(),
                FEWEST_ATTEMPTS,
                MOST_ATTEMPTS);
    }

    public static boolean isExport(Subscription settings) {
        return !settings.getBigqueryConfig().getTable().isEmpty()
                || !settings.getCloudStorageConfig().getBucket().isEmpty();
    }
}
