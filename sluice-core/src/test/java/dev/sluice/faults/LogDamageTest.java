package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.awaitHealth;
import static dev.sluice.faults.Waits.awaitProblem;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.next;
import static dev.sluice.faults.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Delivery;
import dev.sluice.Ordering;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(KafkaExtension.class)
class LogDamageTest {
    private final History history = new History();

    private static List<Integer> range(int from, int to) {
        return IntStream.range(from, to).boxed().toList();
    }

    @Test
    void unackedMessagesThatRetentionRemovedAreCountedAndLoggedAndReadingGoesOn(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            Warnings warnings = new Warnings(scene);
            scene.publish(10, i -> "k" + i);
            try (var subscriber = scene.subscription().start(history.failing(message -> message.offset() == 5))) {
                awaitAcked(subscriber, 9);
            }
            scene.publish(10, i -> "k" + i);
            scene.deleteBefore(13);
            History later = new History();
            try (var subscriber = scene.subscription().start(later)) {
                drain(subscriber);
                assertThat(subscriber.status().counts().lostToRetention()).isEqualTo(1 + 3);
            }
            assertThat(later.values()).isEqualTo(range(13, 20));
            assertThat(scene.committed()).isEqualTo(20);
            assertThat(warnings.with("retention removed 4 unacked offsets")).hasSize(1);
        }
    }

    @Test
    void aParkedKeyGoesOnFromWhatRetentionLeftOfIt(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            scene.publish(4_000, i -> i % 2 == 0 ? "stuck" : "fine");
            history.failing(message -> message.key().equals("stuck"));
            try (var subscriber = scene.subscription().readAhead(100_000).start(history)) {
                awaitAcked(subscriber, 2_000);
                scene.deleteBefore(3_000);
                history.heal();
                drain(subscriber);
                List<Integer> arrived = history.of("stuck");
                assertThat(arrived).isSorted().doesNotHaveDuplicates();
                assertThat(arrived).containsAll(scene.published().get("stuck").subList(1_500, 2_000));
                assertThat(subscriber.status().counts().lostToRetention())
                        .isPositive()
                        .isEqualTo(2_000 - arrived.size());
            }
        }
    }

    @Test
    void anUnackedMessageNearItsRetentionTimeMakesTheSubscriberUnhealthy(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1, Map.of("retention.ms", "3600000"));
                var producer = scene.producer(Map.of())) {
            long old = Instant.now().minus(Duration.ofMinutes(50)).toEpochMilli();
            Scene.get(producer.send(new ProducerRecord<>(scene.name, 0, old, "old", "-1")));
            scene.publish(1, i -> "young");
            try (var subscriber = scene.subscription().startPolling()) {
                List<Delivery<String, String>> both = next(subscriber, 2);
                awaitProblem(subscriber, "retention is about to remove", "offset 0", "retention.ms");
                assertThat(subscriber.status().fault()).isEmpty();
                both.get(0).ack();
                awaitHealth(subscriber);
            }
        }
    }

    @Test
    void anUnackedMessageNearTheRetentionSizeMakesTheSubscriberUnhealthy(EmbeddedKafka kafka) {
        try (Scene scene = new Scene(kafka, 1, Map.of("retention.bytes", "10000"))) {
            scene.publish(1_000, i -> "k" + i);
            try (var subscriber = scene.subscription()
                    .retry(Duration.ofSeconds(1), Duration.ofSeconds(1))
                    .start(history.failing(message -> message.offset() == 0))) {
                awaitProblem(subscriber, "retention is about to remove", "retention.bytes");
                history.heal();
                awaitHealth(subscriber);
            }
        }
    }

    @Test
    void whatCompactionRemovesIsSettledAndTheRestOfAParkedKeyArrivesInOrder() throws Exception {
        // The first letter orders, so that compaction can take some of an ordering key's messages and leave others.
        Ordering byFirstLetter = Ordering.by("first letter", record -> new byte[] {record.key()[0]});
        IntFunction<String> keys = i -> i == 5 || i == 3_999 ? "lone" : i % 2 == 0 ? "s" + i % 1_000 : "f" + i;
        List<Integer> arrived = new CopyOnWriteArrayList<>();
        try (var kafka = EmbeddedKafka.builder()
                        .setting("log.cleaner.backoff.ms", "50")
                        .start();
                Scene scene = new Scene(kafka, 1, Map.of("min.cleanable.dirty.ratio", "0", "segment.ms", "100"))) {
            scene.publish(4_000, keys);
            var subscription = scene.subscription().ordering(byFirstLetter).readAhead(100_000);
            try (var subscriber =
                    subscription.start(history.failing(message -> !message.key().startsWith("f")))) {
                awaitAcked(subscriber, 1_998);
            }
            scene.configure("cleanup.policy", "compact");
            until(() -> {
                scene.publishRaw(scene.name, "filler", "-1");
                return scene.read(scene.name).stream()
                                .filter(record -> !record.key().startsWith("f"))
                                .count()
                        == 501;
            });
            try (var subscriber = subscription.start(message -> arrived.add(History.number(message)))) {
                drain(subscriber);
                assertThat(subscriber.status().counts().lostToRetention()).isZero();
                assertThat(subscriber.status().backlog()).isZero();
            }
            assertThat(scene.committed()).isGreaterThan(4_000);
        }
        assertThat(arrived).filteredOn(value -> value > 0 && value % 2 == 1).containsExactly(3_999);
        assertThat(arrived)
                .filteredOn(value -> value % 2 == 0)
                .isEqualTo(IntStream.range(1_500, 2_000).mapToObj(i -> 2 * i).toList());
    }

    @ParameterizedTest(name = "while subscribed: {0}")
    @ValueSource(booleans = {true, false})
    void recordsWrittenOverATruncatedLogAreNotTakenForAcked(boolean live, @TempDir Path folder) throws Exception {
        try (var broker = new Brokers.Restartable(folder);
                Scene scene = new Scene(broker.kafka, 1)) {
            scene.publish(50, i -> "k" + i);
            Path segment = segmentOf(folder, scene);
            long half = Files.size(segment);
            scene.publish(50, i -> "k" + i);
            try (var first = scene.subscription().start(history.failing(message -> message.offset() == 5))) {
                awaitAcked(first, 99);
                first.commitSync();
                if (!live) {
                    first.close();
                }
                broker.stop();
                cut(segment, half);
                broker.start();
                scene.publish(100, i -> "k" + i);
                history.heal();
                try (var second = live ? first : scene.subscription().start(history)) {
                    eventually(() -> assertThat(history.values()).isEqualTo(range(0, 200)));
                    eventually(() -> assertThat(scene.committed()).isEqualTo(150));
                    assertThat(second.status().backlog()).isZero();
                }
            }
        }
    }

    private static Path segmentOf(Path folder, Scene scene) throws IOException {
        try (Stream<Path> files =
                Files.find(folder, 5, (file, about) -> about.isDirectory() && file.endsWith(scene.name + "-0"))) {
            return files.findFirst().orElseThrow().resolve("0".repeat(20) + ".log");
        }
    }

    /** The broker builds the indexes again. */
    private static void cut(Path segment, long length) throws IOException {
        try (FileChannel log = FileChannel.open(segment, StandardOpenOption.WRITE)) {
            log.truncate(length);
        }
        Files.delete(segment.resolveSibling("0".repeat(20) + ".index"));
        Files.delete(segment.resolveSibling("0".repeat(20) + ".timeindex"));
    }

    @Test
    void aCommitPastTheEndOfTheLogSendsReadingBackToItsBeginning(EmbeddedKafka kafka) {
        try (Scene scene = new Scene(kafka, 1)) {
            scene.publish(10, i -> "k");
            scene.commit(1_000, "");
            try (var subscriber = scene.subscription().start(history)) {
                awaitAcked(subscriber, 10);
            }
            history.assertIs(scene.published());
            assertThat(scene.committed()).isEqualTo(10);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aTopicMadeAnewUnderALiveSubscriberIsReadFromItsBeginning(Protocol protocol, EmbeddedKafka kafka)
            throws Exception {
        try (Scene scene = new Scene(kafka, 1);
                var subscriber = protocol.subscription(scene).start(history)) {
            scene.publish(100, i -> "k" + i % 5);
            awaitAcked(subscriber, 100);
            subscriber.commitSync();
            scene.deleteTopic(scene.name);
            kafka.createTopic(scene.name, 1);
            scene.publish(300, i -> "k" + i % 5);
            eventually(() -> assertThat(scene.committed()).isEqualTo(300));
            history.assertIs(scene.published());
            awaitHealth(subscriber);
        }
    }

    @Test
    void aCheckpointOfAnEarlierTopicOfTheSameNameCountsForNothing(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            scene.publish(100, i -> "k" + i % 5);
            try (var subscriber = scene.subscription().start(history)) {
                drain(subscriber);
            }
            OffsetAndMetadata old = scene.commits().get(scene.partition(0));
            scene.deleteTopic(scene.name);
            kafka.createTopic(scene.name, 1);
            scene.publish(300, i -> "k" + i % 5);
            scene.commit(old.offset(), old.metadata());
            try (var subscriber = scene.subscription().start(history)) {
                drain(subscriber);
            }
            history.assertIs(scene.published());
        }
    }

    @ParameterizedTest
    @EnumSource
    void aDeletedTopicIsReportedAndHoldsUpNoOtherTopicsCommits(Protocol protocol, EmbeddedKafka kafka) {
        try (Scene scene = new Scene(kafka, 1)) {
            String doomed = scene.topic(".doomed", Map.of());
            scene.publishRaw(doomed, "stuck", "-1");
            try (var subscriber = protocol.subscription(scene)
                    // So that no rebalance comes to the rescue.
                    .kafka(Map.of("metadata.max.age.ms", 600_000))
                    .topics(scene.name, doomed)
                    .start(history.failing(message -> message.key().equals("stuck")))) {
                until(() -> subscriber.status().counts().nacked() > 0);
                scene.deleteTopic(doomed);
                scene.publish(100, i -> "k" + i % 5);
                awaitAcked(subscriber, 100);
                awaitProblem(subscriber, doomed + "' does not exist");
                eventually(() -> assertThat(subscriber.status().partitions()).containsExactly(scene.partition(0)));
                eventually(() -> assertThat(subscriber.commitSync()).containsEntry(scene.partition(0), 100L));
            }
            history.assertIs(scene.published());
        }
    }

    @Test
    void expiredOffsetsCostRepeatsOrAreRefusedButLoseNothing(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publish(100, i -> "k" + i % 10);
            try (var subscriber = scene.subscription().start(message -> {})) {
                drain(subscriber);
            }
            Scene.get(scene.admin.deleteConsumerGroups(List.of(scene.name)).all());
            scene.publish(100, i -> "k" + i % 10);
            assertThatThrownBy(() -> scene.subscription()
                            .kafka(Map.of("auto.offset.reset", "none"))
                            .start(history))
                    .hasMessageContaining("has no commit");
            try (var subscriber = scene.subscription().start(history)) {
                drain(subscriber);
            }
            history.assertIs(scene.published());
        }
    }

    @Test
    void anIdleSubscriberCommitsAgainSoThatItsOffsetsDoNotExpire(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1);
                var subscriber = scene.subscription()
                        .standalone()
                        .kafka(Map.of("session.timeout.ms", 1_000, "heartbeat.interval.ms", 100))
                        .start(history)) {
            scene.publish(10, i -> "k");
            drain(subscriber);
            subscriber.commitSync();
            Scene.get(scene.admin.deleteConsumerGroups(List.of(scene.name)).all());
            eventually(() -> assertThat(scene.committed()).isEqualTo(10));
        }
    }
}
