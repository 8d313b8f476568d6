package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;

class CompressedRecordsTest extends OnKafka {
    private static final int RECORDS = 150;

    @Test
    void aFetchThatExpandsFarBeyondTheReadAheadIsReadInParts() throws Exception {
        TestTopic topic = topic(1);
        Map<String, Object> settings =
                Map.of("bootstrap.servers", topic.kafka().bootstrapServers(), "compression.type", "zstd");
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            Future<?> last = null;
            for (int i = 0; i < RECORDS; i++) {
                last = producer.send(new ProducerRecord<>(topic.name(), new byte[] {1}, new byte[900_000]));
            }
            last.get();
        }
        CountDownLatch go = new CountDownLatch(1);
        List<Long> offsets = new CopyOnWriteArrayList<>();

        Subscriber subscriber = open(topic.quick().concurrency(1).start(message -> {
            go.await();
            offsets.add(message.offset());
        }));

        throughout(() -> assertThat(subscriber.status().bufferedBytes()).isBetween(1L, 80L << 20));
        go.countDown();
        awaitEmpty(subscriber);
        assertThat(offsets).isEqualTo(LongStream.range(0, RECORDS).boxed().toList());
    }
}
