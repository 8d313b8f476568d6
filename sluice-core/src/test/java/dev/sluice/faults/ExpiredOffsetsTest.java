package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitHealth;
import static dev.sluice.faults.Waits.awaitProblem;
import static dev.sluice.faults.Waits.drain;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.PollingSubscriber;
import dev.sluice.Position;
import dev.sluice.Snapshot;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Deleting a group leaves what the expiry of its offsets does. */
@ExtendWith(KafkaExtension.class)
class ExpiredOffsetsTest {
    private final List<Long> seen = new CopyOnWriteArrayList<>();

    @AutoClose
    private final Scene scene;

    ExpiredOffsetsTest(EmbeddedKafka kafka) {
        scene = new Scene(kafka, 1);
    }

    private Subscriber start(Subscription<String, String> subscription, boolean transactional) {
        var text = new StringSerializer();
        return transactional
                ? subscription.startTransactional(text, text, (message, output) -> seen.add(message.offset()))
                : subscription.exactlyOnce().lease(Duration.ofSeconds(30)).start(message -> seen.add(message.offset()));
    }

    private void handleTen(Subscription<String, String> subscription, boolean transactional) throws Exception {
        try (var subscriber = start(subscription, transactional)) {
            scene.publish(10, i -> "k");
            drain(subscriber);
        }
        assertThat(seen).hasSize(10);
        seen.clear();
        scene.publish(2, i -> "k");
    }

    private void expire() {
        Scene.get(scene.admin.deleteConsumerGroups(List.of(scene.name)).all());
    }

    @ParameterizedTest(name = "transactional: {0}, starts at the {1}")
    @CsvSource({"false, BEGINNING", "true, BEGINNING", "false, END"})
    void thePartitionHaltsWithItsLastOffsetUntilASeek(boolean transactional, Position.Edge start) throws Exception {
        handleTen(scene.subscription().startAt(start), transactional);
        expire();
        try (var subscriber = start(scene.subscription().startAt(start), transactional)) {
            awaitProblem(subscriber, "halted until a seek", "have expired", "offset 10");
            assertThat(seen).isEmpty();
            subscriber.seek(Position.offset(10));
            drain(subscriber);
            awaitHealth(subscriber);
        }
        assertThat(seen).containsExactly(10L, 11L);
    }

    @Test
    void anApplicationsOwnPositionServesUnlessItIsOutOfDate() throws Exception {
        Snapshot old = scene.subscription().snapshotAt(Position.beginning());
        handleTen(scene.subscription().resumeFrom(old, 1), false);
        Snapshot latest = scene.subscription().resumeFrom(old, 1).snapshot();
        expire();
        try (var subscriber = start(scene.subscription().resumeFrom(old, 1), false)) {
            awaitProblem(subscriber, "halted until a seek", "have expired");
        }
        try (var subscriber = start(scene.subscription().resumeFrom(latest, 1), false)) {
            drain(subscriber);
        }
        assertThat(seen).containsExactly(10L, 11L);

        expire();
        try (var subscriber = start(scene.subscription().resumeFrom(old, 2), false)) {
            drain(subscriber);
        }
        assertThat(seen).hasSize(2 + 12);
    }

    @ParameterizedTest(name = "acked from offset {0}")
    @ValueSource(ints = {0, 1})
    void aPositionThatLacksOnlyAcksIsOutOfDateToo(int firstAcked) {
        scene.publish(10, i -> "k" + i);
        Snapshot allUnacked;
        Snapshot latest;
        try (var subscriber = resuming(scene.subscription().snapshotAt(Position.beginning()))) {
            var deliveries = Waits.next(subscriber, 10);
            allUnacked = subscriber.snapshotAfter(List.of());
            deliveries.stream()
                    .filter(delivery -> delivery.offset() >= firstAcked)
                    .forEach(delivery -> delivery.ackDurably().join());
            latest = subscriber.snapshotAfter(List.of());
        }
        expire();
        try (var subscriber = resuming(allUnacked)) {
            awaitProblem(subscriber, "halted until a seek", "have expired");
        }
        scene.publish(1, i -> "new");
        try (var subscriber = resuming(latest)) {
            assertThat(Waits.next(subscriber, firstAcked + 1)).anyMatch(delivery -> delivery.offset() == 10);
        }
    }

    private PollingSubscriber<String, String> resuming(Snapshot position) {
        return scene.subscription()
                .exactlyOnce()
                .lease(Duration.ofSeconds(30))
                .resumeFrom(position, 1)
                .startPolling();
    }

    @Test
    void aTopicThatIsMadeAnewIsReadFromItsBeginning() throws Exception {
        handleTen(scene.subscription(), false);
        expire();
        scene.deleteTopic(scene.name);
        scene.kafka.createTopic(scene.name, 1);
        scene.publish(1, i -> "k");
        try (var subscriber = start(scene.subscription(), false)) {
            drain(subscriber);
        }
        assertThat(seen).containsExactly(0L);
    }
}
