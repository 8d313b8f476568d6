package dev.sluice;

import static dev.sluice.Eventually.until;
import static java.time.Duration.ofMillis;

import dev.sluice.embedded.EmbeddedKafka;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** A topic of its own for one test, with a subscription of the same name. */
record TestTopic(EmbeddedKafka kafka, String name) {
    static TestTopic create(EmbeddedKafka kafka, int partitions) {
        return create(kafka, partitions, Map.of());
    }

    static TestTopic create(EmbeddedKafka kafka, int partitions, Map<String, String> settings) {
        String name = "t-" + UUID.randomUUID();
        kafka.createTopic(name, partitions, settings);
        return new TestTopic(kafka, name);
    }

    TopicPartition partition(int number) {
        return new TopicPartition(name, number);
    }

    Subscription<String, String> subscription() {
        return Sluice.subscription(name)
                .kafka(kafka.bootstrapServers())
                .topics(name)
                .deserializers(new StringDeserializer(), new StringDeserializer());
    }

    /** Publishes the values 0, 1, 2 and so on, each under the key that the function gives. */
    void publish(int count, IntFunction<String> key) {
        publish(IntStream.range(0, count)
                .mapToObj(i -> new ProducerRecord<>(name, key.apply(i), String.valueOf(i)))
                .toList());
    }

    void publish(String key, String value) {
        publish(List.of(new ProducerRecord<>(name, key, value)));
    }

    void publish(List<ProducerRecord<String, String>> records) {
        Map<String, Object> settings = Map.of("bootstrap.servers", kafka.bootstrapServers());
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            List<Future<?>> sent = new ArrayList<>();
            records.forEach(record -> sent.add(producer.send(record)));
            producer.flush();
            for (Future<?> each : sent) {
                each.get();
            }
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    /** As {@link #subscription()}, with short waits for retries and drains. */
    Subscription<String, String> quick() {
        return subscription().retry(ofMillis(10), ofMillis(20)).drainTimeout(ofMillis(100));
    }

    /** A stock consumer in this topic's group, which commits only when told to. */
    KafkaConsumer<String, String> plainConsumer() {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                kafka.bootstrapServers(),
                "group.id",
                name,
                "auto.offset.reset",
                "earliest",
                "fetch.max.wait.ms",
                20,
                "enable.auto.commit",
                false);
        return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }

    /** The first records of the first partition. */
    List<ConsumerRecord<String, String>> read(int count) {
        List<ConsumerRecord<String, String>> records = new ArrayList<>();
        try (var consumer = plainConsumer()) {
            consumer.assign(List.of(partition(0)));
            consumer.seek(partition(0), 0);
            until(() -> {
                consumer.poll(ofMillis(100)).forEach(records::add);
                return records.size() >= count;
            });
        }
        return records;
    }

    <T> T admin(Function<Admin, KafkaFuture<T>> request) {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", kafka.bootstrapServers()))) {
            return request.apply(admin)
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join();
        }
    }

    /** The group's offset as Kafka's tools show it, or -1. */
    long committed(int partition) {
        OffsetAndMetadata commit = admin(
                        admin -> admin.listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata())
                .get(partition(partition));
        return commit == null ? -1 : commit.offset();
    }

    ConsumerGroupDescription group() {
        return admin(admin -> admin.describeConsumerGroups(List.of(name)).all()).get(name);
    }

    void growTo(int partitions) {
        admin(admin -> admin.createPartitions(Map.of(name, NewPartitions.increaseTo(partitions)))
                .all());
    }

    void publishTo(int partition, String value) {
        publish(List.of(new ProducerRecord<>(name, partition, null, value)));
    }
}
