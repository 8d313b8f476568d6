package dev.sluice.bench.server;

import dev.sluice.bench.library.Clients;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** What {@code first-message} costs Kafka itself: clients that stay open create a topic, write, read and delete it. */
final class KafkaRounds implements AutoCloseable {
    private final Admin admin;
    private final KafkaProducer<byte[], byte[]> producer;
    private final KafkaConsumer<byte[], byte[]> consumer;

    KafkaRounds(String kafka) {
        // With the default backoffs and waits, a round would mostly measure those.
        admin = Admin.create(Map.of("bootstrap.servers", kafka, "retry.backoff.ms", 1));
        producer = Clients.producer(kafka, Map.of("linger.ms", 0, "retry.backoff.ms", 1));
        consumer = Clients.consumer(kafka, Map.of("fetch.max.wait.ms", 0, "retry.backoff.ms", 1));
    }

    void round() throws Exception {
        var partition = new TopicPartition("t-" + UUID.randomUUID(), 0);
        admin.createTopics(List.of(new NewTopic(partition.topic(), 1, (short) 1)))
                .all()
                .get();
        producer.send(new ProducerRecord<>(partition.topic(), Publishing.value(0)))
                .get();
        consumer.assign(List.of(partition));
        consumer.seek(partition, 0);
        Starts.requireOne(consumer.poll(Duration.ofMinutes(1)).count());
        admin.deleteTopics(List.of(partition.topic())).all().get();
    }

    @Override
    public void close() {
        consumer.close();
        producer.close();
        admin.close();
    }
}
