package dev.sluice.server;

import static dev.sluice.server.Pubsub.message;
import static dev.sluice.server.Pubsub.text;
import static dev.sluice.server.Pubsub.texts;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static io.grpc.Status.Code.OK;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class StreamingPullTest {
    private final Pubsub pubsub;
    private final String topic;
    private final String subscription;

    StreamingPullTest(Pubsub pubsub) {
        this.pubsub = pubsub;
        this.topic = pubsub.topic();
        this.subscription = pubsub.subscription(topic);
    }

    @Test
    void sendingStopsAtTheMessageLimitUntilAnyKindOfSettlingFreesIt() {
        pubsub.publish(topic, "a", "b", "c", "d", "e");
        try (TestStream stream = pubsub.stream(subscription, first -> first.setMaxOutstandingMessages(2))) {
            List<ReceivedMessage> held = stream.take(2);
            assertThat(stream.rest()).isEmpty();
            pubsub.ack(subscription, held.get(0));
            List<ReceivedMessage> third = stream.take(1);
            stream.ack(held.subList(1, 2));
            List<ReceivedMessage> fourth = stream.take(1);
            assertThat(stream.rest()).isEmpty();
            pubsub.nack(subscription, third.get(0));
            stream.send(StreamingPullRequest.newBuilder()
                    .addModifyDeadlineAckIds(fourth.get(0).getAckId())
                    .addModifyDeadlineSeconds(0));
            assertThat(texts(stream.take(2))).isSubsetOf("c", "d", "e");
            assertThat(stream.rest()).isEmpty();
        }
    }

    @Test
    void aMessageLargerThanTheByteLimitGoesAlone() {
        pubsub.publish(topic, "x".repeat(5000), "y".repeat(5000));
        try (TestStream stream = pubsub.stream(subscription, first -> first.setMaxOutstandingBytes(1000))) {
            List<ReceivedMessage> held = stream.take(1);
            assertThat(stream.rest()).isEmpty();
            stream.ack(held);
            assertThat(text(stream.take(1).get(0))).startsWith("y");
        }
    }

    @Test
    void everyResponseCarriesThePropertiesAndFollowsAnUpdate() {
        String ordered = pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true));
        try (TestStream stream = pubsub.stream(ordered)) {
            stream.send(StreamingPullRequest.newBuilder());
            assertThat(stream.next().getSubscriptionProperties().getMessageOrderingEnabled())
                    .isTrue();
            pubsub.update(ordered, s -> s.setEnableExactlyOnceDelivery(true), "enable_exactly_once_delivery");
            pubsub.publish(topic, "one");
            StreamingPullResponse response = stream.next();
            assertThat(response.getReceivedMessagesCount()).isOne();
            assertThat(response.getSubscriptionProperties().getExactlyOnceDeliveryEnabled())
                    .isTrue();
            assertThat(response.getSubscriptionProperties().getMessageOrderingEnabled())
                    .isTrue();
        }
    }

    @Test
    void leasesOutlastTheStreamAndFollowItsDeadline() {
        List<ReceivedMessage> held = new ArrayList<>();
        try (TestStream stream = pubsub.stream(subscription)) {
            pubsub.publish(topic, "long");
            held.addAll(stream.take(1));
            stream.send(StreamingPullRequest.newBuilder().setStreamAckDeadlineSeconds(10));
            stream.next();
            pubsub.publish(topic, "short");
            stream.take(1);
            stream.halfClose();
            assertThat(stream.end().getCode()).isEqualTo(OK);
        }
        pubsub.drain(subscription, "short");
        pubsub.nack(subscription, held.get(0));
        pubsub.drain(subscription, "long");
    }

    @Test
    void streamsTakeTurns() {
        try (TestStream one = pubsub.stream(subscription);
                TestStream two = pubsub.stream(subscription)) {
            assertThat(pubsub.pullNow(subscription)).isEmpty();
            List<ReceivedMessage> ofOne = new ArrayList<>();
            List<ReceivedMessage> ofTwo = new ArrayList<>();
            for (int i = 1; i <= 20; i++) {
                int published = i;
                pubsub.publish(topic, "m" + i);
                Awaiting.until(() -> {
                    ofOne.addAll(one.arrived());
                    ofTwo.addAll(two.arrived());
                    return ofOne.size() + ofTwo.size() == published;
                });
            }
            assertThat(ofOne).hasSizeBetween(8, 12);
        }
    }

    @Test
    void aClientThatStopsReadingIsSentLittleAndHoldsUpNobody() {
        int total = 600;
        try (Pubsub stalledConnection = new Pubsub(pubsub.endpoint);
                TestStream stalled = new TestStream(stalledConnection.channel, false)) {
            stalled.send(TestStream.opening(subscription));
            assertThat(pubsub.pullNow(subscription)).isEmpty();
            for (int i = 0; i < total / 60; i++) {
                pubsub.publish(
                        topic,
                        Collections.nCopies(60, message("x".repeat(100_000)).build()));
            }
            for (int received = 0; received < total * 3 / 4; ) {
                List<ReceivedMessage> batch = pubsub.pull(subscription, 10);
                pubsub.ack(subscription, batch);
                received += batch.size();
            }
        }
    }

    @Test
    void aBadRequestEndsTheStream() {
        assertOpeningRefused("stream_ack_deadline_seconds", first -> first.setStreamAckDeadlineSeconds(9));
        assertOpeningRefused("stream_ack_deadline_seconds", first -> first.setStreamAckDeadlineSeconds(0));
        assertOpeningRefused("subscription", StreamingPullRequest.Builder::clearSubscription);
        assertLaterRefused("subscription", later -> later.setSubscription(subscription));
        assertLaterRefused("max_outstanding_messages", later -> later.setMaxOutstandingMessages(1));
        assertLaterRefused("max_outstanding_bytes", later -> later.setMaxOutstandingBytes(1));
        assertLaterRefused("protocol_version", later -> later.setProtocolVersion(1));
        assertLaterRefused("stream_ack_deadline_seconds", later -> later.setStreamAckDeadlineSeconds(-1));
        assertLaterRefused("modify_deadline_seconds", later -> later.addModifyDeadlineSeconds(10));
        assertLaterRefused(
                "modify_deadline_seconds",
                later -> later.addModifyDeadlineSeconds(-1).addModifyDeadlineAckIds("x"));
        assertLaterRefused("ack_ids", later -> later.addAckIds("x"));
        pubsub.stream("projects/local/subscriptions/absent").assertEnds(NOT_FOUND, "(resource=absent)");
    }

    private void assertOpeningRefused(String field, UnaryOperator<StreamingPullRequest.Builder> first) {
        pubsub.stream(subscription, first).assertEnds(INVALID_ARGUMENT, field);
    }

    private void assertLaterRefused(String field, UnaryOperator<StreamingPullRequest.Builder> later) {
        TestStream stream = pubsub.stream(subscription);
        stream.send(later.apply(StreamingPullRequest.newBuilder()));
        stream.assertEnds(INVALID_ARGUMENT, field);
    }
}
