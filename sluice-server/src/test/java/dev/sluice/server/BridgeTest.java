package dev.sluice.server;

import static dev.sluice.server.Pubsub.message;
import static dev.sluice.server.Pubsub.texts;
import static dev.sluice.server.Pubsub.unique;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.ALREADY_EXISTS;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.util.Durations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.ListTopicsRequest;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.kafka.Messages;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Kafka's clients on one side and Pub/Sub's on the other. */
@ExtendWith(SharedServer.class)
class BridgeTest {
    private final Pubsub pubsub;
    private final EmbeddedKafka kafka;
    private final String kafkaTopic = unique("bridge");
    private final String topic = "projects/local/topics/" + kafkaTopic;

    BridgeTest(Pubsub pubsub, EmbeddedKafka kafka) {
        this.pubsub = pubsub;
        this.kafka = kafka;
    }

    @Test
    void aStockProducerFeedsASubscriberAndNothingOfItsRecordsIsDropped() {
        create(1, Map.of());
        String subscription = pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true));
        byte[] binary = {-1, 0};
        List<Header> odd = List.of(
                Messages.header("a,b", "1"),
                Messages.header("a,b", "2"),
                new RecordHeader("raw", binary),
                new RecordHeader("none", null));
        StockKafka.produce(
                kafka,
                List.of(
                        new ProducerRecord<>(
                                kafkaTopic, 0, 1000L, bytes("key"), bytes("old"), List.of(Messages.header("h", "v"))),
                        new ProducerRecord<>(kafkaTopic, binary, (byte[]) null),
                        new ProducerRecord<>(kafkaTopic, 0, 2000L, (byte[]) null, bytes("odd"), odd)));

        List<PubsubMessage> messages = pubsub.pull(subscription, 3).stream()
                .map(ReceivedMessage::getMessage)
                .sorted(Comparator.comparing(PubsubMessage::getMessageId))
                .toList();
        assertThat(messages.get(0).toBuilder().clearMessageId().build())
                .isEqualTo(message("old")
                        .setOrderingKey("key")
                        .putAttributes("h", "v")
                        .setPublishTime(Timestamps.fromSeconds(1))
                        .build());
        assertThat(messages.get(1).getOrderingKey()).isEqualTo("/wA=");
        assertThat(messages.get(1).getAttributesMap())
                .isEqualTo(Map.of("sluice_key_encoding", "base64", "sluice_tombstone", "true"));
        assertThat(messages.get(2).getAttributesMap())
                .isEqualTo(Map.of(
                        "a,b",
                        "2",
                        "raw",
                        "/wA=",
                        "none",
                        "",
                        "sluice_headers",
                        "a%2Cb:MQ==,a%2Cb:Mg==,raw:/wA=,none"));
    }

    @Test
    void aStockConsumerReadsWhatIsPublishedAndAKeyKeepsKafkasPartition() {
        create(7, Map.of());
        pubsub.publish(
                topic, message("from pubsub").setOrderingKey("customer-1").putAttributes("kind", "order"));
        RecordMetadata stock = StockKafka.produce(
                        kafka, List.of(new ProducerRecord<>(kafkaTopic, bytes("customer-1"), bytes("x"))))
                .get(0);
        ConsumerRecord<String, String> record =
                StockKafka.consume(kafka, kafkaTopic, 2).get(0);
        assertThat(record.value()).isEqualTo("from pubsub");
        assertThat(record.key()).isEqualTo("customer-1");
        assertThat(record.headers()).containsExactly(Messages.header("kind", "order"));
        assertThat(record.partition()).isEqualTo(stock.partition());
    }

    @Test
    void kafkasToolsSeeTheLagFromCreationOnAndAfterASeek() {
        create(2, Map.of());
        pubsub.publish(topic, "before");
        String subscription = pubsub.subscription(topic);
        String group = StockKafka.group(kafka, subscription);
        pubsub.publish(topic, "a", "b");
        assertThat(StockKafka.committed(kafka, group)).isOne();
        pubsub.drain(subscription, "a", "b");
        Awaiting.until(() -> StockKafka.committed(kafka, group) == 3);
        pubsub.seek(subscription, Timestamps.EPOCH);
        Awaiting.until(() -> StockKafka.committed(kafka, group) == 0);
        pubsub.delete(subscription);
        Awaiting.until(() -> !StockKafka.groups(kafka).contains(group));
    }

    @Test
    void aKafkaTopicThatSluiceDidNotCreateIsNeverChangedAndLimitsWhatIsPromised() {
        create(1, Map.of("retention.ms", "7200000", "max.message.bytes", "2000"));
        assertThat(pubsub.publisher
                        .listTopics(ListTopicsRequest.newBuilder()
                                .setProject("projects/local")
                                .setPageSize(1000)
                                .build())
                        .getTopicsList())
                .map(Topic::getName)
                .contains(topic)
                .noneMatch(name -> name.contains("/_"));
        assertRefused(ALREADY_EXISTS, kafkaTopic, () -> pubsub.topic(topic));
        assertRefused(FAILED_PRECONDITION, "did not create", () -> pubsub.deleteTopic(topic));
        assertRefused(NOT_FOUND, kafkaTopic, () -> pubsub.publish("projects/other/topics/" + kafkaTopic, "x"));

        String subscription = pubsub.subscription(topic);
        assertThat(pubsub.get(subscription).getMessageRetentionDuration()).isEqualTo(Durations.fromHours(2));
        assertRefused(
                INVALID_ARGUMENT,
                "retention.ms",
                () -> pubsub.subscription(topic, s -> s.setMessageRetentionDuration(Durations.fromHours(3))));
        assertRefused(INVALID_ARGUMENT, "max.message.bytes", () -> pubsub.publish(topic, "small", "x".repeat(2000)));
        pubsub.publish(topic, Collections.nCopies(5, message("y".repeat(1900)).build()));
        assertThat(texts(pubsub.pull(subscription, 5))).allMatch(text -> text.startsWith("y"));
        pubsub.delete(subscription);
        assertThat(StockKafka.retention(kafka, kafkaTopic)).hasHours(2);
    }

    private void create(int partitions, Map<String, String> config) {
        kafka.createTopic(kafkaTopic, partitions, config);
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
