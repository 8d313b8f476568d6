package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.text;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Futures;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.Status;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.api.ResourceName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** One client's or one server's trouble stays its own. The server has little memory, and Kafka creates topics on demand. */
@Execution(ExecutionMode.SAME_THREAD) // Servers on one cluster would share their subscriptions.
class ContainmentTest {
    private static EmbeddedKafka kafka;

    private final SluiceServer server = SharedServer.on(kafka)
            .kafka(Map.of("metadata.max.age.ms", 200))
            .partitions(1)
            .messageMemory(1 << 20)
            .start();
    private final Pubsub pubsub = new Pubsub(server.endpoint());
    private final String topic = pubsub.topic();

    @BeforeAll
    static void startKafka() {
        kafka = EmbeddedKafka.builder()
                .setting("auto.create.topics.enable", "true")
                .start();
    }

    @AfterAll
    static void stopKafka() {
        kafka.close();
    }

    @AfterEach
    void stop() {
        pubsub.close();
        server.close();
    }

    @Test
    void aClientThatNacksEverythingIsNoFaultOfTheServer() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, copies(120, 1));
        pubsub.nack(subscription, pubsub.pull(subscription, 120).toArray(ReceivedMessage[]::new));
        pubsub.pull(subscription, 120);

        Status status = server.assembly()
                .registry()
                .status(ResourceName.subscription("name", subscription))
                .orElseThrow();
        assertThat(status.problem()).get().asString().contains("have all failed");
        assertThat(status.fault()).isEmpty();
        assertThat(pubsub.pullNow(subscription)).isEmpty();
    }

    @Test
    void oneKeysBatchLeavesRoomForOtherKeys() {
        String subscription = pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true));
        pubsub.publishKeyed(topic, "stuck", copies(70, 10_000));
        assertThat(pubsub.pullOnce(subscription, 1000, Pubsub.PATIENCE)).hasSizeBetween(1, 6);
        pubsub.publishKeyed(topic, "other", "free");
        assertThat(text(pubsub.pullOne(subscription))).isEqualTo("free");
    }

    @Test
    void aStreamThatSettlesNothingLeavesRoomForOtherClients() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, copies(100, 10_000));
        try (TestStream hoarder = pubsub.stream(subscription)) {
            hoarder.take(10);
            assertThat(hoarder.rest()).hasSizeLessThan(16);
            assertThat(pubsub.pull(subscription, 10)).hasSize(10);
        }
    }

    @Test
    void aStrangerInTheSubscriptionsGroupStopsNoDelivery() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, "waiting");
        Map<String, Object> rival = Map.of(
                "bootstrap.servers",
                kafka.bootstrapServers(),
                "group.id",
                StockKafka.group(kafka, subscription),
                "enable.auto.commit",
                false,
                "auto.offset.reset",
                "earliest");
        try (var intruder = new KafkaConsumer<>(rival, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            intruder.subscribe(List.of(idOf(topic)));
            Awaiting.until(() -> !intruder.poll(Duration.ofMillis(50)).isEmpty());
            pubsub.drain(subscription, "waiting");
        }
    }

    @Test
    void aDeletedTopicStaysDeleted() {
        String other = pubsub.topic();
        pubsub.publish(topic, "one");
        pubsub.deleteTopic(topic);
        pubsub.publish(other, "two");
        Awaiting.patiently()
                .during(Duration.ofSeconds(1))
                .until(() -> !StockKafka.topics(kafka).contains(idOf(topic)));
    }

    @Test
    void pipelinedPublishesKeepTheirOrderWhileTheTopicIsLookedUp() {
        String foreign = Pubsub.newName("topics");
        StockKafka.admin(
                kafka,
                admin -> admin.createTopics(List.of(new NewTopic(idOf(foreign), 1, (short) 1)))
                        .all());
        Awaiting.until(() -> StockKafka.topics(kafka).contains(idOf(foreign)));
        List<String> sent = IntStream.range(0, 80).mapToObj(String::valueOf).toList();
        PublisherGrpc.PublisherFutureStub publisher = PublisherGrpc.newFutureStub(pubsub.channel);
        Futures.getUnchecked(Futures.allAsList(sent.stream()
                .map(text -> publisher.publish(PublishRequest.newBuilder()
                        .setTopic(foreign)
                        .addMessages(Pubsub.message(text).setOrderingKey("key"))
                        .build()))
                .toList()));
        assertThat(StockKafka.consume(kafka, idOf(foreign), sent.size()))
                .map(ConsumerRecord::value)
                .isEqualTo(sent);
    }

    private static String[] copies(int count, int bytes) {
        return IntStream.range(0, count).mapToObj(i -> "x".repeat(bytes)).toArray(String[]::new);
    }
}
