package dev.sluice.examples.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import dev.sluice.spring.SluiceListener;
import dev.sluice.spring.SluiceSubscribers;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The starter's Actuator endpoint, over HTTP. */
@ExtendWith(KafkaExtension.class)
@Timeout(120)
class EndpointTest {
    private static final String WRITES_ON = "--management.endpoint.sluice.access=unrestricted";

    private final HttpClient http = HttpClient.newHttpClient();
    private final String topic = "endpoint-" + UUID.randomUUID();
    private final EmbeddedKafka kafka;
    private ConfigurableApplicationContext application;

    EndpointTest(EmbeddedKafka kafka) {
        this.kafka = kafka;
        kafka.createTopic(topic, 1);
    }

    static class Listener {
        final Queue<String> handled = new ConcurrentLinkedQueue<>();
        volatile boolean mended;

        @SluiceListener(
                subscription = "${topic}",
                topics = "${topic}",
                retry = {"1h", "1h"},
                deadLetterTopic = "${topic}.dead",
                properties = "value.deserializer=org.apache.kafka.common.serialization.StringDeserializer")
        void handle(String value) {
            if (value.equals("secret") && !mended) {
                throw new IllegalStateException("declined");
            }
            handled.add(value);
        }
    }

    @AfterEach
    void stop() {
        application.close();
    }

    @Test
    void aStuckMessageIsFoundSkippedAndSentAgainAndTheTopicIsReplayed() throws Exception {
        publish("secret", "second", "third");
        Listener listener = start(WRITES_ON);
        await().atMost(Duration.ofSeconds(40))
                .until(() ->
                        get("", 200).findValuesAsString("lastError").toString().contains("declined"));
        JsonNode status = get("/" + topic, 200);
        assertThat(status.at("/stuckKeys/0/key").asString()).isEqualTo("ann");
        assertThat(status.at("/partitions/0/backlog").asInt()).isEqualTo(3);
        assertThat(get("/" + topic + "/doctor", 200)
                        .at("/findings/0/facts/nacked")
                        .asInt())
                .isOne();

        assertThat(post("dead-letter", "{\"partition\":0,\"offset\":9}", 409).toString())
                .contains("no such offset");
        post("dead-letter", "{\"partition\":0,\"offset\":0}", 200);
        await().until(() -> get("/" + topic, 200).path("backlog").asInt() == 0);
        JsonNode letters = get("/" + topic + "/dead-letters", 200);
        assertThat(letters.at("/letters/0/id").asString()).isEqualTo("0-0");
        assertThat(letters.findValues("data")).isEmpty();

        listener.mended = true;
        assertThat(post("redrive", "{\"ids\":\"0-0\"}", 200).path("sent").asInt())
                .isOne();
        assertThat(post("redrive", "{\"all\":true}", 200).path("skipped").asInt())
                .isOne();
        await().until(() -> get("/" + topic, 200).path("backlog").asInt() == 0);
        assertThat(listener.handled).containsExactly("second", "third", "secret");

        post("pause", "{}", 200);
        assertThat(get("/" + topic + "/seek-preview?to=1h", 200)
                        .path("replayed")
                        .asInt())
                .isEqualTo(3);
        assertThat(post("seek", "{\"to\":\"beginning\"}", 200).path("replayed").asInt())
                .isEqualTo(3);
        assertThat(get("/" + topic, 200).path("paused").asBoolean()).isTrue();
        assertThat(listener.handled).hasSize(3);
        post("resume", "{}", 200);
        await().until(() -> listener.handled.size() == 6);

        application.getBean(SluiceSubscribers.class).stop(topic);
        assertThat(post("seek", "{\"to\":\"1h\"}", 200).path("replayed").asInt())
                .isEqualTo(3);
    }

