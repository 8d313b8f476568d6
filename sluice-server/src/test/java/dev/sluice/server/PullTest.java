package dev.sluice.server;

import static dev.sluice.server.Pubsub.PATIENCE;
import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.message;
import static dev.sluice.server.Pubsub.text;
import static dev.sluice.server.Pubsub.texts;
import static dev.sluice.server.Pubsub.unique;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.util.Durations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.PullResponse;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.SubscriberGrpc;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Publish, Pull, leases, retries and dead letters. */
@ExtendWith(SharedServer.class)
class PullTest {
    private final Pubsub pubsub;
    private final String topic;

    PullTest(Pubsub pubsub) {
        this.pubsub = pubsub;
        this.topic = pubsub.topic();
    }

    @Test
    void aMessageArrivesWholeAndIsTheSameWhenItComesAgain() {
        String subscription = pubsub.subscription(topic);
        PubsubMessage full = message("päyload")
                .putAttributes("kind", "ü")
                .putAttributes("empty", "")
                .setOrderingKey("clé")
                .build();
        PubsubMessage bare = PubsubMessage.newBuilder()
                .putAttributes("only", "this")
                .setOrderingKey("clé")
                .build();
        long before = System.currentTimeMillis();
        List<String> ids = pubsub.publish(topic, List.of(full, bare));
        assertThat(ids).doesNotHaveDuplicates().allMatch(id -> id.matches("[1-9]\\d*"));

        List<ReceivedMessage> received = pubsub.pull(subscription, 2);
        assertThat(received).map(one -> one.getMessage().getMessageId()).isEqualTo(ids);
        assertThat(received)
                .map(one -> one.getMessage().toBuilder()
                        .clearMessageId()
                        .clearPublishTime()
                        .build())
                .containsExactly(full, bare);
        ReceivedMessage first = received.get(0);
        assertThat(Timestamps.toMillis(first.getMessage().getPublishTime()))
                .isBetween(before, System.currentTimeMillis());

        pubsub.nack(subscription, first);
        ReceivedMessage again = pubsub.pullOne(subscription);
        assertThat(again.getMessage()).isEqualTo(first.getMessage());
        assertThat(again.getAckId()).isNotEqualTo(first.getAckId()).hasSizeLessThan(50);
        assertThat(again.getDeliveryAttempt()).isZero();
    }

    @Test
    void aPublishOfExactlyTheLimitArrivesAndALargerOneChangesNothing() {
        String subscription = pubsub.subscription(topic);
        int framing = PublishRequest.newBuilder()
                        .setTopic(topic)
                        .addMessages(sized(9_000_000))
                        .build()
                        .getSerializedSize()
                - 9_000_000;
        int largest = 10_000_000 - framing;
        assertRefused(INVALID_ARGUMENT, "10000000 bytes", () -> pubsub.publish(topic, sized(largest + 1)));
        assertRefused(INVALID_ARGUMENT, "10000000 bytes", () -> pubsub.publish(topic, sized(17 << 20)));
        assertRefused(
                INVALID_ARGUMENT,
                "messages[1]",
                () -> pubsub.publish(topic, List.of(message("fine").build(), PubsubMessage.getDefaultInstance())));
        pubsub.publisher
                .withCompression("gzip")
                .publish(PublishRequest.newBuilder()
                        .setTopic(topic)
                        .addMessages(sized(largest))
                        .build());
        assertThat(pubsub.pullOne(subscription).getMessage().getData().size()).isEqualTo(largest);
    }

