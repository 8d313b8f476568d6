package dev.sluice.embedded;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(KafkaExtension.class)
class EmbeddedKafkaTest {
    private final EmbeddedKafka shared;

    EmbeddedKafkaTest(EmbeddedKafka shared) {
        this.shared = shared;
    }

    @Test
    void theExtensionSharesOneBroker(EmbeddedKafka kafka) {
        assertThat(kafka).isSameAs(shared);
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "consumer"})
    void stockClientsPassTenMegabytesThroughATransaction(String protocol) {
        String value = "x".repeat(10 << 20);
        shared.createTopic(protocol, 3);
        try (var producer = producer(Map.of(
                "bootstrap.servers",
                shared.bootstrapServers(),
                "transactional.id",
                protocol,
                "max.request.size",
                11 << 20))) {
            producer.initTransactions();
            producer.beginTransaction();
            var unused = producer.send(new ProducerRecord<>(protocol, value));
            producer.commitTransaction();
        }
        assertThat(readAndCommit(shared, protocol, protocol)).containsExactly(value);
    }

    @Test
    void aTopicIsCreatedOnlyOnce() {
        shared.createTopic("once", 1);
        assertThatThrownBy(() -> shared.createTopic("once", 1)).isInstanceOf(TopicExistsException.class);
    }

    @Test
    void aDataFolderIsSyncedLockedAndKeptAcrossRestarts(@TempDir Path folder) throws Exception {
        var builder = EmbeddedKafka.builder().dataFolder(folder).port(freePort());
        try (var kafka = builder.start()) {
            kafka.createTopic("kept", 1);
            send(kafka, "kept", "read");
            assertThat(readAndCommit(kafka, "kept", "classic")).containsExactly("read");
            send(kafka, "kept", "unread");
            assertThat(topicSetting(kafka, "kept", "flush.messages")).isEqualTo("1");
            assertThatThrownBy(EmbeddedKafka.builder().dataFolder(folder)::start)
                    .hasMessageContaining("in use by another broker");
        }
        try (var kafka = builder.start()) {
            assertThat(readAndCommit(kafka, "kept", "classic")).containsExactly("unread");
        }
    }

    @Test
    void aListenerOfTheUsersIsAddedToOurs() throws Exception {
        String address = "127.0.0.1:" + freePort();
        String login = "org.apache.kafka.common.security.plain.PlainLoginModule required ";
        try (var kafka = EmbeddedKafka.builder()
                        .setting("listeners", "SASL_PLAINTEXT://" + address)
                        .setting("sasl.enabled.mechanisms", "PLAIN")
                        .setting("listener.name.sasl_plaintext.plain.sasl.jaas.config", login + "user_ann=\"pw\";")
                        .start();
                var admin = Admin.create(Map.of(
                        "bootstrap.servers",
                        address,
                        "security.protocol",
                        "SASL_PLAINTEXT",
                        "sasl.mechanism",
                        "PLAIN",
                        "sasl.jaas.config",
                        login + "username=\"ann\" password=\"pw\";"))) {
            kafka.createTopic("secured", 1);
            assertThat(admin.listTopics().names().get()).containsExactly("secured");
        }
    }

    @Test
    void aPortInUseIsNamedAndTheFolderStaysFree(@TempDir Path folder) {
        int port = Integer.parseInt(shared.bootstrapServers().replaceAll(".*:", ""));
        var builder = EmbeddedKafka.builder().dataFolder(folder).port(port);
        assertThatThrownBy(builder::start).hasMessageContaining("cannot listen on 127.0.0.1:" + port);
        assertThatThrownBy(builder::start).hasMessageContaining("cannot listen");
    }

    @Test
    void aFolderFromALaterReleaseIsRefused(@TempDir Path folder) throws Exception {
        Files.writeString(folder.resolve("sluice.version"), "2\n");
        assertThatThrownBy(EmbeddedKafka.builder().dataFolder(folder)::start).hasMessageContaining("layout version 2");
    }

    private static int freePort() throws Exception {
        try (var socket = new ServerSocket(0)) {
            return socket.getLocalPort();
        }
    }

    private static KafkaProducer<String, String> producer(Map<String, Object> settings) {
        return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    private static void send(EmbeddedKafka kafka, String topic, String value) throws Exception {
        try (var producer = producer(Map.of("bootstrap.servers", kafka.bootstrapServers()))) {
            producer.send(new ProducerRecord<>(topic, value)).get();
        }
    }

    private static String topicSetting(EmbeddedKafka kafka, String topic, String name) throws Exception {
        var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        try (var admin = Admin.create(Map.of("bootstrap.servers", kafka.bootstrapServers()))) {
            var config = admin.describeConfigs(List.of(resource)).values().get(resource);
            return config.get().get(name).value();
        }
    }

    private static List<String> readAndCommit(EmbeddedKafka kafka, String topic, String protocol) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                kafka.bootstrapServers(),
                "group.id",
                topic,
                "group.protocol",
                protocol,
                "isolation.level",
                "read_committed",
                "fetch.max.wait.ms",
                "20",
                "auto.offset.reset",
                "earliest");
        List<String> values = new ArrayList<>();
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic));
            await().pollInSameThread().atMost(Duration.ofMinutes(1)).until(() -> {
                consumer.poll(Duration.ofMillis(200)).forEach(record -> values.add(record.value()));
                return !values.isEmpty();
            });
            consumer.commitSync();
        }
        return values;
    }
}
