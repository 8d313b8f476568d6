package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.awaitHealth;
import static dev.sluice.faults.Waits.awaitProblem;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.next;
import static dev.sluice.faults.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Delivery;
import dev.sluice.SluiceException;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.StringSerializer;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ExtendWith(KafkaExtension.class)
class BrokerOutageTest {
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(4);

    /** A busy machine may be this late in running a thread. Any wait of Kafka's own is far longer. */
    private static final Duration SLACK = Duration.ofSeconds(2);

    private final History history = new History();

    private static void closeInTime(Subscriber subscriber) {
        long began = System.nanoTime();
        subscriber.close();
        assertThat(Duration.ofNanos(System.nanoTime() - began)).isLessThan(CLOSE_TIMEOUT.plus(SLACK));
    }

    private static void assertNothingLeft(Scene scene) {
        Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .atMost(SLACK.multipliedBy(2))
                .untilAsserted(() -> assertThat(scene.leftovers()).isEmpty());
    }

    @ParameterizedTest
    @EnumSource
    void anOutageLongerThanTheCommitTimeoutIsReportedAndHeals(Protocol protocol, @TempDir Path folder)
            throws Exception {
        try (var broker = new Brokers.Restartable(folder);
                Scene scene = new Scene(broker.kafka, 2);
                var subscriber = protocol.subscription(scene)
                        .kafka(Map.of("default.api.timeout.ms", 3_000))
                        .start(history.failing(message -> History.number(message) >= 50))) {
            scene.publish(100, i -> "k" + i % 10);
            awaitAcked(subscriber, 50);
            broker.stop();
            history.heal();
            awaitProblem(subscriber, "commits fail", "did not answer");
            assertThatThrownBy(subscriber::commitSync).isInstanceOf(SluiceException.class);
            broker.start();
            scene.publish(100, i -> "k" + i % 10);
            eventually(() -> assertThat(scene.committed()).isEqualTo(200));
            awaitHealth(subscriber);
            history.assertIs(scene.published());
        }
    }

    @Test
    void transactionsGoOnAfterAnOutageAndWriteEachOutputOnce(@TempDir Path folder) {
        try (var broker = new Brokers.Restartable(folder);
                Scene scene = new Scene(broker.kafka, 2)) {
            String out = scene.topic(".out", Map.of());
            scene.publish(3_000, i -> "k" + i % 10);
            try (var subscriber = scene.subscription()
                    .rateLimit(100)
                    .startTransactional(
                            new StringSerializer(),
                            new StringSerializer(),
                            (message, output) -> output.emit(out, message.key(), message.value()))) {
                until(() -> scene.committed() > 0);
                broker.stop();
                until(() -> !subscriber.status().healthy());
                broker.start();
                subscriber.rateLimit(Double.POSITIVE_INFINITY);
                eventually(() -> assertThat(scene.committed()).isEqualTo(3_000));
            }
            eventually(() -> assertThat(scene.contents(out)).isEqualTo(scene.published()));
        }
    }

    @ParameterizedTest
    @EnumSource
    void closeKeepsItsDeadlineAndLeavesNothingWithTheBrokerDown(Protocol protocol) {
        try (var kafka = EmbeddedKafka.start();
                Scene scene = new Scene(kafka, 1)) {
            scene.publish(SpillTest.MESSAGES, i -> "k" + i);
            // Spills and dead letters are on their way too.
            var subscriber = protocol.subscription(scene)
                    .closeTimeout(CLOSE_TIMEOUT)
                    .flowControl(SpillTest.MESSAGES, 1 << 20)
                    .deadLetter(scene.name + ".dead", 1)
                    .startPolling();
            List<Delivery<String, String>> held = next(subscriber, SpillTest.MESSAGES);
            held.stream().filter(SpillTest::isEven).forEach(Delivery::ack);
            subscriber.commitSync();
            kafka.close();
            held.get(1).nack();
            closeInTime(subscriber);
            assertNothingLeft(scene);
        }
    }

    @Test
    void closeKeepsItsDeadlineAndLeavesNothingWithATransactionOpenAndTheBrokerDown() {
        try (var kafka = EmbeddedKafka.start();
                Scene scene = new Scene(kafka, 1)) {
            String out = scene.topic(".out", Map.of());
            scene.publish(3_000, i -> "k" + i);
            var subscriber = scene.subscription()
                    .closeTimeout(CLOSE_TIMEOUT)
                    .rateLimit(100)
                    .startTransactional(
                            new StringSerializer(),
                            new StringSerializer(),
                            (message, output) -> output.emit(out, message.key(), message.value()));
            until(() -> scene.committed() > 0);
            kafka.close();
            closeInTime(subscriber);
            assertNothingLeft(scene);
        }
    }

    @ParameterizedTest
    @EnumSource
    void closeInARebalanceWithABlockedHandlerCommitsTheRestAndLeavesNothing(Protocol protocol, EmbeddedKafka kafka)
            throws Exception {
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publishTo(0, 10, i -> "k" + i);
            scene.publishTo(1, 10, i -> "k" + i);
            var first = protocol.subscription(scene).closeTimeout(CLOSE_TIMEOUT).start(message -> {
                if (message.offset() == 0) {
                    new CountDownLatch(1).await();
                }
                history.add(message);
            });
            awaitAcked(first, 18);
            try (var second = protocol.subscription(scene).start(history)) {
                closeInTime(first);
                eventually(() -> assertThat(scene.committed()).isEqualTo(20));
                awaitHealth(second);
            }
            history.assertIs(scene.published());
            assertThat(scene.leftovers()).isEmpty();
        }
    }
}