    @Test
    void aResponseStaysWithinGrpcsStockLimitAndAThousandMessages() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, Collections.nCopies(9, sized(1 << 20).build()));
        for (int left = 9; left > 0; ) {
            List<ReceivedMessage> batch = pubsub.pullOnce(subscription, 5000, PATIENCE);
            assertThat(batch).hasSizeBetween(1, 3);
            pubsub.ack(subscription, batch);
            left -= batch.size();
        }
        pubsub.publish(topic, Collections.nCopies(1000, sized(1).build()));
        pubsub.publish(topic, Collections.nCopies(1000, sized(1).build()));
        assertThat(pubsub.pullOnce(subscription, 5000, PATIENCE)).hasSizeBetween(1, 1000);
    }

    @Test
    void aPullWaitsForAMessageAndOtherwiseAnswersEmptyBeforeItsDeadline() throws Exception {
        String subscription = pubsub.subscription(topic);
        assertThat(pubsub.pullNow(subscription)).isEmpty();
        assertThat(pubsub.pullOnce(subscription, 1, Duration.ofSeconds(4))).isEmpty();
        assertRefused(INVALID_ARGUMENT, "max_messages", () -> pubsub.pullOnce(subscription, 0, PATIENCE));

        SubscriberGrpc.SubscriberFutureStub stub = SubscriberGrpc.newFutureStub(pubsub.channel);
        PullRequest request = PullRequest.newBuilder()
                .setSubscription(subscription)
                .setMaxMessages(5)
                .build();
        Future<PullResponse> abandoned = stub.pull(request);
        Future<PullResponse> waiting = stub.pull(request);
        assertThat(pubsub.pullNow(subscription)).isEmpty();
        abandoned.cancel(true);
        assertThat(pubsub.pullNow(subscription)).isEmpty();
        pubsub.publish(topic, "awaited");
        assertThat(texts(waiting.get().getReceivedMessagesList())).containsExactly("awaited");
    }

    @Test
    void aLeaseLastsTheSubscriptionsDeadlineUnlessItIsReplaced() {
        String subscription = pubsub.subscription(topic);
        assertThat(pubsub.pullNow(subscription)).isEmpty();
        pubsub.update(subscription, s -> s.setAckDeadlineSeconds(10), "ack_deadline_seconds");
        pubsub.publish(topic, "extended", "lapses", "shortened");
        long pulledAt = System.nanoTime();
        List<ReceivedMessage> leased = pubsub.pull(subscription, 3);
        try (Pubsub elsewhere = new Pubsub(pubsub.endpoint)) {
            elsewhere.modifyDeadline(subscription, 600, leased.get(0));
            elsewhere.modifyDeadline(subscription, 1, leased.get(2));
        }
        ReceivedMessage shortened = pubsub.pullOne(subscription);
        assertThat(text(shortened)).isEqualTo("shortened");
        pubsub.ack(subscription, shortened);
        pubsub.drain(subscription, "lapses");
        assertThat(Duration.ofNanos(System.nanoTime() - pulledAt)).isGreaterThan(Duration.ofMillis(9900));
    }

    @Test
    void anOldAckIdAcksAMessageThatIsOutAgainAndMayBeRepeated() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, "one");
        ReceivedMessage first = pubsub.pullOne(subscription);
        pubsub.nack(subscription, first);
        ReceivedMessage second = pubsub.pullOne(subscription);
        pubsub.ack(subscription, first);
        pubsub.ack(subscription, first);
        pubsub.nack(subscription, second);
        pubsub.drain(subscription);
    }

    @Test
    void aRequestWithABadAckIdIsRefusedWhole() {
        String subscription = pubsub.subscription(topic);
        String other = pubsub.subscription(topic);
        pubsub.publish(topic, "one");
        ReceivedMessage mine = pubsub.pullOne(subscription);
        ReceivedMessage malformed =
                ReceivedMessage.newBuilder().setAckId("nonsense").build();
        assertRefused(INVALID_ARGUMENT, "ack_ids must not be empty", () -> pubsub.ack(subscription));
        assertRefused(INVALID_ARGUMENT, "nonsense", () -> pubsub.ack(subscription, mine, malformed));
        assertRefused(INVALID_ARGUMENT, "ack_ids", () -> pubsub.ack(subscription, mine, pubsub.pullOne(other)));
        assertRefused(
                INVALID_ARGUMENT, "524288 bytes", () -> pubsub.ack(subscription, Collections.nCopies(40_000, mine)));
        assertRefused(INVALID_ARGUMENT, "ack_deadline_seconds", () -> pubsub.modifyDeadline(subscription, 601, mine));
        assertRefused(INVALID_ARGUMENT, "ack_deadline_seconds", () -> pubsub.modifyDeadline(subscription, -1, mine));
        pubsub.nack(subscription, mine);
        pubsub.drain(subscription, "one");
    }

    @Test
    void aRetryPolicyDelaysEachFailureLonger() {
        String subscription = pubsub.subscription(
                topic, s -> s.setRetryPolicy(RetryPolicy.newBuilder().setMinimumBackoff(Durations.fromMillis(500))));
        pubsub.publish(topic, "failing");
        ReceivedMessage message = pubsub.pullOne(subscription);
        for (long atLeast : new long[] {500, 750}) {
            long nackedAt = System.nanoTime();
            pubsub.nack(subscription, message);
            message = pubsub.pullOne(subscription);
            assertThat(Duration.ofNanos(System.nanoTime() - nackedAt))
                    .isGreaterThanOrEqualTo(Duration.ofMillis(atLeast));
        }
    }

    @Test
    void theLastFailureMovesAMessageToTheDeadLetterTopic() {
        String graveyard = pubsub.topic("projects/far/topics/" + unique("dead"));
        String graves = pubsub.subscription(graveyard);
        String subscription = withDeadLetters(graveyard);
        pubsub.publish(topic, message("poison").putAttributes("kind", "bad").setOrderingKey("k"));
        ReceivedMessage last = fail(subscription, 1, 5);

        PubsubMessage dead = pubsub.pullOne(graves).getMessage();
        assertThat(dead.getData().toStringUtf8()).isEqualTo("poison");
        assertThat(dead.getOrderingKey()).isEqualTo("k");
        String prefix = "CloudPubSubDeadLetterSource";
        assertThat(dead.getAttributesMap())
                .hasSize(12)
                .containsEntry("sluice.attempts", "5")
                .containsEntry("kind", "bad")
                .containsEntry(prefix + "DeliveryCount", "5")
                .containsEntry(prefix + "Subscription", idOf(subscription))
                .containsEntry(prefix + "SubscriptionProject", "local");
        String published = dead.getAttributesOrThrow(prefix + "TopicPublishTime");
        assertThat(published).matches("\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}\\+00:00");
        assertThat(OffsetDateTime.parse(published).toInstant().toEpochMilli())
                .isEqualTo(Timestamps.toMillis(last.getMessage().getPublishTime()));
        pubsub.drain(subscription);
    }

    @Test
    void deliveryGoesOnOnceTheDeadLetterTopicIsGone() {
        String graveyard = pubsub.topic();
        String subscription = withDeadLetters(graveyard);
        pubsub.publish(topic, "poison");
        fail(subscription, 1, 2);
        pubsub.deleteTopic(graveyard);
        fail(subscription, 3, 7);
        pubsub.drain(subscription, "poison");
    }

    private String withDeadLetters(String graveyard) {
        return pubsub.subscription(
                topic, s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(graveyard)));
    }

    private ReceivedMessage fail(String subscription, int firstAttempt, int lastAttempt) {
        ReceivedMessage message = null;
        for (int attempt = firstAttempt; attempt <= lastAttempt; attempt++) {
            message = pubsub.pullOne(subscription);
            assertThat(message.getDeliveryAttempt()).isEqualTo(attempt);
            pubsub.nack(subscription, message);
        }
        return message;
    }

    private static PubsubMessage.Builder sized(int bytes) {
        return PubsubMessage.newBuilder().setData(ByteString.copyFrom(new byte[bytes]));
    }
}
