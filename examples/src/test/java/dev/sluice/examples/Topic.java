package dev.sluice.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Sluice;
import dev.sluice.embedded.EmbeddedKafka;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** A topic of one partition, whose records all have the key "ann". */
record Topic(EmbeddedKafka kafka, String name) {
    static Topic of(EmbeddedKafka kafka, String name, String... values) throws Exception {
        return of(
                kafka,
                name,
                Stream.of(values).map(value -> value.getBytes(UTF_8)).toList());
    }

    static Topic of(EmbeddedKafka kafka, String name, List<byte[]> values) throws Exception {
        kafka.createTopic(name, 1);
        Map<String, Object> settings = Map.of("bootstrap.servers", kafka.bootstrapServers());
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer())) {
            for (byte[] value : values) {
                producer.send(new ProducerRecord<>(name, "ann", value)).get();
            }
        }
        return new Topic(kafka, name);
    }

    Program run(Program.Main main, String... more) {
        return new Program(
                main,
                Stream.concat(Stream.of(kafka.bootstrapServers(), name), Stream.of(more))
                        .toArray(String[]::new));
    }

    long committedBy(String group) throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", kafka.bootstrapServers()))) {
            return admin.listConsumerGroupOffsets(group)
                    .partitionsToOffsetAndMetadata()
                    .get()
                    .get(new TopicPartition(name, 0))
                    .offset();
        }
    }

    /** The committed values that it holds now. */
    List<String> values() throws InterruptedException {
        List<String> values = new CopyOnWriteArrayList<>();
        try (var reader = Sluice.withoutGroup()
                .kafka(kafka.bootstrapServers())
                .topics(name)
                .start(message -> values.add(new String(message.value(), UTF_8)))) {
            assertThat(reader.awaitEmpty(ofMinutes(1))).isTrue();
        }
        return values;
    }
}
