package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import dev.sluice.embedded.EmbeddedKafka;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommitTest extends OnKafka {
    @Test
    void acksAreCommittedPeriodicallyAndTheOffsetIsTheOldestUnacked() throws Exception {
        TestTopic topic = topicOf("a", "b", "c");
        open(topic.quick().startManual(inbox));
        var deliveries = inbox.next(3);

        deliveries.get(0).ack();
        deliveries.get(2).ack();
        throughout(() -> assertThat(topic.committed(0)).isEqualTo(1));

        deliveries.get(1).ack();
        eventually(() -> assertThat(topic.committed(0)).isEqualTo(3));
    }

    @Test
    void commitSyncAndCommitAsyncStoreAtOnceAndGiveTheOffsets() throws Exception {
        TestTopic topic = topicOf("a", "a");
        Subscriber subscriber = open(topic.quick()
                .kafka(Map.of("auto.commit.interval.ms", 3_600_000))
                .startManual(inbox));

        inbox.next().ack();
        assertThat(subscriber.commitSync()).containsExactly(entry(topic.partition(0), 1L));
        assertThat(topic.committed(0)).isEqualTo(1);

        inbox.next().ack();
        // What follows the future may itself wait for a commit.
        assertThat(subscriber
                        .commitAsync()
                        .thenApply(first -> List.of(first, subscriber.commitSync()))
                        .get())
                .containsOnly(Map.of(topic.partition(0), 2L));
        assertThat(topic.committed(0)).isEqualTo(2);
    }

    @Test
    void acksPastAnUnackedMessageSurviveARestart() throws Exception {
        TestTopic topic = topicOf(1, 600, 600);
        try (Subscriber subscriber = topic.quick().startManual(inbox)) {
            inbox.next(600).stream()
                    .filter(delivery -> delivery.offset() % 200 != 0)
                    .forEach(Delivery::ack);
        }

        assertThat(topic.committed(0)).isZero();
        assertThat(remaining(topic.subscription())).containsExactlyInAnyOrder("0", "200", "400");
    }

    @Test
    void aCommitThatIsRetriedAcrossAnOutageNeverOverwritesANewerOne(@TempDir Path folder) throws Exception {
        var broker = EmbeddedKafka.builder().dataFolder(folder);
        List<Object> events = new CopyOnWriteArrayList<>();
        TestTopic topic;
        Subscriber subscriber;
        List<Delivery<String, String>> deliveries;
        try (EmbeddedKafka before = broker.start()) {
            broker.port(Integer.parseInt(before.bootstrapServers().split(":", 2)[1]));
            topic = TestTopic.create(before, 1);
            topic.publish(10, i -> "k" + i);
            subscriber = open(topic.quick()
                    .standalone()
                    .kafka(Map.of(
                            "interceptor.classes",
                            KafkaPropertiesTest.Spy.class.getName(),
                            "spy.events",
                            events,
                            "default.api.timeout.ms",
                            2_000,
                            "reconnect.backoff.max.ms",
                            100))
                    .startManual(inbox));
            deliveries = inbox.next(10);
        }
        deliveries.subList(0, 3).forEach(Delivery::ack);
        assertThat(subscriber.commitAsync())
                .failsWithin(SOON)
                .withThrowableThat()
                .withCauseInstanceOf(SluiceException.class);
        deliveries.subList(3, 10).forEach(Delivery::ack);

        try (EmbeddedKafka after = broker.start();
                subscriber) {
            throughout(() -> assertThat(topic.committed(0)).isEqualTo(10));
        }

        assertThat(events.stream()
                        .map(String::valueOf)
                        .filter(event -> event.startsWith("committed "))
                        .map(event -> Long.valueOf(event.substring(10)))
                        .toList())
                .isSorted()
                .endsWith(10L);
    }
}
