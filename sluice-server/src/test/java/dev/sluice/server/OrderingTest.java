package dev.sluice.server;

import static dev.sluice.server.Pubsub.PATIENCE;
import static dev.sluice.server.Pubsub.message;
import static dev.sluice.server.Pubsub.texts;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.util.Durations;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.RetryPolicy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class OrderingTest {
    private final Pubsub pubsub;
    private final String topic;
    private final String subscription;

    OrderingTest(Pubsub pubsub) {
        this.pubsub = pubsub;
        this.topic = pubsub.topic();
        this.subscription = pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true));
    }

    @Test
    void oneBatchOfAKeyIsOutAtATimeAndOnlyWhereOrderingIsOn() {
        String unordered = pubsub.subscription(topic);
        pubsub.publishKeyed(topic, "a", "a1");
        ReceivedMessage first = pubsub.pullOne(subscription);
        pubsub.publishKeyed(topic, "a", "a2", "a3");
        pubsub.publishKeyed(topic, "b", "b1");
        pubsub.publish(topic, "free1", "free2");
        pubsub.drain(subscription, "b1", "free1", "free2");
        pubsub.ack(subscription, first);
        assertThat(texts(pubsub.pullOnce(subscription, 10, PATIENCE))).containsExactly("a2", "a3");
        assertThat(pubsub.pull(unordered, 6)).hasSize(6);
    }

    @Test
    void aRedeliveryBringsTheLaterMessagesAgainAckedOrNot() {
        List<ReceivedMessage> batch = batchOf("1", "2", "3", "4");
        pubsub.ack(subscription, batch.get(0), batch.get(2));
        pubsub.nack(subscription, batch.get(1));
        List<String> again = new ArrayList<>();
        while (again.size() < 3) {
            List<ReceivedMessage> more = pubsub.pullOnce(subscription, 10, PATIENCE);
            again.addAll(texts(more));
            pubsub.ack(subscription, more);
        }
        assertThat(again).containsExactly("2", "3", "4");
    }

    @Test
    void anAckThatOvertakesCountsOnceTheEarlierOneIsAcked() {
        List<ReceivedMessage> batch = batchOf("1", "2");
        pubsub.publishKeyed(topic, "key", "3");
        pubsub.ack(subscription, batch.get(1));
        pubsub.drain(subscription);
        pubsub.ack(subscription, batch.get(0));
        pubsub.drain(subscription, "3");
    }

    @Test
    void aMessageInBackoffHoldsBackItsKeyAlone() {
        pubsub.update(
                subscription,
                s -> s.setRetryPolicy(RetryPolicy.newBuilder().setMinimumBackoff(Durations.fromSeconds(600))),
                "retry_policy");
        pubsub.nack(subscription, batchOf("1", "2").get(0));
        pubsub.publishKeyed(topic, "other", "other");
        pubsub.drain(subscription, "other");
    }

    @Test
    void aKeyStaysOnOneStreamWhileAnyOfItIsOut() {
        pubsub.publishKeyed(topic, "key", "1");
        try (TestStream holder = pubsub.stream(subscription)) {
            List<ReceivedMessage> held = holder.take(1);
            try (TestStream rival = pubsub.stream(subscription)) {
                pubsub.publishKeyed(topic, "key", "2");
                assertThat(rival.rest()).isEmpty();
                holder.halfClose();
                holder.end();
                assertThat(rival.rest()).isEmpty();
                pubsub.ack(subscription, held);
                assertThat(texts(rival.take(1))).containsExactly("2");
            }
        }
    }

    @Test
    void aStuckKeyWithALongBacklogLeavesRoomOnItsStream() {
        for (int i = 0; i < 3; i++) {
            pubsub.publish(
                    topic,
                    Collections.nCopies(
                            1000, message("stuck").setOrderingKey("stuck").build()));
        }
        pubsub.publishKeyed(topic, "other", "other");
        try (TestStream stream = pubsub.stream(subscription, first -> first.setMaxOutstandingMessages(100))) {
            Awaiting.until(() -> texts(stream.arrived()).contains("other"));
        }
    }

    /** A marker behind them shows that the server has read them all, so that one pull takes them together. */
    private List<ReceivedMessage> batchOf(String... texts) {
        pubsub.publishKeyed(topic, "key", "gate");
        ReceivedMessage gate = pubsub.pullOne(subscription);
        pubsub.publishKeyed(topic, "key", texts);
        pubsub.publish(topic, "marker");
        pubsub.ack(subscription, pubsub.pullOne(subscription), gate);
        List<ReceivedMessage> batch = pubsub.pullOnce(subscription, 10, PATIENCE);
        assertThat(texts(batch)).containsExactly(texts);
        return batch;
    }
}
