package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.DeadLetterQueue;
import dev.sluice.SluiceException;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The topics in which Sluice keeps its state, made by hand. */
class StateTopicsTest {
    @AutoClose
    private final EmbeddedKafka kafka = EmbeddedKafka.start();

    @Test
    void theServerRefusesEachOneThatWouldLoseRecordsAndSaysWhatToSet() {
        for (String topic : List.of("_sluice-catalog", "_sluice-spills", "_sluice-redrives", "_sluice-shards")) {
            kafka.createTopic(topic, 1);
            assertRefused(topic, "cleanup.policy=compact");
            StockKafka.configure(kafka, topic, "cleanup.policy", "compact,delete");
            assertRefused(topic, "retention.ms=604800000");
            StockKafka.configure(kafka, topic, "retention.ms", "-1");
            StockKafka.configure(kafka, topic, "retention.bytes", "1000000");
            assertRefused(topic, "retention.bytes=1000000");
            StockKafka.configure(kafka, topic, "cleanup.policy", "compact");
        }
        StockKafka.configure(kafka, "_sluice-catalog", "delete.retention.ms", "1000");
        assertRefused("_sluice-catalog", "delete.retention.ms");
        StockKafka.configure(kafka, "_sluice-catalog", "delete.retention.ms", "86400000");
        try (SluiceServer server = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            pubsub.drain(pubsub.subscription(pubsub.topic()));
        }
    }

    @Test
    void aServerDoesNotReplaceTheLostTopicOfAcksUnlessItIsMadeByHand() {
        SharedServer.on(kafka).start().close();
        StockKafka.admin(
                kafka, admin -> admin.deleteTopics(List.of("_sluice-shards")).all());
        Awaiting.until(() -> !StockKafka.topics(kafka).contains("_sluice-shards"));

        assertRefused("_sluice-shards", "missing", "by hand, with 12 partitions");

        kafka.createTopic("_sluice-shards", 12, Map.of("cleanup.policy", "compact"));
        SharedServer.on(kafka).start().close();
    }

    private void assertRefused(String... words) {
        assertThatThrownBy(() -> SharedServer.on(kafka).start().close())
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll(words);
    }

    @Test
    void theLibraryRefusesThemToo() throws Exception {
        kafka.createTopic("orders", 1);
        kafka.createTopic("_sluice-spills", 1);
        kafka.createTopic("_sluice-redrives", 1);
        StockKafka.produce(kafka, List.of(new ProducerRecord<>("orders", new byte[1])));
        assertThatThrownBy(() -> Library.subscription(kafka.bootstrapServers(), "orders")
                        .exactlyOnce()
                        .start(message -> {})
                        .close())
                .hasMessageContainingAll("_sluice-spills", "cleanup.policy=compact");

        var subscription =
                Library.subscription(kafka.bootstrapServers(), "orders").deadLetter("dead", 1);
        try (Subscriber subscriber = subscription.start(message -> {
            throw new IllegalStateException("declined");
        })) {
            Library.drain(subscriber);
        }
        // The redrive stays on record in the command topic, since the topic of redrives would lose it.
        DeadLetterQueue letters = subscription.deadLetters("dead");
        assertThat(letters.redrive(letter -> true).sent()).hasSize(1);
        assertThat(letters.redrive(letter -> true).skipped()).hasSize(1);
        TopicPartition redrives = new TopicPartition("_sluice-redrives", 0);
        assertThat(StockKafka.admin(
                                kafka,
                                admin -> admin.listOffsets(Map.of(redrives, OffsetSpec.latest()))
                                        .partitionResult(redrives))
                        .offset())
                .isZero();
    }
}