    @Test
    void thereAreNoLettersBeforeTheirTopicExists() throws Exception {
        publish("first");
        start(WRITES_ON);
        await().atMost(Duration.ofSeconds(40))
                .ignoreExceptionsInstanceOf(AssertionError.class)
                .until(() -> get("/" + topic, 200)
                        .path("deadLetterTopic")
                        .asString("")
                        .equals(topic + ".dead"));

        // Naming a topic that is absent is refused, unless it is the one that the members use.
        assertThat(get("/" + topic + "/dead-letters?topic=mistyped", 409).toString())
                .contains("does not exist");
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", kafka.bootstrapServers()))) {
            assertThat(admin.listTopics().names().get()).doesNotContain(topic + ".dead");
        }
        JsonNode letters = get("/" + topic + "/dead-letters", 200);
        assertThat(letters.required("total").asInt()).isZero();
        assertThat(letters.required("letters")).isEmpty();
        assertThat(post("redrive", "{\"all\":true}", 200).required("sent").asInt())
                .isZero();
    }

    @Test
    void aWrongRequestIsRefusedWithItsReason() throws Exception {
        start(WRITES_ON, "--sluice.auto-startup=false");
        assertThat(get("", 200)
                        .at("/subscriptions/" + topic + "/summary/health")
                        .asString())
                .isEqualTo("UNKNOWN");
        assertThat(get("/" + topic, 409).toString()).contains("no group of that name");
        assertThat(get("/of-another-application", 404).toString()).contains("No @SluiceListener");
        assertThat(get("/" + topic + "/dead-letters?limit=501", 400).toString()).contains("from 1 to 500");
        assertThat(post("seek", "{}", 400).toString()).contains("Give 'to'");
        assertThat(post("seek", "{\"to\":4711}", 400).toString()).contains("bare number");
        assertThat(post("seek", "{\"to\":\"2999-01-01T00:00:00Z\"}", 400).toString())
                .contains("in the future");
        assertThat(post("seek", "{\"to\":\"yesterday\"}", 400).toString()).contains("cannot be 'yesterday'");
        assertThat(post("redrive", "{\"ids\":\"\"}", 400).toString()).contains("Give either");
        assertThat(post("dead-letter", "{\"offset\":1}", 400).toString()).contains("'partition' and 'offset'");
        assertThat(post("purge", "{}", 400).toString()).contains("no command 'purge'");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "--management.endpoints.access.default=unrestricted",
                "--management.endpoint.sluice.enabled=true",
                WRITES_ON + " --management.endpoints.access.max-permitted=read-only"
            })
    void nothingCanBeChangedUntilTheApplicationAllowsItByName(String settings) throws Exception {
        start(settings.split(" "));
        post("pause", "{}", 405);
        assertThat(get("/" + topic, 200).path("paused").asBoolean()).isFalse();
    }

    private Listener start(String... more) {
        List<String> arguments = new ArrayList<>(List.of(
                "--topic=" + topic,
                "--spring.kafka.bootstrap-servers=" + kafka.bootstrapServers(),
                "--sluice.subscriptions.billing.auto-startup=false",
                "--management.endpoints.web.exposure.include=*",
                "--server.port=0",
                "--logging.level.root=off",
                "--logging.level.org.apache.kafka=off"));
        arguments.addAll(List.of(more));
        application = SpringApplication.run(
                new Class<?>[] {BillingApplication.class, Listener.class}, arguments.toArray(String[]::new));
        return application.getBean(Listener.class);
    }

    private void publish(String... values) throws Exception {
        Map<String, Object> connection = Map.of("bootstrap.servers", kafka.bootstrapServers());
        try (var producer = new KafkaProducer<>(connection, new StringSerializer(), new StringSerializer())) {
            for (String value : values) {
                producer.send(new ProducerRecord<>(topic, "ann", value)).get();
            }
        }
    }

    private JsonNode get(String path, int status) throws Exception {
        return send(request(path), status);
    }

    private JsonNode post(String command, String body, int status) throws Exception {
        return send(
                request("/" + topic + "/" + command)
                        .header("Content-Type", "application/json")
                        .POST(HttpRequest.BodyPublishers.ofString(body)),
                status);
    }

    private HttpRequest.Builder request(String path) {
        String port = application.getEnvironment().getProperty("local.server.port");
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/actuator/sluice" + path));
    }

    private JsonNode send(HttpRequest.Builder request, int status) throws Exception {
        HttpResponse<String> response = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isEqualTo(status);
        return new JsonMapper().readTree(response.body());
    }
}
