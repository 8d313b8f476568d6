package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** Gives each test a topic of its own, and a subscription of the same name. */
@ExtendWith(KafkaExtension.class)
abstract class TopicTest {
    final String topic = "t-" + UUID.randomUUID();
    EmbeddedKafka kafka;
    String atKafka;

    @BeforeEach
    void connect(EmbeddedKafka shared) {
        kafka = shared;
        atKafka = " --kafka " + shared.bootstrapServers();
    }

    void publish(String options, List<String> lines) {
        Run run = Run.sluice("publish " + topic + " " + options + atKafka, String.join("\n", lines));
        assertThat(run.status()).as(run.err()).isZero();
    }

    void send(ProducerRecord<byte[], byte[]> record) {
        Map<String, Object> settings = Map.of("bootstrap.servers", kafka.bootstrapServers());
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            assertThat(producer.send(record)).succeedsWithin(Run.PATIENCE);
        }
    }

    String consumeLine(String options) {
        return "consume " + topic + " --subscription " + topic + " " + options + atKafka;
    }

    Run consume(String options) {
        return Run.sluice(consumeLine(options));
    }
}
