package dev.sluice.cli;

import static org.apache.kafka.common.resource.ResourceType.GROUP;
import static org.apache.kafka.common.resource.ResourceType.TOPIC;
import static org.apache.kafka.common.resource.ResourceType.TRANSACTIONAL_ID;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.Position;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.cli.ListedAcls.Row;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Over SASL and TLS, the ACLs that the manual lists are enough, each is needed, and a missing one is said. */
@Timeout(120)
class KafkaAclsTest {
    @TempDir
    static Path folder;

    private static SecuredKafka kafka;

    private Run serve;
    private Api api;

    @BeforeAll
    static void startKafka() throws Exception {
        kafka = new SecuredKafka(folder);
    }

    @AfterAll
    static void stopKafka() {
        kafka.close();
    }

    @Test
    void theLibrary() throws Throwable {
        var acls = new ListedAcls(kafka, "library", "guarantees.md");
        kafka.broker.createTopic("copies", 1);
        ThrowingCallable plain = () -> drain(billing().start(message -> {}));
        publish("first");
        acls.neededBy(plain, new Row("The topics", TOPIC, "orders"), "Read");
        acls.neededBy(plain, new Row("The group", GROUP, "billing"), "Read");
        plain.call();

        publish("poison");
        ThrowingCallable failing = () -> drain(billing().deadLetter("dead", 1).start(message -> {
            throw new IllegalStateException("poison");
        }));
        acls.neededBy(failing, new Row("The dead-letter topic", TOPIC, "dead"), "Write", "Create");
        failing.call();
        assertThat(read("dead")).containsExactly("poison");

        ThrowingCallable once = () -> drain(billing().exactlyOnce().start(message -> {}));
        acls.neededBy(once, new Row("The spill topic", TOPIC, "library-spills"), "Write", "Create", "Read");
        once.call();

        publish("copied");
        ThrowingCallable copying = () -> drain(billing()
                .startTransactional(
                        new ByteArraySerializer(),
                        new ByteArraySerializer(),
                        (message, output) -> output.emit("copies", null, message.value())));
        String ids = "Transactional ids that start with the subscription's name and `-`";
        acls.neededBy(copying, new Row(ids, TRANSACTIONAL_ID, "billing-*"), "Write");
        acls.neededBy(copying, new Row("Output topics", TOPIC, "copies"), "Write");
        copying.call();
        assertThat(read("copies")).containsExactly("copied");

        ThrowingCallable commanded = () -> {
            publish("commanded");
            try (Subscriber member = billing().start(message -> {});
                    SluiceAdmin admin = Sluice.admin(Map.of(
                            "bootstrap.servers",
                            kafka.broker.bootstrapServers(),
                            "sluice.spill.topic",
                            "library-spills"))) {
                assertThat(member.awaitEmpty(Run.PATIENCE)).isTrue();
                member.commitAsync().get();
                assertThat(admin.seek("billing", Position.end()).byMembers()).isTrue();
            }
        };
        acls.neededBy(commanded, new Row("The command topic", TOPIC, "library-commands-billing"), "Read");
        commanded.call();
        assertThat(acls.ungranted()).isEmpty();
    }

    @Test
    void aSubscriptionIsCommandedWithTheLoginOfAConfigFile() throws Exception {
        String open = " --kafka " + kafka.broker.bootstrapServers();
        Run.sluice("publish guarded" + open, "one");
        Run.sluice("consume guarded --subscription guarded --until-empty" + open);
        Path file = Files.write(
                folder.resolve("operator.properties"),
                kafka.login("operator", SecuredKafka.PASSWORD).entrySet().stream()
                        .map(Object::toString)
                        .toList());
        String login = " --kafka-config " + file;
        assertThat(Run.sluice("subscription describe guarded" + login).err()).contains("uthoriz");

        kafka.allow("operator", new ResourcePattern(GROUP, "guarded", PatternType.LITERAL), AclOperation.READ);
        kafka.allow("operator", new ResourcePattern(TOPIC, "guarded", PatternType.LITERAL), AclOperation.READ);
        assertThat(Run.sluice("topic list" + login).lines()).hasSize(2);
        assertThat(Run.sluice("subscription list" + login).lines())
                .hasSize(2)
                .last()
                .asString()
                .startsWith("guarded ");
        assertThat(Run.sluice("subscription pause guarded" + login).err())
                .contains("_sluice-commands-guarded", "nothing was changed");

        for (AclOperation operation : List.of(AclOperation.READ, AclOperation.WRITE, AclOperation.CREATE)) {
            kafka.allow(
                    "operator", new ResourcePattern(TOPIC, "_sluice-commands-guarded", PatternType.LITERAL), operation);
        }
        Run paused = Run.sluice("subscription pause guarded" + login);
        assertThat(paused.status()).as(paused.err()).isZero();
        assertThat(Run.sluice("subscription seek guarded --beginning" + login).out())
                .contains("replays 1 acked message ");
    }

    @Test
    void theServer() throws Throwable {
        var acls = new ListedAcls(kafka, "server", "operations.md");
        var catalogue = new Row("Topic `_sluice-catalog`", TOPIC, "_sluice-catalog");
        var writer = new Row("Transactional id `_sluice-catalog`", TRANSACTIONAL_ID, "_sluice-catalog");
        acls.neededBy(this::start, catalogue, "DescribeConfigs", "Create", "Read");
        var shards = new Row("Topic `_sluice-shards`", TOPIC, "_sluice-shards");
        acls.neededBy(this::start, shards, "DescribeConfigs", "Create", "Read");
        acls.neededBy(
                this::start,
                new Row("Transactional ids `_sluice-shards-*`", TRANSACTIONAL_ID, "_sluice-shards-*"),
                "Write");
        acls.neededBy(this::start, shards, "Write");
        acls.neededBy(this::start, writer, "Write");
        acls.neededBy(this::start, catalogue, "Write");
        acls.neededBy(this::start, new Row("Groups `sluice.*`", GROUP, "sluice.*"), "Read");
        start();
        try {
            await().atMost(Run.PATIENCE).until(api::isReady);
            useEveryFeature(acls);
        } finally {
            assertThat(serve.stop()).isZero();
        }
        assertThat(acls.ungranted()).isEmpty();

        assertThat(serve.err()).contains("sasl.jaas.config = [hidden]").doesNotContain(SecuredKafka.PASSWORD);
    }

