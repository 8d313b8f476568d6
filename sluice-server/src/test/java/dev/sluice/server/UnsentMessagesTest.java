package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PullResponse;
import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.SubscriptionRequest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Messages that are leased for a client, and that it does not get or does not want, go to the others unharmed. */
@ExtendWith(SharedServer.class)
class UnsentMessagesTest {
    @Test
    void aResponseStaysUnderTheClientsLimitThoughEncodingEnlargesItsRecords(Pubsub pubsub, EmbeddedKafka kafka) {
        String topic = pubsub.topic();
        String subscription = countingAttempts(pubsub, topic);
        // One header that is not text makes the message list every header again, in base64.
        List<Header> headers =
                List.of(new RecordHeader("binary", new byte[] {-1}), new RecordHeader("text", new byte[5000]));
        StockKafka.produce(
                kafka,
                Collections.nCopies(1000, new ProducerRecord<>(idOf(topic), 0, (byte[]) null, new byte[1], headers)));
        pubsub.pullOne(subscription);
        Awaiting.patiently().pollDelay(Duration.ofMillis(500)).until(() -> true);

        for (int received = 1; received < 1000; ) {
            List<ReceivedMessage> more = pubsub.pullOnce(subscription, 1000, Pubsub.PATIENCE);
            assertThat(PullResponse.newBuilder()
                            .addAllReceivedMessages(more)
                            .build()
                            .getSerializedSize())
                    .isBetween(1, 4 << 20);
            assertThat(more).allMatch(message -> message.getDeliveryAttempt() == 1);
            received += more.size();
        }
    }

    @Test
    void messagesThatWereNotSentWhenTheirClientLeftComeAtOnceAndKeepTheirAttempt(Pubsub pubsub) {
        String topic = pubsub.topic();
        String subscription = countingAttempts(pubsub, topic);
        pubsub.publish(topic, "x".repeat(9_000_000));

        try (Pubsub leaving = new Pubsub(pubsub.endpoint);
                TestStream neverReads = new TestStream(leaving.channel, false)) {
            neverReads.send(TestStream.opening(subscription));
            Awaiting.until(() -> outstanding(pubsub, subscription) == 1);
        }

        assertThat(pubsub.pullOne(subscription).getDeliveryAttempt()).isEqualTo(1);
    }

    @Test
    void aPullThatIsCutOffInItsResponseGivesItsMessagesBack(Pubsub pubsub) throws IOException {
        String topic = pubsub.topic();
        String subscription = countingAttempts(pubsub, topic);
        pubsub.publish(topic, "x".repeat(9_000_000));
        String body = "{\"maxMessages\": 1}";

        try (Socket client = new Socket()) {
            client.setReceiveBufferSize(4096);
            client.connect(new InetSocketAddress(
                    InetAddress.getLoopbackAddress(),
                    URI.create("//" + pubsub.endpoint).getPort()));
            client.getOutputStream()
                    .write(RawCalls.utf8("POST /v1/" + subscription + ":pull HTTP/1.1\r\nHost: localhost\r\n"
                            + "Content-Type: application/json\r\nContent-Length: " + body.length() + "\r\n\r\n"
                            + body));
            assertThat(client.getInputStream().read()).isEqualTo('H');
        }

        assertThat(pubsub.pullOne(subscription).getDeliveryAttempt()).isEqualTo(1);
    }

    @Test
    void aStreamThatNeverAcksIsNotFedAgainWhileAnotherClientWorks(Pubsub pubsub) {
        String topic = pubsub.topic();
        String subscription = pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true));
        for (int key = 0; key < 20; key++) {
            pubsub.publishKeyed(topic, "key" + key, Collections.nCopies(10, "m").toArray(String[]::new));
        }

        try (TestStream silent = pubsub.stream(subscription, first -> first.setStreamAckDeadlineSeconds(10))) {
            silent.take(200);
            try (TestStream good = pubsub.stream(subscription, first -> first.setMaxOutstandingMessages(10))) {
                List<ReceivedMessage> acked = new ArrayList<>();
                while (acked.size() < 200) {
                    List<ReceivedMessage> more = good.next().getReceivedMessagesList();
                    good.ack(more);
                    acked.addAll(more);
                }
            }
            assertThat(silent.arrived()).hasSizeLessThan(3);
        }
    }

    private static String countingAttempts(Pubsub pubsub, String topic) {
        return pubsub.subscription(
                topic, s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(pubsub.topic())));
    }

    private static long outstanding(Pubsub pubsub, String subscription) {
        return OperationsGrpc.newBlockingStub(pubsub.channel)
                .getStatus(SubscriptionRequest.newBuilder()
                        .setSubscription(subscription)
                        .build())
                .getOutstanding();
    }
}
