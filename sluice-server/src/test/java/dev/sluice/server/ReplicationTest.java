package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.TopicSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Topics that Sluice makes have as many replicas as it intends, whichever brokers are up at that moment. */
class ReplicationTest {
    @ParameterizedTest(name = "{0} brokers, {1} down, a source with {2} replicas")
    @CsvSource({"2, 1, 1, 2, 2", "3, 1, 1, 3, 3", "4, 0, 4, 4, 3"})
    void theLibrarysAndTheServersTopicsGetTheirReplicas(
            int count, int down, short ofSource, int ofLibrary, int ofServer, @TempDir Path folder) throws Exception {
        try (Brokers brokers = new Brokers(count, folder)) {
            EmbeddedKafka kafka = brokers.first;
            if (down > 0) {
                brokers.stopLast();
            }
            StockKafka.admin(
                    kafka,
                    admin -> admin.createTopics(List.of(new NewTopic("orders", 1, ofSource)))
                            .all());
            Awaiting.patiently().ignoreExceptions().until(() -> replicas(kafka, "orders") == ofSource);

            Library.deadLetterAndRedrive(kafka, kafka.bootstrapServers(), "orders");
            assertThat(List.of("orders.dead", "_sluice-spills", "_sluice-redrives"))
                    .allSatisfy(topic -> assertThat(replicas(kafka, topic)).isEqualTo(ofLibrary));

            try (SluiceServer server = SharedServer.on(kafka).partitions(3).start();
                    Pubsub pubsub = new Pubsub(server.endpoint())) {
                String topic = pubsub.topic();
                String subscription = pubsub.subscription(topic);
                pubsub.publish(topic, "one");
                pubsub.drain(subscription, "one");
                assertThat(replicas(kafka, Pubsub.idOf(topic))).isEqualTo(ofServer);
                assertThat(replicas(kafka, "_sluice-catalog")).isEqualTo(ofServer);
            }
        }
    }

    public static final class OneReplicaOnly implements CreateTopicPolicy {
        @Override
        public void validate(RequestMetadata request) {
            if (request.replicasAssignments() != null || request.replicationFactor() > 1) {
                throw new PolicyViolationException("The service places replicas itself");
            }
        }

        @Override
        public void configure(Map<String, ?> settings) {}

        @Override
        public void close() {}
    }

    @Test
    void aPolicyThatLeavesOnlyFewerReplicasFailsTheCreation(@TempDir Path folder) throws Exception {
        var policy = Map.of("create.topic.policy.class.name", OneReplicaOnly.class.getName());
        try (Brokers brokers = new Brokers(2, folder, policy)) {
            brokers.stopLast();
            assertThatThrownBy(() -> create(brokers.first, "orders"))
                    .hasMessageContainingAll("'orders' needs 2 replicas", "places replicas itself");
            assertThat(StockKafka.topics(brokers.first)).doesNotContain("orders");
        }
    }

    @Test
    void aDefaultAboveThreeHoldsWhileABrokerIsDown(@TempDir Path folder) throws Exception {
        try (Brokers brokers = new Brokers(4, folder, Map.of("default.replication.factor", "4"))) {
            brokers.stopLast();
            create(brokers.first, "orders");
            Awaiting.patiently().ignoreExceptions().until(() -> replicas(brokers.first, "orders") > 0);
            assertThat(replicas(brokers.first, "orders")).isEqualTo(4);
        }
    }

    private static void create(EmbeddedKafka kafka, String topic) {
        KafkaSettings settings = new KafkaSettings(Map.of("bootstrap.servers", kafka.bootstrapServers()));
        try (KafkaAdmin admin = settings.newAdmin()) {
            admin.create(new TopicSpec(topic, Optional.empty(), List.of(Map.of()), Map.of(), 0));
        }
    }

    private static int replicas(EmbeddedKafka kafka, String topic) {
        return StockKafka.admin(
                        kafka,
                        admin -> admin.describeTopics(List.of(topic))
                                .topicNameValues()
                                .get(topic))
                .partitions()
                .stream()
                .mapToInt(partition -> partition.replicas().size())
                .min()
                .orElseThrow();
    }
}
