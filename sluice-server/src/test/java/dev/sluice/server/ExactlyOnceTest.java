package dev.sluice.server;

import static dev.sluice.server.Pubsub.ackIds;
import static dev.sluice.server.Pubsub.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.entry;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.util.Durations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.rpc.ErrorInfo;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.protobuf.StatusProto;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class ExactlyOnceTest {
    private static final String INVALID = "PERMANENT_FAILURE_INVALID_ACK_ID";
    private static final String UNORDERED = "TRANSIENT_FAILURE_UNORDERED_ACK_ID";

    private final Pubsub pubsub;
    private final String topic;
    private final String subscription;

    ExactlyOnceTest(Pubsub pubsub) {
        this.pubsub = pubsub;
        this.topic = pubsub.topic();
        this.subscription = pubsub.subscription(
                topic, s -> s.setEnableExactlyOnceDelivery(true).setEnableMessageOrdering(true));
    }

    @Test
    void aConfirmedAckMayBeRepeatedButNotExtended() throws Exception {
        pubsub.publish(topic, "one");
        ReceivedMessage message = pubsub.pullOne(subscription);
        pubsub.ack(subscription, message);

        pubsub.ack(subscription, message);
        assertThat(failures(() -> pubsub.modifyDeadline(subscription, 10, message)))
                .containsExactly(entry(message.getAckId(), INVALID));
    }

    @Test
    void failuresThatDoNotFitTheClientsHeadersFailTheWholeCall() throws Exception {
        pubsub.publish(topic, Collections.nCopies(300, "stale").toArray(String[]::new));
        List<ReceivedMessage> held = pubsub.pull(subscription, 300);
        pubsub.nack(subscription, held.toArray(ReceivedMessage[]::new));

        assertThat(failures(() -> pubsub.ack(subscription, held.subList(0, 50))))
                .hasSize(50);
        Refusals.assertRefused(Code.INVALID_ARGUMENT, "maxInboundMetadataSize", () -> pubsub.ack(subscription, held));
    }

    @Test
    void onlyTheNewestIdIsValidAndTheOthersOfTheRequestAreApplied() throws Exception {
        pubsub.publish(topic, "lapses", "fine");
        List<ReceivedMessage> both = pubsub.pull(subscription, 2);
        pubsub.modifyDeadline(subscription, 1, both.get(0));
        ReceivedMessage again = pubsub.pullOne(subscription);
        assertThat(failures(() -> pubsub.ack(subscription, both)))
                .containsExactly(entry(both.get(0).getAckId(), INVALID));
        assertThat(failures(() -> pubsub.nack(subscription, both.get(1)))).hasSize(1);
        pubsub.nack(subscription, again);
        pubsub.drain(subscription, "lapses");
    }

    @Test
    void anOldIdStaysInvalidAfterAnotherDeliveryIsAcked() throws Exception {
        pubsub.publish(topic, "one");
        ReceivedMessage lapsed = pubsub.pullOne(subscription);
        pubsub.modifyDeadline(subscription, 1, lapsed);
        ReceivedMessage nacked = pubsub.pullOne(subscription);
        pubsub.nack(subscription, nacked);
        ReceivedMessage last = pubsub.pullOne(subscription);
        pubsub.ack(subscription, last);

        assertThat(failures(() -> pubsub.ack(subscription, lapsed, nacked, last)))
                .containsOnly(entry(lapsed.getAckId(), INVALID), entry(nacked.getAckId(), INVALID));
    }

    @Test
    void afterARestartOnlyTheIdThatWasAckedMayBeRepeated() throws Exception {
        pubsub.publish(topic, "acked", "lapses");
        List<ReceivedMessage> before = pubsub.pull(subscription, 2);
        pubsub.ack(subscription, before.get(0));
        pubsub.nack(subscription, before.get(1));
        pubsub.update(
                subscription,
                s -> s.setRetryPolicy(RetryPolicy.newBuilder().setMinimumBackoff(Durations.ZERO)),
                "retry_policy");
        pubsub.drain(subscription, "lapses");

        assertThat(failures(() -> pubsub.ack(subscription, before)))
                .containsExactly(entry(before.get(1).getAckId(), INVALID));
    }

    @Test
    void theIdOfADeadLetteredMessageIsInvalid() throws Exception {
        String dead = pubsub.topic();
        String letters = pubsub.subscription(dead);
        String limited = pubsub.subscription(
                topic,
                s -> s.setEnableExactlyOnceDelivery(true)
                        .setRetryPolicy(RetryPolicy.newBuilder()
                                .setMinimumBackoff(Durations.ZERO)
                                .setMaximumBackoff(Durations.ZERO))
                        .setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead)));
        pubsub.publish(topic, "one");
        for (int attempt = 1; attempt < 5; attempt++) {
            pubsub.nack(limited, pubsub.pullOne(limited));
        }
        ReceivedMessage last = pubsub.pullOne(limited);
        pubsub.nack(limited, last);
        pubsub.drain(letters, "one");

        assertThat(failures(() -> pubsub.ack(limited, last))).containsExactly(entry(last.getAckId(), INVALID));
    }

    @Test
    void anIdFromBeforeASeekFails() throws Exception {
        pubsub.publish(topic, "one");
        ReceivedMessage before = pubsub.pullOne(subscription);
        pubsub.seek(subscription, Timestamps.EPOCH);
        assertThat(failures(() -> pubsub.ack(subscription, before))).containsExactly(entry(before.getAckId(), INVALID));
        pubsub.drain(subscription, "one");
    }

    @Test
    void pullGivesOneMessageOfAKeyAndAStreamsAcksMustComeInOrder() throws Exception {
        pubsub.publishKeyed(topic, "key", "1", "2", "3", "4");
        pubsub.publish(topic, "marker");
        List<ReceivedMessage> pulled = pubsub.pull(subscription, 2);
        assertThat(texts(pulled)).containsExactlyInAnyOrder("1", "marker");
        pubsub.ack(subscription, pulled);
        try (TestStream stream = pubsub.stream(subscription)) {
            List<ReceivedMessage> batch = stream.take(3);
            assertThat(failures(() -> pubsub.ack(subscription, batch.get(1))))
                    .containsExactly(entry(batch.get(1).getAckId(), UNORDERED));

            stream.ack(List.of(batch.get(2), batch.get(0)));
            StreamingPullResponse.AcknowledgeConfirmation confirmation =
                    stream.next().getAcknowledgeConfirmation();
            assertThat(confirmation.getAckIdsList())
                    .containsExactly(batch.get(0).getAckId());
            assertThat(confirmation.getUnorderedAckIdsList())
                    .containsExactly(batch.get(2).getAckId());

            stream.send(StreamingPullRequest.newBuilder()
                    .addAllModifyDeadlineAckIds(ackIds(batch.subList(0, 2)))
                    .addAllModifyDeadlineSeconds(List.of(30, 60)));
            StreamingPullResponse.ModifyAckDeadlineConfirmation modified =
                    stream.next().getModifyAckDeadlineConfirmation();
            assertThat(modified.getInvalidAckIdsList())
                    .containsExactly(batch.get(0).getAckId());
            assertThat(modified.getAckIdsList()).containsExactly(batch.get(1).getAckId());
            pubsub.ack(subscription, batch.get(2), batch.get(1));
        }
        pubsub.drain(subscription);
    }

    /** Reads the error as strictly as Google's Python client does. */
    static Map<String, String> failures(Runnable call) throws InvalidProtocolBufferException {
        Throwable thrown = catchThrowable(call::run);
        com.google.rpc.Status details = StatusProto.fromThrowable(thrown);
        assertThat(details.getCode()).as(thrown.toString()).isEqualTo(Code.INVALID_ARGUMENT.value());
        assertThat(details.getMessage()).isEqualTo(Status.fromThrowable(thrown).getDescription());
        ErrorInfo info = details.getDetails(0).unpack(ErrorInfo.class);
        assertThat(info.getReason()).isEqualTo("EXACTLY_ONCE_ACKID_FAILURE");
        assertThat(info.getDomain()).isEqualTo("pubsub.googleapis.com");
        return info.getMetadataMap();
    }
}
