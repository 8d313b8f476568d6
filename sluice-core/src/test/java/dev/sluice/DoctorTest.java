package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.Diagnosis.Finding;
import dev.sluice.Diagnosis.Kind;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Each test causes one condition. The doctor is told only the subscription's name. */
@ExtendWith(KafkaExtension.class)
class DoctorTest {
    private static final Duration SOON = Duration.ofSeconds(30);
    private static final Duration BRIEFLY = Duration.ofMillis(10);

    private static Diagnosis diagnose(TestTopic topic) {
        return Sluice.subscription(topic.name())
                .kafka(topic.kafka().bootstrapServers())
                .diagnose();
    }

    /** It passes over the findings that say only that a member is unhealthy or gone. */
    private static Finding awaitOnly(TestTopic topic, Kind kind) {
        Diagnosis diagnosis = await().dontCatchUncaughtExceptions()
                .atMost(SOON)
                .pollInterval(Duration.ofMillis(400))
                .ignoreException(SluiceException.class)
                .until(
                        () -> diagnose(topic),
                        found -> found.findings().stream()
                                .map(Finding::kind)
                                .filter(other -> other != Kind.UNHEALTHY && other != Kind.NO_SUBSCRIBER)
                                .toList()
                                .equals(List.of(kind)));
        assertThat(diagnosis.needsAction()).isEqualTo(kind != Kind.OCCASIONAL_REPEAT);
        return diagnosis.findings().get(0);
    }

    private static void drain(Subscriber subscriber) throws InterruptedException {
        assertThat(subscriber.awaitEmpty(SOON)).isTrue();
        subscriber.commitSync();
    }

    @Test
    void aHealthySubscriptionGetsNoFinding(EmbeddedKafka kafka) throws Exception {
        TestTopic topic = TestTopic.create(kafka, 2);
        topic.publish(5_000, i -> "k" + i % 200);
        try (Subscriber subscriber = topic.subscription().start(message -> {})) {
            drain(subscriber);
            assertThat(diagnose(topic)).isEqualTo(new Diagnosis(1, 2, 0, Optional.empty(), List.of()));
        }

        Instant before = Instant.now().minusMillis(1);
        topic.publish(7, i -> "k" + i);
        Diagnosis stopped = diagnose(topic);
        assertThat(stopped.findings()).extracting(Finding::kind).containsExactly(Kind.NO_SUBSCRIBER);
        assertThat(stopped.members()).isZero();
        assertThat(stopped.backlog()).isEqualTo(7);
        assertThat(stopped.oldestUnacked().orElseThrow()).isBetween(before, Instant.now());
    }

    @Test
    void leasesThatKeepLapsingAreOverload(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(kafka, 2);
        topic.publish(200, i -> "k" + i);
        var hurried = topic.subscription().lease(Duration.ofMillis(100)).retry(BRIEFLY, BRIEFLY);
        try (Subscriber subscriber = hurried.startManual(delivery -> {})) {
            assertThat(awaitOnly(topic, Kind.OVERLOAD).advice()).contains("timeout", "lengthen lease()");
        }
    }

    @Test
    void manyNacksAreNotTakenForPoison(EmbeddedKafka kafka) throws Exception {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish(200, i -> "k" + i);
        try (Subscriber subscriber =
                topic.subscription().retry(BRIEFLY, BRIEFLY).start(message -> failIf(message.attempt() < 5))) {
            drain(subscriber);
            assertThat(awaitOnly(topic, Kind.FAILURES).what()).contains("200 of the last 200", "800 nacks");
        }
    }

    @Test
    void anOccasionalRepeatIsNormal(EmbeddedKafka kafka) throws Exception {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish(2_000, i -> "k" + i);
        try (Subscriber subscriber = topic.subscription()
                .retry(BRIEFLY, BRIEFLY)
                .start(message -> failIf(message.offset() % 100 == 0 && message.attempt() == 1))) {
            drain(subscriber);
            assertThat(awaitOnly(topic, Kind.OCCASIONAL_REPEAT).what()).contains("20 of the last 2,000");
        }
    }

