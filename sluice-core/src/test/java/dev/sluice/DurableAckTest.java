package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.throughout;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class DurableAckTest extends OnKafka {
    private static final Map<String, ?> RARE_COMMITS = Map.of("auto.commit.interval.ms", 3_600_000);

    @Test
    void completesOnlyOnceKafkaHoldsTheAck() throws Exception {
        TestTopic topic = topicOf("a", "a");
        open(topic.quick().kafka(RARE_COMMITS).startManual(inbox));

        for (int acked = 1; acked <= 2; acked++) {
            inbox.next().ackDurably().get();
            assertThat(topic.committed(0)).isEqualTo(acked);
        }
    }

    @Test
    void manyAreConfirmedByFewCommits() throws Exception {
        TestTopic topic = topicOf(1, 1_000, 1_000);
        Subscriber subscriber = open(topic.quick().kafka(RARE_COMMITS).startManual(inbox));

        CompletableFuture.allOf(
                        inbox.next(1_000).stream().map(Delivery::ackDurably).toArray(CompletableFuture[]::new))
                .get();

        assertThat(topic.committed(0)).isEqualTo(1_000);
        assertThat(subscriber.kafkaMetrics().entrySet())
                .filteredOn(metric -> metric.getKey().name().equals("commit-total"))
                .singleElement()
                .satisfies(commits ->
                        assertThat((Double) commits.getValue().metricValue()).isBetween(1.0, 500.0));
    }

    @Test
    void failsOnAStaleHandle() throws Exception {
        open(topicOf("a").quick().startManual(inbox));
        var delivery = inbox.next();
        delivery.nack();

        assertThat(delivery.ackDurably())
                .failsWithin(SOON)
                .withThrowableThat()
                .havingCause()
                .isInstanceOf(SluiceException.class)
                .withMessageContaining("stale");
    }

    @Test
    void oneThatOvertakesWaitsForTheEarlierMessageAndFailsWithIt() throws Exception {
        var poller = open(topicOf("a", "a").quick().startPolling()).newPoller(10, 1_000, ofHours(1), 2);
        var run = poller.poll(SOON);

        var overtaking = run.get(1).ackDurably();
        throughout(() -> assertThat(overtaking).isNotDone());
        run.get(0).nack();
        assertThat(overtaking).failsWithin(SOON).withThrowableThat().withMessageContaining("earlier message");

        run = poller.poll(SOON);
        var second = run.get(1).ackDurably();
        run.get(0).ack();
        assertThat(second).succeedsWithin(SOON);
    }

    @Test
    void failsWhileKafkaIsDown() throws Exception {
        try (EmbeddedKafka own = EmbeddedKafka.start()) {
            TestTopic topic = TestTopic.create(own, 1);
            topic.publish("a", "0");
            Subscriber subscriber = open(topic.quick()
                    .kafka(Map.of("default.api.timeout.ms", 3_000))
                    .closeTimeout(ofSeconds(1))
                    .startManual(inbox));
            var delivery = inbox.next();
            own.close();

            assertThat(delivery.ackDurably())
                    .failsWithin(SOON)
                    .withThrowableThat()
                    .withMessageContaining("did not answer");
            assertThat(subscriber.status().problem()).get().asString().contains(own.bootstrapServers());
        }
    }
}
