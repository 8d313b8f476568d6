package dev.sluice.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ShardLogTest {
    @AutoClose
    private final EmbeddedKafka kafka = EmbeddedKafka.start();

    private final KafkaSettings settings = new KafkaSettings(Map.of("bootstrap.servers", kafka.bootstrapServers()));
    private final Map<CommitKey, OffsetAndMetadata> stored = new HashMap<>();

    ShardLogTest() {
        kafka.createTopic(ShardLog.NAME, 1);
    }

    @Test
    void aTakeoverReadsBackOnlyAsFarAsTheLastCopy() {
        try (ShardLog log = takeOver()) {
            commit(log, "idle", 1, "written only once");
            commit(log, "removed before", 1, "");
            commit(log, "removed after", 1, "");
            remove(log, "removed before");
            try (Producer<byte[], byte[]> producer = settings.newProducer(Map.of(), Map.of())) {
                byte[] unreadable = "would stop a takeover".getBytes(UTF_8);
                Failures.await(producer.send(new ProducerRecord<>(ShardLog.NAME, unreadable, unreadable)));
            }
            for (int offset = 0; offset < 25; offset++) {
                commit(log, "busy", offset, "x".repeat(ShardLog.LEAST_BYTES_BETWEEN_COPIES / 20));
            }
            remove(log, "removed after");
        }

        takeOver().close();
    }

    @Test
    void theLatestRecordWinsWhenATakeoverReadsInSeveralSteps() {
        try (ShardLog log = takeOver()) {
            commit(log, "changed", 1, "");
            commit(log, "removed", 1, "");
            Map<CommitKey, Optional<OffsetAndMetadata>> many = new HashMap<>();
            for (int group = 0; group < ShardLog.FIRST_READ_OFFSETS + 10; group++) {
                many.put(key("g" + group), Optional.of(new OffsetAndMetadata(group)));
            }
            write(log, many);
            commit(log, "changed", 2, "");
            remove(log, "removed");
        }

        takeOver().close();
    }

    /** Checks that it finds all that has been stored. */
    private ShardLog takeOver() {
        ShardLog log = new ShardLog(settings, 0);
        assertThat(log.takeOver()).isEqualTo(stored);
        return log;
    }

    private void commit(ShardLog log, String group, long offset, String metadata) {
        write(log, Map.of(key(group), Optional.of(new OffsetAndMetadata(offset, metadata))));
    }

    private void remove(ShardLog log, String group) {
        write(log, Map.of(key(group), Optional.empty()));
    }

    private void write(ShardLog log, Map<CommitKey, Optional<OffsetAndMetadata>> commits) {
        log.write(commits, () -> stored);
        commits.forEach((key, commit) -> stored.compute(key, (same, earlier) -> commit.orElse(null)));
    }

    private static CommitKey key(String group) {
        return new CommitKey(group, new TopicPartition("orders", 0));
    }
}
