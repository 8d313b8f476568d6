package dev.sluice.server.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Sluice;
import dev.sluice.Snapshot;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import dev.sluice.server.admin.KafkaTopicRequests;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.TopicSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class KafkaTopicEndTest {
    @Test
    void theEndLiesBeforeAnOpenTransaction(EmbeddedKafka kafka) throws Exception {
        String kafkaTopic = "end-" + UUID.randomUUID();
        KafkaSettings settings = new KafkaSettings(Map.of("bootstrap.servers", kafka.bootstrapServers()));
        try (KafkaAdmin admin = settings.newAdmin();
                var plain = settings.newProducer(Map.of(), Map.of());
                var transactional = settings.newProducer(Map.of(), Map.of("transactional.id", kafkaTopic))) {
            admin.create(new TopicSpec(kafkaTopic, Optional.of(1), List.of(Map.of()), Map.of(), 0));
            admin.awaitLeaders(kafkaTopic, KafkaSettings.PATIENCE);
            plain.send(new ProducerRecord<>(kafkaTopic, new byte[1])).get();
            transactional.initTransactions();
            transactional.beginTransaction();
            transactional.send(new ProducerRecord<>(kafkaTopic, new byte[1])).get();

            Snapshot end = KafkaTopicRequests.end(admin, kafkaTopic);
            Snapshot asTheLibraryReadsIt = Sluice.withoutGroup()
                    .kafka(kafka.bootstrapServers())
                    .topics(kafkaTopic)
                    .snapshotAt(end);

            assertThat(end.offsets()).isEqualTo(Map.of(new TopicPartition(kafkaTopic, 0), 1L));
            assertThat(asTheLibraryReadsIt.offsets()).isEqualTo(end.offsets());
            transactional.abortTransaction();
        }
    }
}
