package dev.sluice.server.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.memory.MemoryBudget;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class BudgetedSourceTest {
    private static final int RECORDS = 2000;

    /** Kafka's client reports a topic that it is denied in the same way as one with an illegal name. */
    @Test
    @Timeout(120)
    void anotherTopicsErrorLosesNoRecord() throws Exception {
        TopicPartition good = new TopicPartition("good", 0);
        TopicPartition illegal = new TopicPartition("not a name", 0);
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                BudgetedSource source = open(kafka)) {
            fill(kafka, good.topic());
            source.assign(List.of(good, illegal));
            source.seek(good, new OffsetAndMetadata(0));
            source.seek(illegal, new OffsetAndMetadata(0));

            long next = 0;
            int errors = 0;
            while (next < RECORDS) {
                try {
                    for (ConsumerRecord<byte[], byte[]> record : source.poll(Duration.ofSeconds(1))) {
                        assertThat(record.offset()).isEqualTo(next++);
                    }
                } catch (InvalidTopicException expected) {
                    errors++;
                }
            }
            assertThat(errors).isGreaterThan(5);
        }
    }

    private static BudgetedSource open(EmbeddedKafka kafka) {
        MemoryBudget budget = new MemoryBudget(512 << 20, System::nanoTime);
        return new BudgetedSource(
                Map.of(
                        "bootstrap.servers",
                        kafka.bootstrapServers(),
                        "key.deserializer",
                        ByteArrayDeserializer.class,
                        "value.deserializer",
                        ByteArrayDeserializer.class,
                        "max.partition.fetch.bytes",
                        1,
                        "retry.backoff.ms",
                        0,
                        "retry.backoff.max.ms",
                        0),
                new FetchMemory(budget, budget.open(MemoryBudget.Use.MESSAGES), bytes -> bytes),
                () -> {},
                () -> {});
    }

    /** Each record is a batch of its own, and so takes a fetch of its own. */
    private static void fill(EmbeddedKafka kafka, String topic) throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", kafka.bootstrapServers(), "batch.size", 0);
        try (Admin admin = Admin.create(settings);
                var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all().get();
            for (int i = 0; i < RECORDS; i++) {
                var unused = producer.send(new ProducerRecord<>(topic, new byte[1]));
            }
        }
    }
}
