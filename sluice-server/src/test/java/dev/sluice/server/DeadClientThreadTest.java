package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.KafkaAdmin;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.metrics.KafkaMetric;
import org.apache.kafka.common.metrics.MetricsReporter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** An Error ends the network thread of a Kafka client, which then answers no call ever again. */
@Execution(ExecutionMode.SAME_THREAD)
class DeadClientThreadTest {
    /** The beginning of the name of the next thread to end. */
    private static final AtomicReference<String> DOOMED = new AtomicReference<>("");

    /** Kafka's clients call these plug-ins on their network threads.  */
    public static final class Faults extends ClientInterceptor implements MetricsReporter {
        private static void strike() {
            String name = DOOMED.get();
            if (!name.isEmpty()
                    && Thread.currentThread().getName().startsWith(name)
                    && DOOMED.compareAndSet(name, "")) {
                throw new StackOverflowError("thrown by a test");
            }
        }

        @Override
        public void metricChange(KafkaMetric metric) {
            strike();
        }

        @Override
        public void onAcknowledgement(RecordMetadata metadata, Exception failure) {
            strike();
        }

        @Override
        public void init(List<KafkaMetric> metrics) {}

        @Override
        public void metricRemoval(KafkaMetric metric) {}
    }

    @Test
    void theAdminClientIsReplaced() {
        try (EmbeddedKafka kafka = EmbeddedKafka.start()) {
            KafkaSettings settings = new KafkaSettings(
                    Map.of("bootstrap.servers", kafka.bootstrapServers(), "metric.reporters", Faults.class.getName()));
            DOOMED.set("kafka-admin-client-thread");
            try (KafkaAdmin admin = settings.newAdmin()) {
                KafkaHealth health = new KafkaHealth(admin);
                Awaiting.until(() -> !probe(health));
                Awaiting.until(() -> probe(health));
                assertThat(admin.topics()).isEmpty();
            }
        }
    }

    @Test
    void theProducersOfMessagesAndOfTheCatalogueAreReplaced() {
        try (EmbeddedKafka kafka = EmbeddedKafka.start()) {
            try (SluiceServer server = SharedServer.on(kafka)
                            .kafka(Map.of("interceptor.classes", Faults.class.getName()))
                            .start();
                    Pubsub pubsub = new Pubsub(server.endpoint())) {
                String topic = pubsub.topic();
                DOOMED.set("kafka-producer-network-thread");
                Awaiting.patiently()
                        .ignoreExceptions()
                        .until(() -> !pubsub.publish(topic, "one").isEmpty());
                assertThat(DOOMED).hasValue("");

                DOOMED.set("kafka-producer-network-thread");
                Awaiting.patiently()
                        .ignoreExceptions()
                        .until(() -> !pubsub.topic().isEmpty());
                assertThat(DOOMED).hasValue("");
            }
        }
    }

    private static boolean probe(KafkaHealth health) {
        health.probe();
        return health.isUp();
    }
}
