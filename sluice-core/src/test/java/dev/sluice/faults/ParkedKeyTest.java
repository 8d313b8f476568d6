package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.awaitProblem;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Status;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ExtendWith(KafkaExtension.class)
class ParkedKeyTest {
    private static final long SMALL_BUFFER = 100_000;

    private final History history =
            new History().failing(message -> message.key().startsWith("stuck"));

    private static String everyOtherStuck(int value) {
        return value % 2 == 0 ? "stuck" + value / 2 % 4 : "k" + value % 50;
    }

    @Test
    void aBlockedCallWithAHugeBacklogDelaysNoOtherKeyAndRejoinsTheLiveStream(EmbeddedKafka kafka) throws Exception {
        Semaphore gate = new Semaphore(0);
        history.failing(message -> {
            if (History.number(message) == 0) {
                gate.acquireUninterruptibly();
            }
            return false;
        });
        try (Scene scene = new Scene(kafka, 2);
                var subscriber = scene.subscription().readAhead(SMALL_BUFFER).start(history)) {
            scene.publishTo(0, 10_000, i -> "stuck");
            scene.publishTo(0, 500, i -> "neighbour" + i % 5);
            scene.publishTo(1, 500, i -> "elsewhere" + i % 5);
            awaitAcked(subscriber, 1_000);
            assertThat(subscriber.status().parkedKeys()).isEqualTo(1);
            assertThat(subscriber.status().bufferedBytes()).isLessThan(2 * SMALL_BUFFER);

            gate.release();
            until(() -> {
                scene.publishTo(0, 20, i -> "stuck");
                return subscriber.status().parkedKeys() == 0;
            });
            scene.publishTo(0, 20, i -> "stuck");
            drain(subscriber);
            history.assertIs(scene.published());
        }
    }

    @Test
    void restartsInTheMiddleOfCatchingUpLeaveNoGapAndNoRepeat(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publish(8_000, ParkedKeyTest::everyOtherStuck);
            for (int step = 0; step <= 4; step++) {
                int limit = step * 2_000;
                history.failing(message -> message.key().startsWith("stuck") && History.number(message) >= limit);
                try (var subscriber =
                        scene.subscription().readAhead(SMALL_BUFFER).start(history)) {
                    eventually(() -> assertThat(history.size()).isEqualTo(4_000 + limit / 2));
                    assertThat(subscriber.status().parkedKeys() > 0).isEqualTo(step < 4);
                }
            }
            history.assertIs(scene.published());
            assertThat(scene.committed()).isEqualTo(8_000);
        }
    }

    @ParameterizedTest
    @EnumSource
    void rebalancesInTheMiddleOfCatchingUpLeaveNoGapAndNoRepeat(Protocol protocol, EmbeddedKafka kafka)
            throws Exception {
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publishTo(0, 4_000, i -> everyOtherStuck(i) + "a");
            scene.publishTo(1, 4_000, i -> everyOtherStuck(i) + "b");
            var subscription = protocol.subscription(scene).readAhead(SMALL_BUFFER);
            try (var first = subscription.start(history)) {
                awaitAcked(first, 4_000);
                assertThat(first.status().parkedKeys()).isEqualTo(8);
                first.rateLimit(100);
                history.heal();
                until(() -> history.size() > 4_020);
                try (var second = subscription.rateLimit(300).start(history)) {
                    until(() -> second.status().counts().acked() > 100);
                }
                first.rateLimit(Double.POSITIVE_INFINITY);
                eventually(() -> assertThat(scene.committed()).isEqualTo(8_000));
            }
            history.assertIs(scene.published());
        }
    }

    @Test
    void catchingUpStepsOverMarkersAndAbortedRecords(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1);
                var producer = scene.producer(Map.of("transactional.id", scene.name))) {
            producer.initTransactions();
            for (int round = 0; round < 5; round++) {
                producer.beginTransaction();
                scene.send(producer, 0, 800, ParkedKeyTest::everyOtherStuck);
                producer.commitTransaction();
                producer.beginTransaction();
                Scene.get(producer.send(new ProducerRecord<>(scene.name, "stuck0", "-1")));
                producer.abortTransaction();
            }
            var subscription = scene.subscription().readAhead(SMALL_BUFFER);
            try (var subscriber = subscription.start(history)) {
                awaitAcked(subscriber, 2_000);
                assertThat(subscriber.status().parkedKeys()).isEqualTo(4);
            }
            history.heal();
            try (var subscriber = subscription.start(history)) {
                drain(subscriber);
                eventually(() -> assertThat(scene.committed()).isEqualTo(5 * (800 + 3)));
            }
            history.assertIs(scene.published());
        }
    }

    @Test
    void theStatusNamesAStuckKeyWithItsAttemptsErrorBacklogAndAge(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1);
                var producer = scene.producer(Map.of())) {
            long anHourAgo = Instant.now().minusSeconds(3_600).toEpochMilli();
            Scene.get(producer.send(new ProducerRecord<>(scene.name, 0, anHourAgo, "stuck", "-1")));
            scene.publish(4_000, i -> i % 2 == 0 ? "stuck" : "fine");
            for (int run = 1; run <= 2; run++) {
                int attempts = 3 * run;
                try (var subscriber =
                        scene.subscription().readAhead(SMALL_BUFFER).start(history)) {
                    eventually(() -> {
                        Status status = subscriber.status();
                        assertThat(status.backlog()).isEqualTo(2_001);
                        assertThat(status.parkedKeys()).isEqualTo(1);
                        assertThat(status.oldestUnackedAge()).isBetween(Duration.ofHours(1), Duration.ofHours(2));
                        assertThat(status.stuckKeys()).singleElement().satisfies(key -> {
                            assertThat(key.key()).isEqualTo("stuck");
                            assertThat(key.offset()).isZero();
                            assertThat(key.attempts()).isGreaterThanOrEqualTo(attempts);
                            assertThat(key.lastError()).contains("the ledger service is down");
                            assertThat(key.backlog()).isEqualTo(2_001);
                        });
                    });
                }
            }
            history.heal();
            try (var subscriber = scene.subscription().start(history)) {
                drain(subscriber);
                Status status = subscriber.status();
                assertThat(status.healthy()).isTrue();
                assertThat(status.backlog()).isZero();
                assertThat(status.oldestUnackedAge()).isZero();
                assertThat(status.stuckKeys()).isEmpty();
            }
        }
    }

    @Test
    void whenEverythingFailsIntakePausesWithTheReasonAndComesBackByItself(EmbeddedKafka kafka) throws Exception {
        history.failing(message -> true);
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publish(30_000, i -> "k" + i % 3_000);
            try (var subscriber = scene.subscription()
                    .readAhead(1 << 20)
                    .retry(Duration.ofMillis(500), Duration.ofSeconds(1))
                    .start(history)) {
                awaitProblem(subscriber, "have all failed", "the ledger service is down");
                eventually(() -> assertThat(subscriber.status().intakePaused().orElse(""))
                        .contains("every message is failing"));
                until(() -> {
                    Status status = subscriber.status();
                    if (status.bufferedBytes() > 2 << 20) {
                        throw new IllegalStateException("Over budget: " + status.bufferedBytes());
                    }
                    return status.counts().nacked() > 6_000;
                });
                history.heal();
                drain(subscriber);
                assertThat(subscriber.status().intakePaused()).isEmpty();
                assertThat(subscriber.status().problem()).isEmpty();
            }
            history.assertIs(scene.published());
        }
    }
}
