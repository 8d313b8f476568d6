package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.drain;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Position;
import dev.sluice.Snapshot;
import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Producers' clocks differ, so a log's timestamps need not rise. */
@ExtendWith(KafkaExtension.class)
class UnorderedTimestampsTest {
    private final Instant time = Instant.now();
    private final List<String> seen = new CopyOnWriteArrayList<>();

    @AutoClose
    private final Scene scene;

    UnorderedTimestampsTest(EmbeddedKafka kafka) {
        scene = new Scene(kafka, 1);
        publish("old-0", "new-1", "old-2", "old-3", "new-4", "old-5");
    }

    private void publish(String... values) {
        try (var producer = scene.producer(Map.of())) {
            for (String value : values) {
                long stamp =
                        time.plusSeconds(value.startsWith("new") ? 600 : -600).toEpochMilli();
                Scene.get(producer.send(new ProducerRecord<>(scene.name, 0, stamp, value, value)));
            }
        }
    }

    private List<String> drained(Subscription<String, String> subscription) throws InterruptedException {
        seen.clear();
        try (var subscriber = subscription.start(message -> seen.add(message.value()))) {
            drain(subscriber);
        }
        return seen;
    }

    @Test
    void aStartAtATimeSkipsEveryOlderRecord() throws Exception {
        assertThat(drained(scene.subscription().startAt(Position.time(time))))
                .containsExactlyInAnyOrder("new-1", "new-4");
        assertThat(scene.committed()).isEqualTo(6);
    }

    @Test
    void aRunningSubscribersSeekSkipsThemToo() throws Exception {
        try (var subscriber = scene.subscription().start(message -> seen.add(message.value()))) {
            drain(subscriber);
            seen.clear();
            subscriber.seek(Position.time(time));
            drain(subscriber);
        }
        assertThat(seen).containsExactlyInAnyOrder("new-1", "new-4");
    }

    @Test
    void whatIsPublishedAfterTheSeekComesWhateverItsTimestamp() throws Exception {
        scene.subscription().seek(Position.time(time));
        publish("old-6");
        assertThat(drained(scene.subscription())).containsExactlyInAnyOrder("new-1", "new-4", "old-6");
    }

    @Test
    void aSnapshotOfATimeKeepsItsMeaningAndALaterSeekForgetsIt() throws Exception {
        byte[] bytes = scene.subscription().snapshotAt(Position.time(time)).toBytes();
        scene.subscription().seek(Snapshot.fromBytes(bytes));
        assertThat(drained(scene.subscription())).containsExactlyInAnyOrder("new-1", "new-4");
        scene.subscription().seek(Position.time(time));
        scene.subscription().seek(Position.beginning());
        assertThat(drained(scene.subscription())).hasSize(6);
    }

    @Test
    void anOlderMessageThatIsRedrivenAfterTheSeekComes() throws Exception {
        String dead = scene.name + ".dead";
        try (var subscriber = scene.subscription().deadLetter(dead, 1).start(message -> {
            if (message.value().equals("old-2")) {
                throw new IllegalStateException("no");
            }
        })) {
            awaitAcked(subscriber, 5);
            drain(subscriber);
        }
        scene.subscription().seek(Position.time(time));
        scene.subscription().deadLetters(dead).redrive(letter -> true);
        assertThat(drained(scene.subscription())).containsExactlyInAnyOrder("new-1", "old-2", "new-4");
    }
}