    private void useEveryFeature(ListedAcls acls) throws Throwable {
        var served = new Row("Every topic that is served", TOPIC, "shop-*");
        var made = new Row("Topics that the server makes", TOPIC, "shop-*");
        ThrowingCallable create = () -> api.require("PUT", "topics/shop-sales", Map.of());
        kafka.broker.createTopic("shop-orders", 1);
        ThrowingCallable subscribe = () -> subscribe("plain", "shop-orders", Map.of());
        acls.neededBy(subscribe, served, "DescribeConfigs", "Read");
        subscribe.call();
        ThrowingCallable publish = () -> api.publish("shop-orders", "key", List.of(1));
        acls.neededBy(publish, served, "Write");
        publish.call();

        take("plain");

        acls.neededBy(create, made, "Create");
        create.call();
        Map<String, Object> settings = Map.of(
                "messageRetentionDuration",
                "864000s",
                "enableExactlyOnceDelivery",
                true,
                "deadLetterPolicy",
                Map.of("deadLetterTopic", "projects/local/topics/shop-orders"));
        acls.neededBy(() -> subscribe("once", "shop-sales", settings), made, "AlterConfigs");
        subscribe("once", "shop-sales", settings);
        api.publish("shop-sales", "key", List.of(2));

        assertThat(api.pull("once", 1)).hasSize(1);

        api.post("subscriptions/once:deadLetter", Map.of("partition", 0, "offset", 0));
        assertThat(take("plain")).isEqualTo(2);
        ThrowingCallable redrive = () -> api.post("subscriptions/once:redrive", Map.of("all", true));
        acls.neededBy(
                redrive, new Row("Topic `_sluice-redrives`", TOPIC, "_sluice-redrives"), "Read", "Create", "Write");
        redrive.call();
        assertThat(take("once")).isEqualTo(2);
        api.post("subscriptions/plain:seek", Map.of("time", "2001-01-01T00:00:00Z"));
        assertThat(take("plain")).isEqualTo(1);

        api.require("DELETE", "subscriptions/once", Map.of());
        api.require("PUT", "topics/shop-spare", Map.of());
        acls.neededBy(() -> api.require("DELETE", "topics/shop-sales", Map.of()), made, "Delete");
        api.require("DELETE", "topics/shop-spare", Map.of());
    }

    @Test
    void aWrongPasswordIsSaidAndNotShown() throws Exception {
        Run refused = launch("wrong-" + SecuredKafka.PASSWORD);
        assertThat(refused.status()).isEqualTo(1);
        assertThat(refused.err())
                .containsPattern("sluice: .*Invalid username or password")
                .doesNotContain(SecuredKafka.PASSWORD);
    }

    private static Run launch(String password) throws Exception {
        Path file = folder.resolve("sluice.yaml");
        new ObjectMapper().writeValue(file.toFile(), Map.of("kafka-settings", kafka.login("server", "${PASSWORD}")));
        return Run.start("serve --verbose --port 0 --config " + file, Map.of("PASSWORD", password));
    }

    private void start() throws Exception {
        serve = launch(SecuredKafka.PASSWORD);
        serve.awaitOut(out -> out.contains("export") || serve.hasEnded());
        if (serve.hasEnded()) {
            assertThat(serve.err()).doesNotContain(SecuredKafka.PASSWORD);
            throw new IllegalStateException(serve.err()
                    .lines()
                    .filter(line -> line.startsWith("sluice: "))
                    .findFirst()
                    .orElseThrow());
        }
        api = Api.announcedIn(serve.out());
    }

    private void subscribe(String name, String topic, Map<String, Object> settings) throws Exception {
        var request = new HashMap<>(settings);
        request.put("topic", "projects/local/topics/" + topic);
        api.require("PUT", "subscriptions/" + name, request);
    }

    private int take(String subscription) throws Exception {
        var received = api.pull(subscription, 1);
        api.ack(subscription, received);
        return Api.number(received.required(0));
    }

    private static Subscription<byte[], byte[]> billing() {
        return Sluice.subscription("billing")
                .kafka(kafka.login("library", SecuredKafka.PASSWORD))
                .kafka(Map.of("sluice.spill.topic", "library-spills"))
                .topics("orders")
                .drainTimeout(Duration.ZERO);
    }

    /** Throws what the status says, if that comes before the last ack. */
    private static void drain(Subscriber subscriber) throws InterruptedException {
        try (subscriber) {
            while (!subscriber.awaitEmpty(Duration.ofMillis(50))) {
                var status = subscriber.status();
                String said = status.problem() + " " + status.stuckKeys();
                if (status.problem().isPresent() || said.contains("Authorization")) {
                    throw new IllegalStateException(said);
                }
            }
        }
    }

    private static void publish(String line) {
        assertThat(Run.sluice("publish orders --kafka " + kafka.broker.bootstrapServers(), line)
                        .status())
                .isZero();
    }

    private static List<String> read(String topic) {
        return StockConsumer.texts(kafka.broker.bootstrapServers(), topic);
    }
}
