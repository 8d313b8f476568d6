package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.DeadLetterRequest;
import dev.sluice.server.proto.DiagnoseResponse;
import dev.sluice.server.proto.ListDeadLettersResponse;
import dev.sluice.server.proto.ListRequest;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.Preview;
import dev.sluice.server.proto.RedriveRequest;
import dev.sluice.server.proto.RedriveResponse;
import dev.sluice.server.proto.SubscriptionRequest;
import io.grpc.Metadata;
import io.grpc.Status.Code;
import io.grpc.stub.MetadataUtils;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class OperationsTest {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final String TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

    private Pubsub pubsub;
    private OperationsGrpc.OperationsBlockingStub operations;
    private String topic;

    @BeforeEach
    void connect(Pubsub shared) {
        pubsub = shared;
        operations = OperationsGrpc.newBlockingStub(pubsub.channel);
        topic = pubsub.topic();
    }

    private static HttpResponse<String> get(String endpoint, String path) throws Exception {
        return HTTP.send(
                HttpRequest.newBuilder(URI.create("http://" + endpoint + path)).build(),
                HttpResponse.BodyHandlers.ofString());
    }

    private static SubscriptionRequest about(String subscription) {
        return SubscriptionRequest.newBuilder().setSubscription(subscription).build();
    }

    private static ListRequest list(String subscription, int limit) {
        return ListRequest.newBuilder()
                .setSubscription(subscription)
                .setLimit(limit)
                .build();
    }

    private String burying(String dead, boolean exactlyOnce) {
        return pubsub.subscription(
                topic,
                settings -> settings.setEnableMessageOrdering(true)
                        .setEnableExactlyOnceDelivery(exactlyOnce)
                        .setDeadLetterPolicy(DeadLetterPolicy.newBuilder()
                                .setDeadLetterTopic(dead)
                                .setMaxDeliveryAttempts(5)));
    }

    private void deadLetter(String subscription, Preview message) {
        operations.deadLetter(DeadLetterRequest.newBuilder()
                .setSubscription(subscription)
                .setPartition(message.getPartition())
                .setOffset(message.getOffset())
                .build());
    }

    private List<Preview> peek(String subscription, int limit) {
        return operations.peek(list(subscription, limit)).getMessagesList();
    }

    /** The value of the subscription's one series whose line holds all these, or NaN if there is none. */
    private double metric(String name, String subscription, String... labels) throws Exception {
        return get(pubsub.endpoint, "/metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith(name + "{")
                        && line.contains("subscription=\"" + Pubsub.idOf(subscription) + "\""))
                .filter(line -> List.of(labels).stream().allMatch(line::contains))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .findFirst()
                .orElse(Double.NaN);
    }

    @Test
    void metricsShowTheBacklogOfAnIdleSubscriptionAndGoWithIt() throws Exception {
        String subscription = pubsub.subscription(topic);
        until(() -> metric("sluice_backlog_messages", subscription) == 0);
        pubsub.publish(topic, "a", "b");
        until(() -> metric("sluice_backlog_messages", subscription) == 2);
        pubsub.publish(topic, "c");
        until(() -> metric("sluice_backlog_messages", subscription) == 3);
        assertThat(metric("sluice_oldest_unacked_age_seconds", subscription)).isBetween(0.001, 180.0);
        assertThat(operations.getStatus(about(subscription)).getActive()).isFalse();

        List<ReceivedMessage> taken = pubsub.pull(subscription, 3);
        pubsub.ack(subscription, taken.get(0));
        pubsub.nack(subscription, taken.get(1));
        until(() -> metric("sluice_redeliveries_total", subscription, "cause=\"nack\"") == 1);
        assertThat(metric("sluice_backlog_messages", subscription)).isEqualTo(2);
        assertThat(metric("sluice_outstanding_messages", subscription)).isEqualTo(1);
        assertThat(metric("sluice_ack_latency_seconds_count", subscription)).isEqualTo(1);
        assertThat(metric("sluice_acks_within_total", subscription, "le=\"600\""))
                .isEqualTo(1);

        pubsub.delete(subscription);
        assertThat(get(pubsub.endpoint, "/metrics").body()).doesNotContain('"' + Pubsub.idOf(subscription) + '"');
    }

    @Test
    void peekingTakesNothingAndShowsOnlyWhatIsUnacked() {
        String subscription = burying(pubsub.topic(), false);
        pubsub.publishKeyed(topic, "k", "acked", "x".repeat(10_000), "last");
        pubsub.ack(subscription, pubsub.pullOne(subscription));

        assertThat(peek(subscription, 0)).extracting(Preview::getSize).containsExactly(10_000, 4);
        assertThat(peek(subscription, 1))
                .singleElement()
                .satisfies(
                        first -> assertThat(first.getMessage().getData().size()).isEqualTo(4_096));
        assertThat(pubsub.pull(subscription, 2))
                .extracting(ReceivedMessage::getDeliveryAttempt)
                .containsExactly(1, 1);
        assertRefused(Code.INVALID_ARGUMENT, "limit", () -> peek(subscription, 501));
    }

    @Test
    void aPoisonMessageIsDiagnosedAndItsLetterComesBackOnceToItsOwnSubscription() {
        String dead = pubsub.topic();
        String subscription = burying(dead, true);
        String other = burying(dead, false);
        pubsub.publishKeyed(topic, "k", "poison", "fine");
        pubsub.drain(other, "poison", "fine");
        assertThat(operations.diagnose(about(other)).getFindingsList()).isEmpty();
        for (int attempt = 1; attempt <= 5; attempt++) {
            pubsub.nack(subscription, pubsub.pullOne(subscription));
            if (attempt == 4) {
                DiagnoseResponse diagnosis = operations.diagnose(about(subscription));
                assertThat(diagnosis.getNeedsAction()).isTrue();
                assertThat(diagnosis.getFindings(0).getWhat()).contains("(key 'k') has failed 4 attempts");
            }
        }
        pubsub.drain(subscription, "fine");

        ListDeadLettersResponse letters = operations.listDeadLetters(list(subscription, 0));
        assertThat(letters.getWaiting()).isEqualTo(1);
        assertThat(letters.getLetters(0).getAttempts()).isEqualTo(5);
        assertThat(operations.listDeadLetters(list(other, 0)).getTotal()).isZero();

        RedriveRequest all = RedriveRequest.newBuilder()
                .setSubscription(subscription)
                .setAll(true)
                .build();
        assertThat(operations.redrive(all).getSent()).isEqualTo(1);
        ReceivedMessage again = pubsub.pullOne(subscription);
        assertThat(Pubsub.text(again)).isEqualTo("poison");
        assertThat(again.getDeliveryAttempt()).isEqualTo(1);
        pubsub.ack(subscription, again);
        assertThat(operations.redrive(all))
                .isEqualTo(RedriveResponse.newBuilder().setSkipped(1).build());
        pubsub.drain(subscription);
        pubsub.drain(other);
        assertRefused(
                Code.INVALID_ARGUMENT,
                "ids or all",
                () -> operations.redrive(all.toBuilder().clearAll().build()));
    }

    @Test
    void aMessageIsDeadLetteredByHandWithTheTraceOfItsPublishCall() {
        String dead = pubsub.topic();
        String graves = pubsub.subscription(dead);
        String subscription = burying(dead, false);
        String plain = pubsub.subscription(topic);
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of("traceparent", Metadata.ASCII_STRING_MARSHALLER), TRACE);
        pubsub.publisher
                .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
                .publish(PublishRequest.newBuilder()
                        .setTopic(topic)
                        .addMessages(Pubsub.message("stuck").setOrderingKey("k"))
                        .addMessages(Pubsub.message("next").setOrderingKey("k").putAttributes("traceparent", "its own"))
                        .build());
        List<Preview> waiting = peek(subscription, 2);
        assertThat(waiting)
                .extracting(each -> each.getMessage().getAttributesOrThrow("traceparent"))
                .containsExactly(TRACE, "its own");

        assertRefused(Code.FAILED_PRECONDITION, "not the first", () -> deadLetter(subscription, waiting.get(1)));
        assertRefused(Code.FAILED_PRECONDITION, "no dead-letter topic", () -> deadLetter(plain, waiting.get(0)));
        deadLetter(subscription, waiting.get(0));

        pubsub.drain(subscription, "next");
        assertThat(pubsub.pullOne(graves).getMessage().getAttributesMap()).containsEntry("traceparent", TRACE);
    }

    @Test
    void theDoctorKnowsTheSubscriptionsOwnRetentionAndTheProbesFollowKafka() throws Exception {
        EmbeddedKafka kafka = EmbeddedKafka.start();
        try (kafka;
                SluiceServer server = SharedServer.on(kafka)
                        .clock(Clock.offset(Clock.systemUTC(), Duration.ofMinutes(9)))
                        .start();
                Pubsub own = new Pubsub(server.endpoint())) {
            String log = own.topic();
            own.subscription(log);
            String brief = own.subscription(
                    log, settings -> settings.setMessageRetentionDuration(Pubsub.duration(Duration.ofMinutes(10))));
            own.publish(log, "old");
            assertThat(OperationsGrpc.newBlockingStub(own.channel)
                            .diagnose(about(brief))
                            .getFindings(0)
                            .getWhat())
                    .contains("keeps them for 10");
            assertThat(get(server.endpoint(), "/readyz").statusCode()).isEqualTo(200);

            kafka.close();

            until(() -> get(server.endpoint(), "/readyz").statusCode() == 503);
            assertThat(get(server.endpoint(), "/livez").statusCode()).isEqualTo(200);
            assertThat(get(server.endpoint(), "/metrics").body()).contains("sluice_kafka_up 0");
        }
    }
}
