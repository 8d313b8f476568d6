package dev.sluice;

import dev.sluice.embedded.EmbeddedKafka;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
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
}
