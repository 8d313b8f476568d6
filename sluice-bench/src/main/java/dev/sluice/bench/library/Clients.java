package dev.sluice.bench.library;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's own clients, tuned alike for the ceilings and the peers. */
public final class Clients {
    /** Producer settings for throughput. */
    public static final Map<String, Object> BULK = Map.of("batch.size", 128 << 10, "send.buffer.bytes", -1);

    private Clients() {}

    public static KafkaProducer<byte[], byte[]> producer(String kafka, Map<String, ?> more) {
        Map<String, Object> settings = new HashMap<>(more);
        settings.put("bootstrap.servers", kafka);
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    public static KafkaConsumer<byte[], byte[]> consumer(String kafka, Map<String, ?> more) {
        Map<String, Object> settings = fetching(kafka);
        settings.put("auto.offset.reset", "earliest");
        settings.put("isolation.level", "read_committed");
        settings.putAll(more);
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    /** The settings that consumers and share consumers have in common. */
    static Map<String, Object> fetching(String kafka) {
        return new HashMap<>(Map.of("bootstrap.servers", kafka, "max.poll.records", 2_000, "receive.buffer.bytes", -1));
    }

    static byte[] key(int number) {
        return ("key-" + number).getBytes(UTF_8);
    }
}
