package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.mask;
import static dev.sluice.server.Pubsub.message;
import static dev.sluice.server.Pubsub.unique;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.ALREADY_EXISTS;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.util.Durations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.ExpirationPolicy;
import com.google.pubsub.v1.ListSubscriptionsRequest;
import com.google.pubsub.v1.ListTopicSubscriptionsRequest;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateTopicRequest;
import dev.sluice.embedded.EmbeddedKafka;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class SubscriptionTest {
    private final Pubsub pubsub;
    private final String topic;

    SubscriptionTest(Pubsub pubsub) {
        this.pubsub = pubsub;
        this.topic = pubsub.topic();
    }

    @Test
    void readsBackWithGooglesDefaultsAndAGeneratedName() {
        Subscription created = pubsub.subscriber.createSubscription(
                Subscription.newBuilder().setTopic(topic).build());
        assertThat(created.getName()).startsWith("projects/local/subscriptions/");
        assertThat(pubsub.get(created.getName()))
                .isEqualTo(created)
                .isEqualTo(Subscription.newBuilder()
                        .setName(created.getName())
                        .setTopic(topic)
                        .setPushConfig(PushConfig.getDefaultInstance())
                        .setAckDeadlineSeconds(10)
                        .setMessageRetentionDuration(Durations.fromDays(7))
                        .setExpirationPolicy(ExpirationPolicy.newBuilder().setTtl(Durations.fromDays(31)))
                        .setState(Subscription.State.ACTIVE)
                        .build());
        assertRefused(ALREADY_EXISTS, idOf(created.getName()), () -> pubsub.subscriber.createSubscription(created));
    }

    @Test
    void needsItsTopicAndDeadLetterTopic() {
        assertRefused(NOT_FOUND, "(resource=absent)", () -> pubsub.subscription("projects/local/topics/absent"));
        DeadLetterPolicy policy = DeadLetterPolicy.newBuilder()
                .setDeadLetterTopic("projects/far/topics/graves")
                .build();
        assertRefused(
                NOT_FOUND, "(resource=graves)", () -> pubsub.subscription(topic, s -> s.setDeadLetterPolicy(policy)));
        String subscription = pubsub.subscription(topic);
        assertRefused(
                NOT_FOUND,
                "(resource=graves)",
                () -> pubsub.update(subscription, s -> s.setDeadLetterPolicy(policy), "dead_letter_policy"));
        assertThat(pubsub.get(subscription).hasDeadLetterPolicy()).isFalse();
    }

    @Test
    void anUpdateChangesWhatIsMaskedAndRevertsWhatIsAbsent() {
        String subscription =
                pubsub.subscription(topic, s -> s.putLabels("a", "b").setRetainAckedMessages(true));
        Subscription updated = pubsub.update(
                subscription,
                s -> s.putLabels("c", "d")
                        .setRetryPolicy(RetryPolicy.newBuilder().setMinimumBackoff(Durations.fromSeconds(2))),
                "ack_deadline_seconds",
                "retry_policy.minimum_backoff");
        assertThat(updated.getAckDeadlineSeconds()).isEqualTo(10);
        assertThat(updated.getLabelsMap()).containsOnlyKeys("a");
        assertThat(updated.getRetainAckedMessages()).isTrue();
        assertThat(updated.getRetryPolicy().getMinimumBackoff().getSeconds()).isEqualTo(2);
        assertThat(updated.getRetryPolicy().getMaximumBackoff().getSeconds()).isEqualTo(600);
        assertThat(pubsub.update(subscription, s -> s, "retry_policy").hasRetryPolicy())
                .isFalse();

        for (String fixed : List.of("topic", "filter", "enable_message_ordering", "detached", "state", "tags")) {
            assertRefused(INVALID_ARGUMENT, fixed, () -> pubsub.update(subscription, s -> s, fixed));
        }
        assertRefused(
                INVALID_ARGUMENT,
                "ack_deadline_seconds",
                () -> pubsub.update(subscription, s -> s.setAckDeadlineSeconds(601), "labels", "ack_deadline_seconds"));
        assertThat(pubsub.get(subscription).getLabelsMap()).containsOnlyKeys("a");
    }

    @Test
    void eachGetsEveryMessagePublishedAfterItsCreationInAnyProject() {
        String early = pubsub.subscription(topic);
        pubsub.publish(topic, "first");
        String project = "projects/" + unique("reader");
        String late = pubsub.subscription(topic, s -> s.setName(project + "/subscriptions/late"));
        pubsub.publish(topic, "second");
        pubsub.drain(early, "first", "second");
        pubsub.drain(late, "second");
        assertThat(pubsub.subscriber
                        .listSubscriptions(ListSubscriptionsRequest.newBuilder()
                                .setProject(project)
                                .build())
                        .getSubscriptionsList())
                .containsExactly(pubsub.get(late));
        assertThat(attached()).containsExactlyInAnyOrder(early, late);
    }

    @Test
    void detachingEndsStreamsAndPullsButLeavesItReadable() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, "one");
        try (TestStream stream = pubsub.stream(subscription)) {
            stream.take(1);
            pubsub.detach(subscription);
            stream.assertEnds(FAILED_PRECONDITION, "detached");
        }
        assertThat(pubsub.get(subscription).getDetached()).isTrue();
        assertThat(attached()).isEmpty();
        assertRefused(FAILED_PRECONDITION, "detached", () -> pubsub.pullNow(subscription));
        assertRefused(FAILED_PRECONDITION, "detached", () -> pubsub.seek(subscription, Timestamps.EPOCH));
        pubsub.delete(subscription);
    }

    @Test
    void deletingEndsStreamsAndDiscardsTheBacklog() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, "old");
        try (TestStream stream = pubsub.stream(subscription)) {
            stream.take(1);
            pubsub.delete(subscription);
            stream.assertEnds(NOT_FOUND, idOf(subscription));
        }
        assertRefused(NOT_FOUND, idOf(subscription), () -> pubsub.pullNow(subscription));
        pubsub.subscription(topic, s -> s.setName(subscription));
        pubsub.publish(topic, "new");
        pubsub.drain(subscription, "new");
    }

    @Test
    void theLogKeepsTheLongestRetentionThatIsPromised(EmbeddedKafka kafka) {
        String subscription = pubsub.subscription(topic, s -> s.setMessageRetentionDuration(Durations.fromDays(30)));
        Awaiting.until(() -> StockKafka.retention(kafka, idOf(topic)).toDays() == 30);
        pubsub.publisher.updateTopic(UpdateTopicRequest.newBuilder()
                .setTopic(Topic.newBuilder().setName(topic).setMessageRetentionDuration(Durations.fromDays(12)))
                .setUpdateMask(mask("message_retention_duration"))
                .build());
        assertThat(pubsub.get(subscription).getTopicMessageRetentionDuration()).isEqualTo(Durations.fromDays(12));
        assertThat(StockKafka.retention(kafka, idOf(topic))).hasDays(30);
        pubsub.delete(subscription);
        Awaiting.until(() -> StockKafka.retention(kafka, idOf(topic)).toDays() == 12);
    }

    @Test
    void aFilterSettlesWhatDoesNotMatch(EmbeddedKafka kafka) {
        String subscription = pubsub.subscription(topic, s -> s.setFilter("attributes.kind != \"noise\""));
        pubsub.publish(topic, message("dropped").putAttributes("kind", "noise"));
        pubsub.publish(topic, message("kept").putAttributes("kind", "signal"));
        pubsub.publish(topic, "bare");
        pubsub.drain(subscription, "kept", "bare");
        String group = StockKafka.group(kafka, subscription);
        Awaiting.until(() -> StockKafka.committed(kafka, group) == 3);
    }

    private List<String> attached() {
        return pubsub.publisher
                .listTopicSubscriptions(ListTopicSubscriptionsRequest.newBuilder()
                        .setTopic(topic)
                        .build())
                .getSubscriptionsList();
    }
}
