package dev.sluice.server.kafka;

import dev.sluice.ClientProperties;
import dev.sluice.spi.ConsumerSource;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.RangeReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The operator's Kafka settings, and what each of the server's clients adds to them. */
public record KafkaSettings(Map<String, Object> operator) {
    /** Room for the largest publish, with Kafka's framing and a dead letter's attributes. */
    public static final int MAX_RECORD_BYTES = 11 << 20;

    /** How long a call waits for Kafka before it gives UNAVAILABLE. */
    public static final Duration PATIENCE = Duration.ofSeconds(10);

    private static final int PATIENCE_MS = (int) PATIENCE.toMillis();
    private static final Map<String, Object> QUICK_RETRIES =
            Map.of("retry.backoff.ms", 10, "retry.backoff.max.ms", 250, "reconnect.backoff.max.ms", 500);

    public KafkaSettings {
        operator = Map.copyOf(ClientProperties.read(operator));
    }

    public String bootstrapServers() {
        return String.valueOf(operator.get("bootstrap.servers"));
    }

    /** The defaults, then those of the operator's settings that this kind of client takes, then what must hold. */
    public Map<String, Object> forConsumer(Map<String, ?> defaults, Map<String, ?> fixed) {
        Map<String, Object> settings = layer(ConsumerConfig.configNames(), defaults, fixed);
        settings.putIfAbsent("default.api.timeout.ms", PATIENCE_MS);
        return settings;
    }

    /** Reads committed records, with no group. */
    public RangeReader newReader() {
        Map<String, Object> fixed = Map.of(
                "isolation.level",
                "read_committed",
                "auto.offset.reset",
                "earliest",
                "allow.auto.create.topics",
                false,
                // The next request waits for the fetch in flight.
                "fetch.max.wait.ms",
                10);
        return new RangeReader(() -> new ConsumerSource(forConsumer(Map.of(), fixed)), PATIENCE);
    }

    /** A producer whose writes are confirmed by all replicas, and not repeated or reordered by its own retries. */
    public Producer<byte[], byte[]> newProducer(Map<String, ?> defaults, Map<String, ?> fixed) {
        Map<String, Object> settings = layer(ProducerConfig.configNames(), defaults, fixed);
        settings.putIfAbsent("linger.ms", 0);
        if (!settings.containsKey("request.timeout.ms")) {
            settings.put("request.timeout.ms", PATIENCE_MS * 4 / 5);
            settings.putIfAbsent("delivery.timeout.ms", PATIENCE_MS);
        }
        settings.putAll(Map.of("acks", "all", "enable.idempotence", true, "max.request.size", MAX_RECORD_BYTES));
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    /** Leaves the values out, since some are passwords. */
    @Override
    public String toString() {
        return "KafkaSettings" + operator.keySet();
    }

    public KafkaAdmin newAdmin() {
        return new KafkaAdmin(this::openAdmin, IsolationLevel.READ_UNCOMMITTED);
    }

    private Admin openAdmin() {
        ClientProperties.probe(operator);
        return Admin.create(layer(
                AdminClientConfig.configNames(),
                Map.of(),
                Map.of("default.api.timeout.ms", PATIENCE_MS, "request.timeout.ms", PATIENCE_MS)));
    }

    /** Settings that Kafka does not know go to every client, since they may be meant for a plug-in. */
    private Map<String, Object> layer(Set<String> taken, Map<String, ?> defaults, Map<String, ?> fixed) {
        Map<String, Object> settings = new HashMap<>(QUICK_RETRIES);
        settings.putAll(defaults);
        operator.forEach((name, value) -> {
            boolean known = ConsumerConfig.configNames().contains(name)
                    || ProducerConfig.configNames().contains(name);
            if (taken.contains(name) || !known) {
                settings.put(name, value);
            }
        });
        settings.putAll(fixed);
        return settings;
    }
}
