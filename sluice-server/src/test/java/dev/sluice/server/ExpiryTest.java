package dev.sluice.server;

import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.util.Durations;
import com.google.pubsub.v1.ExpirationPolicy;
import com.google.pubsub.v1.GetSnapshotRequest;
import com.google.pubsub.v1.ListTopicSubscriptionsRequest;
import com.google.pubsub.v1.Snapshot;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.linecorp.armeria.client.WebClient;
import dev.sluice.embedded.EmbeddedKafka;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A server of its own, whose clock is moved forward. The broker stamps messages with the real time. */
class ExpiryTest {
    private static final class FastClock extends Clock {
        volatile Duration ahead = Duration.ZERO;

        @Override
        public Instant instant() {
            return Instant.now().plus(ahead);
        }

        @Override
        public ZoneId getZone() {
            return ZoneOffset.UTC;
        }

        @Override
        public Clock withZone(ZoneId zone) {
            return this;
        }
    }

    private final FastClock clock = new FastClock();
    private final EmbeddedKafka kafka = EmbeddedKafka.start();
    private final SluiceServer server = SharedServer.on(kafka).clock(clock).start();
    private final Pubsub pubsub = new Pubsub(server.endpoint());
    private final String topic = pubsub.topic();

    @AfterEach
    void stop() {
        pubsub.close();
        server.close();
        kafka.close();
    }

    @Test
    void messagesExpireUnlessASnapshotHoldsThemUntilItExpiresItself() {
        String brief = pubsub.subscription(topic, s -> s.setMessageRetentionDuration(Durations.fromMinutes(10)));
        String weekly = pubsub.subscription(topic);
        pubsub.publish(topic, "aging");
        Snapshot snapshot = pubsub.snapshot(brief);

        clock.ahead = Duration.ofMinutes(11);
        pubsub.drain(brief);
        pubsub.seek(brief, snapshot);
        pubsub.drain(brief, "aging");

        clock.ahead = Duration.ofDays(7).minusMinutes(30);
        assertRefused(FAILED_PRECONDITION, "less than an hour", () -> pubsub.snapshot(weekly));
        clock.ahead = Duration.ofDays(7).plusMinutes(1);
        GetSnapshotRequest get =
                GetSnapshotRequest.newBuilder().setSnapshot(snapshot.getName()).build();
        Awaiting.patiently()
                .untilAsserted(() -> assertRefused(NOT_FOUND, "", () -> pubsub.subscriber.getSnapshot(get)));
    }

    @Test
    void aBacklogKeepsTheRetentionOfItsDeletedTopic() {
        String kept = pubsub.publisher
                .createTopic(Topic.newBuilder()
                        .setName(Pubsub.newName("topics"))
                        .setMessageRetentionDuration(Durations.fromDays(20))
                        .build())
                .getName();
        String orphan = pubsub.subscription(kept, s -> s.setMessageRetentionDuration(Durations.fromMinutes(10)));
        pubsub.publish(kept, "promised");
        pubsub.deleteTopic(kept);
        pubsub.update(orphan, s -> s.putLabels("a", "b"), "labels");

        clock.ahead = Duration.ofDays(19);
        assertThat(StockKafka.retention(kafka, Pubsub.idOf(kept))).isEqualTo(Duration.ofDays(20));
        pubsub.drain(orphan, "promised");
    }

    @Test
    void aSubscriptionThatIsUnusedForItsTtlIsDeleted() {
        UnaryOperator<Subscription.Builder> oneDay = s -> s.setMessageRetentionDuration(Durations.fromHours(1))
                .setExpirationPolicy(ExpirationPolicy.newBuilder().setTtl(Durations.fromDays(1)));
        String unused = pubsub.subscription(topic, oneDay);
        String updated = pubsub.subscription(topic, oneDay);
        String streaming = pubsub.subscription(topic, oneDay);
        String eternal = pubsub.subscription(topic, s -> s.setExpirationPolicy(ExpirationPolicy.getDefaultInstance()));
        try (TestStream stream = pubsub.stream(streaming)) {
            pubsub.publish(topic, "one");
            stream.take(1);
            passTo(Duration.ofHours(23));
            pubsub.update(updated, s -> s.putLabels("a", "b"), "labels");
            assertThat(remaining()).contains(unused);
            passTo(Duration.ofHours(26));
            assertThat(remaining()).containsExactlyInAnyOrder(updated, streaming, eternal);
            passTo(Duration.ofDays(400));
            assertThat(remaining()).containsExactlyInAnyOrder(streaming, eternal);
        }
    }

    @Test
    void aSubscriptionThatIsSparedAtTheLastMomentDoesNotCountAsExpired() throws InterruptedException {
        String subscription = pubsub.subscription(topic);
        Thread upkeep = new Thread(() -> passTo(Duration.ofDays(40)));
        server.assembly().catalog().exclusively(() -> {
            upkeep.start();
            Awaiting.until(() -> Arrays.stream(upkeep.getStackTrace())
                    .anyMatch(frame -> frame.getMethodName().equals("deleteIf")));
            clock.ahead = Duration.ZERO;
            return subscription;
        });
        upkeep.join();
        assertThat(remaining()).containsExactly(subscription);
        assertThat(metric("sluice_subscriptions_expired_total")).isZero();
    }

    @Test
    void aDeclaredSubscriptionStaysUnlessItsDeclarationGivesItATtl() {
        String madeEarlier = pubsub.subscription(topic);
        String undeclared = pubsub.subscription(topic);
        Subscription.Builder declared = Subscription.newBuilder().setTopic(topic);
        String fresh = Pubsub.newName("subscriptions");
        server.assembly()
                .make(new DeclaredResources(
                        List.of(),
                        List.of(
                                declared.setName(madeEarlier).build(),
                                declared.setName(fresh).build(),
                                declared.setName(Pubsub.newName("subscriptions"))
                                        .setExpirationPolicy(
                                                ExpirationPolicy.newBuilder().setTtl(Durations.fromDays(8)))
                                        .build())));
        assertThat(remaining()).hasSize(4).contains(undeclared);
        passTo(Duration.ofDays(40));
        assertThat(remaining()).containsExactlyInAnyOrder(madeEarlier, fresh);
        assertThat(metric("sluice_subscriptions_expired_total")).isEqualTo(2);
    }

    @Test
    void unackedMessagesPastTheirRetentionCountAsLost() {
        String subscription = pubsub.subscription(
                topic,
                s -> s.setMessageRetentionDuration(Durations.fromMinutes(10)).setFilter("NOT attributes:noise"));
        pubsub.publish(topic, "a", "b", "c");
        pubsub.publish(topic, Pubsub.message("unwanted").putAttributes("noise", "1"));
        clock.ahead = Duration.ofMinutes(11);
        Awaiting.until(() -> {
            assertThat(pubsub.pullNow(subscription)).isEmpty();
            return metric("sluice_lost_to_retention_total") + metric("sluice_filtered_total") == 4;
        });
        assertThat(metric("sluice_lost_to_retention_total")).isEqualTo(3);
    }

    private double metric(String name) {
        return WebClient.of("http://" + server.endpoint())
                .blocking()
                .get("/metrics")
                .contentUtf8()
                .lines()
                .filter(line -> line.startsWith(name))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }

    private void passTo(Duration ahead) {
        clock.ahead = ahead;
        server.assembly().upkeep().seldom();
    }

    private List<String> remaining() {
        return pubsub.publisher
                .listTopicSubscriptions(ListTopicSubscriptionsRequest.newBuilder()
                        .setTopic(topic)
                        .build())
                .getSubscriptionsList();
    }
}