    @Test
    void aPoisonMessageIsNamedHoweverFastItFailsAndWhateverWaitsBehindIt(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish(1_100, i -> i < 40 ? "k" + i : "bad");
        long attempts;
        var subscription = topic.subscription()
                .ordering(Ordering.by("own", record -> record.key()))
                .retry(Duration.ofMillis(2), Duration.ofMillis(2));
        try (Subscriber subscriber =
                subscription.start(message -> failIf(message.key().equals("bad")))) {
            await().dontCatchUncaughtExceptions()
                    .atMost(SOON)
                    .until(() -> subscriber.status().counts().nacked() > 100);
            assertThat(awaitOnly(topic, Kind.POISON).advice()).contains("set a dead-letter topic");
            subscriber.close();
            attempts = subscriber.status().counts().nacked();
        }

        assertThat(awaitOnly(topic, Kind.POISON).what().replace(",", ""))
                .contains("offset 40 of " + topic.partition(0) + " (key 'bad') has failed " + attempts + " attempts");
        assertThat(diagnose(topic).backlog()).isEqualTo(1_060);
    }

    @Test
    void acksThatWaitNameTheMessageInTheirWay(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish(5, i -> "account");
        try (var subscriber = topic.subscription().startPolling()) {
            List<Delivery<String, String>> run =
                    new ArrayList<>(subscriber.newPoller(10, 1 << 20, SOON, 10).poll(SOON));
            assertThat(run).hasSize(5);
            run.subList(1, 5).forEach(Delivery::ack);

            assertThat(awaitOnly(topic, Kind.ACKS_WAITING).what()).contains("4 acks", "offset 0", "key 'account'");

            run.get(0).ack();
            subscriber.commitSync();
            assertThat(diagnose(topic).findings()).isEmpty();
        }
    }

    @Test
    void aKeyThatHoldsMostOfTheBacklogIsHot(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish(5_000, i -> i % 10 == 0 ? "k" + i : "whale");
        try (Subscriber subscriber = topic.subscription().start(message -> LockSupport.parkNanos(BRIEFLY.toNanos()))) {
            assertThat(awaitOnly(topic, Kind.HOT_KEY).what()).contains("key 'whale'");
        }
    }

    @Test
    void moreMembersThanPartitions(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(kafka, 1);
        var subscription = topic.subscription().kafka(Map.of("heartbeat.interval.ms", 100));
        try (Subscriber first = subscription.start(message -> {});
                Subscriber second = subscription.start(message -> {})) {
            assertThat(awaitOnly(topic, Kind.IDLE_MEMBERS).what()).contains("members (2) than partitions (1)");
        }
    }

    @Test
    void aBacklogThatRetentionIsAboutToRemove(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(
                kafka,
                1,
                Map.of("retention.ms", String.valueOf(Duration.ofHours(10).toMillis())));
        long old = Instant.now().minus(Duration.ofHours(9)).toEpochMilli();
        topic.publish(List.of(new ProducerRecord<>(topic.name(), 0, old, "k", "old")));
        topic.publish("k", "new");

        topic.subscription().seek(Position.beginning());
        assertThat(awaitOnly(topic, Kind.RETENTION).what()).contains("offset 0", "retention.ms");

        topic.subscription().seek(Position.offset(1));
        assertThat(diagnose(topic).findings()).isEmpty();
    }

    @Test
    void anUnknownSubscriptionIsNotCalledHealthy(EmbeddedKafka kafka) {
        assertThatThrownBy(() -> diagnose(new TestTopic(kafka, "mistyped")))
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("'mistyped'")
                .hasMessageContaining("no group of that name");
    }

    private static void failIf(boolean condition) {
        if (condition) {
            throw new IllegalStateException("no");
        }
    }
}
