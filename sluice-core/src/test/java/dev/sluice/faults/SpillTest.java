package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.awaitHealth;
import static dev.sluice.faults.Waits.awaitProblem;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Message;
import dev.sluice.Position;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.TransactionalHandler;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(KafkaExtension.class)
class SpillTest {
    /** With every other message unacked, the ledger is about twice what a commit holds by default. */
    static final int MESSAGES = 6_000;

    static final Duration MUCH_LATER = Duration.ofHours(1);

    @AutoClose
    private static EmbeddedKafka stingy;

    private final History history = new History().failing(SpillTest::isEven);

    @BeforeAll
    static void startBrokerWithALowerLimit() {
        stingy = EmbeddedKafka.builder()
                .setting("offset.metadata.max.bytes", "200")
                .start();
    }

    static boolean isEven(Message<String, String> message) {
        return History.number(message) % 2 == 0;
    }

    private static Subscription<String, String> spilling(Scene scene) {
        return scene.subscription()
                .kafka(Map.of("sluice.spill.topic", scene.name + ".spills"))
                .retry(MUCH_LATER, MUCH_LATER);
    }

    /** The keys of spills that compaction would keep. */
    private static Set<String> liveSpills(Scene scene) {
        Set<String> keys = new HashSet<>();
        for (ConsumerRecord<String, String> record : scene.read(scene.name + ".spills")) {
            if (record.value() == null) {
                keys.remove(record.key());
            } else if (!record.key().contains("/committed/")) {
                keys.add(record.key());
            }
        }
        return keys;
    }

    private void leaveHalfUnacked(Scene scene) {
        scene.publish(MESSAGES, i -> "k" + i);
        try (var subscriber = spilling(scene).start(history)) {
            awaitAcked(subscriber, MESSAGES / 2);
            subscriber.commitSync();
            awaitHealth(subscriber);
        }
        history.heal();
    }

    @ParameterizedTest(name = "lower limit: {0}")
    @ValueSource(booleans = {false, true})
    void acksTooManyForACommitLastAndTheirSpillsAreDeletedAfterwards(boolean lowerLimit, EmbeddedKafka kafka)
            throws Exception {
        try (Scene scene = new Scene(lowerLimit ? stingy : kafka, 1)) {
            leaveHalfUnacked(scene);
            assertThat(liveSpills(scene)).hasSize(1);
            try (var subscriber = spilling(scene).start(history)) {
                drain(subscriber);
            }
            history.assertIs(scene.published());
            assertThat(liveSpills(scene)).isEmpty();
        }
    }

    @Test
    void transactionsLearnALowerLimitAndStillWriteEachOutputOnce() throws Exception {
        try (Scene scene = new Scene(stingy, 1)) {
            String out = scene.topic(".out", Map.of());
            scene.publish(1_000, i -> "k" + i);
            TransactionalHandler<String, String, String, String> copy = (message, output) -> {
                output.emit(out, message.key(), message.value());
                history.handle(message);
            };
            try (var subscriber =
                    spilling(scene).startTransactional(new StringSerializer(), new StringSerializer(), copy)) {
                eventually(() -> assertThat(scene.read(out)).hasSize(500));
                awaitHealth(subscriber);
            }
            history.heal();
            try (var subscriber =
                    spilling(scene).startTransactional(new StringSerializer(), new StringSerializer(), copy)) {
                drain(subscriber);
            }
            eventually(() -> assertThat(scene.contents(out)).isEqualTo(scene.published()));
            assertThat(liveSpills(scene)).isEmpty();
        }
    }

    @Test
    void aSpillThatIsGoneCostsRepeatsAndNoMessage(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            Warnings warnings = new Warnings(scene);
            leaveHalfUnacked(scene);
            scene.deleteTopic(scene.name + ".spills");
            History again = new History();
            try (var subscriber = spilling(scene).start(again)) {
                drain(subscriber);
            }
            again.assertIs(scene.published());
            assertThat(warnings.with("is missing or damaged")).hasSize(1);
            assertThat(scene.committed()).isEqualTo(MESSAGES);
        }
    }

    @Test
    void underExactlyOnceASpillThatIsGoneHaltsThePartitionUntilASeek(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            leaveHalfUnacked(scene);
            scene.deleteTopic(scene.name + ".spills");
            try (var subscriber = spilling(scene).exactlyOnce().start(history)) {
                awaitProblem(subscriber, "halted until a seek", "is missing or damaged");
                assertThat(subscriber.status().counts().delivered()).isZero();
                subscriber.seek(Position.offset(MESSAGES - 10));
                awaitAcked(subscriber, 10);
                awaitHealth(subscriber);
            }
        }
    }

    /** Fails about half of the messages, for good, until it can take no more. */
    static final class FailsHalf implements Child.Program {
        @Override
        public void run(Subscription<String, String> subscription, String name) throws Exception {
            IOException failure = new IOException("no");
            Subscriber subscriber = subscription.retry(MUCH_LATER, MUCH_LATER).start(message -> {
                if (new SplittableRandom(message.offset()).nextBoolean()) {
                    throw failure;
                }
            });
            while (!subscriber.status().intakePaused().orElse("").contains("stuck")) {
                assertThat(subscriber.awaitEmpty(Duration.ofMillis(500))).isFalse();
                System.out.println("so far " + subscriber.status().counts().nacked());
            }
            subscriber.commitSync();
            Status status = subscriber.status();
            System.out.println("problem " + status.problem().orElse("none"));
            System.out.println("failed " + status.counts().nacked());
            System.out.println("paused " + status.intakePaused().orElseThrow());
        }
    }

    @ParameterizedTest(name = "lower limit: {0}")
    @ValueSource(booleans = {false, true})
    void halfOfALargeBacklogFailingForGoodFitsASmallHeapAndSaysWhyItStops(boolean lowerLimit, EmbeddedKafka kafka)
            throws Exception {
        try (Scene scene = new Scene(lowerLimit ? stingy : kafka, 1)) {
            scene.publish(270_000, i -> "k" + i);
            try (Child child = new Child(scene, FailsHalf.class)) {
                // The whole can take minutes beside other tests, so each wait is only for some progress.
                while (child.said("paused").isEmpty()) {
                    long before = child.said("so far").stream().distinct().count();
                    Waits.until(() -> !child.said("paused").isEmpty()
                            || child.said("so far").stream().distinct().count() > before);
                }
                assertThat(child.awaitLine("paused")).contains("keys are stuck or waiting, which is the limit");
                assertThat(Long.parseLong(child.awaitLine("failed"))).isGreaterThan(100_000);
                assertThat(child.awaitLine("problem")).isEqualTo("none");
            }
        }
    }
}
