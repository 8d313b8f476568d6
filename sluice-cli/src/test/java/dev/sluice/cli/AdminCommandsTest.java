package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** {@code topic} and {@code subscription}, against {@code serve --kafka}. */
@ExtendWith(KafkaExtension.class)
class AdminCommandsTest {
    private static Run serve;
    private static String server;

    @BeforeAll
    static void startServer(EmbeddedKafka kafka) {
        serve = Run.start("serve --port 0 --dataset shop=jdbc:sqlite:missing.db --kafka " + kafka.bootstrapServers())
                .awaitOut(out -> out.contains("export"));
        server = serve.out().replaceAll("(?s).*PUBSUB_EMULATOR_HOST=(\\S+).*", "$1");
    }

    @AfterAll
    static void stopServer() {
        assertThat(serve.stop()).isZero();
    }

    @Test
    void anExportIsCreatedFromItsOptions() throws Exception {
        ok("topic create sales --project e");
        ok("subscription create rows --topic sales --table shop.sales --write-metadata --project e");
        var config = json("subscription describe rows --project e").at("/bigqueryConfig");
        assertThat(config.at("/table").asText()).isEqualTo("e.shop.sales");
        assertThat(config.at("/writeMetadata").asBoolean()).isTrue();
        ok("subscription delete rows --project e");

        String create = "subscription create files --topic sales --project e --server " + server;
        assertThat(Run.sluice(create + " --avro").err()).contains("--avro needs --bucket");
        assertThat(Run.sluice(create + " --bucket dump --avro --file-max-bytes 5000")
                        .err())
                .contains("--export-root");
    }

    @Test
    void topicsAreCreatedListedDescribedAndDeleted() throws Exception {
        assertThat(ok("topic create orders --retention 14d --label team=shop --project t")
                        .out())
                .isEqualTo("Created topic orders.\n");
        ok("topic create projects/t/topics/odd%41+name");
        assertThat(ok("topic list --project t").lines())
                .containsExactly(
                        "TOPIC        RETENTION  LABELS",
                        "odd%41+name  -          -",
                        "orders       14d        team=shop");
        assertThat(json("topic list --project t")
                        .at("/1/messageRetentionDuration")
                        .asText())
                .isEqualTo("1209600s");
        assertThat(ok("topic describe orders --project t").out()).containsPattern("labels.team +shop");
        ok("topic delete orders --project t");

        Run missing = sluice("topic describe orders --project t");
        assertThat(missing.status()).isEqualTo(1);
        assertThat(missing.err()).isEqualTo("sluice: Resource not found (resource=orders).\n");
    }

    @Test
    void everyOptionReachesTheSubscription() throws Exception {
        ok("topic create orders --project s");
        ok("topic create dead --project s");
        ok("subscription create billing --project s --topic orders --ordered --exactly-once --filter attributes:paid"
                + " --ack-deadline 2m --min-backoff 500ms --max-backoff 1m --dead-letter dead --max-attempts 7"
                + " --retention 1h --retain-acked --expire-after never --label a=b");
        assertThat(((ObjectNode) json("subscription describe billing --project s")).<JsonNode>without("status"))
                .isEqualTo(new ObjectMapper().readTree("""
                {"name": "projects/s/subscriptions/billing", "topic": "projects/s/topics/orders", "pushConfig": {},
                 "ackDeadlineSeconds": 120, "retainAckedMessages": true, "messageRetentionDuration": "3600s",
                 "labels": {"a": "b"}, "enableMessageOrdering": true, "expirationPolicy": {}, "filter": "attributes:paid",
                 "deadLetterPolicy": {"deadLetterTopic": "projects/s/topics/dead", "maxDeliveryAttempts": 7},
                 "retryPolicy": {"minimumBackoff": "0.500s", "maximumBackoff": "60s"},
                 "enableExactlyOnceDelivery": true, "state": "ACTIVE"}"""));
        await().untilAsserted(() -> assertThat(
                        ok("subscription list --project s").lines().get(1).split(" +"))
                .containsExactly(
                        "billing",
                        "orders",
                        "ACTIVE",
                        "120s",
                        "yes",
                        "yes",
                        "dead",
                        "attributes:paid",
                        "healthy",
                        "0"));
        ok("subscription delete billing --project s");
        assertThat(json("subscription list --project s")).isEmpty();
    }

    @Test
    void seekReplaysWhatKafkaHeldBeforeAndDropsIt(EmbeddedKafka kafka) throws Exception {
        Run.sluice("publish replayed --kafka " + kafka.bootstrapServers(), "old\n");
        ok("subscription create replay --topic replayed");
        assertThat(pull("replay")).isEmpty();
        assertThat(ok("subscription seek replay --ago 1h --dry-run").out()).contains("would replay 1 acked message ");
        assertThat(pull("replay")).isEmpty();
        assertThat(ok("subscription seek replay --ago 1h").out()).contains("replays 1 acked message and discards 0");
        assertThat(json("subscription describe replay").at("/status/backlog").asText())
                .isEqualTo("1");
        assertThat(pull("replay")).hasSize(1);
        ok("subscription seek replay --end");
        assertThat(pull("replay")).isEmpty();
        ok("subscription seek replay --time 2001-01-01T00:00:00+01:00");
        assertThat(pull("replay")).hasSize(1);
        assertThat(sluice("subscription seek replay --snapshot absent").err()).contains("(resource=absent)");
    }

    @Test
    void aLibrarySubscriptionLooksTheSameThroughAServerAndInKafka(EmbeddedKafka kafka) throws Exception {
        String on = " --kafka " + kafka.bootstrapServers();
        String group = "projects/local/groups/twofold";
        Run.sluice("publish twofold --partitions 1" + on, "a\nb\nc\n");
        Run.sluice("consume twofold --subscription twofold --count 1" + on);
        ok("subscription pause " + group);

        JsonNode direct = new ObjectMapper()
                .readTree(
                        Run.sluice("subscription describe twofold --json" + on).out());
        JsonNode served = json("subscription describe " + group);
        for (String field : List.of(
                "summary/health", "summary/reason", "summary/topics", "paused", "backlog", "partitions/0/lag")) {
            assertThat(served.requiredAt("/status/" + field).toString())
                    .isEqualTo(direct.requiredAt("/status/" + field).toString());
        }
        assertThat(json("doctor " + group)
                        .requiredAt("/findings/0/facts/backlog")
                        .doubleValue())
                .isEqualTo(2);
        assertThat(ok("subscription seek " + group + " --beginning --dry-run").out())
                .contains("replay 1 acked")
                .isEqualTo(Run.sluice("subscription seek twofold --beginning --dry-run" + on)
                        .out());
        ok("subscription resume " + group);
    }

    @Test
    void aNewSubscriptionStartsWhereFromSays(EmbeddedKafka kafka) throws Exception {
        Run.sluice("publish history --kafka " + kafka.bootstrapServers(), "old\n");
        assertThat(ok("subscription create oldest --topic history --from earliest")
                        .err())
                .contains("1 earlier message.");
        assertThat(pull("oldest")).hasSize(1);
        assertThat(ok("subscription create recent --topic history --from 1h").err())
                .contains("1 earlier message.");
        ok("subscription create newest --topic history --from latest");
        assertThat(pull("newest")).isEmpty();
        assertThat(sluice("subscription create never --topic history --from 17").err())
                .contains("cannot start at an offset");
        assertThat(sluice("subscription describe never").status()).isEqualTo(1);

        ok("topic create forgetful");
        assertThat(ok("subscription create late --topic forgetful --from earliest")
                        .err())
                .contains("0 earlier messages", "--retention");
        assertThat(ok("subscription seek late --ago 1h").err()).contains("none can be replayed");
    }

    @Test
    void pushOptionsReachTheSubscriptionAndCanBeChanged() throws Exception {
        ok("topic create quiet --project p");
        ok(
                "subscription create hook --project p --topic quiet --push-endpoint http://127.0.0.1:1/a --push-write-metadata"
                        + " --push-auth-email shop@example.com --push-auth-audience billing");
        assertThat(json("subscription describe hook --project p").get("pushConfig"))
                .isEqualTo(new ObjectMapper().readTree("""
                {"pushEndpoint": "http://127.0.0.1:1/a", "attributes": {"x-goog-version": "v1"},
                 "noWrapper": {"writeMetadata": true},
                 "oidcToken": {"serviceAccountEmail": "shop@example.com", "audience": "billing"}}"""));
        ok("subscription push hook --project p --push-endpoint http://127.0.0.1:1/b");
        assertThat(ok("subscription describe hook --project p").out())
                .contains("127.0.0.1:1/b")
                .doesNotContain("oidc");
        ok("subscription pull hook --project p");
        assertThat(json("subscription describe hook --project p").get("pushConfig"))
                .isEmpty();
        assertThat(sluice("subscription create any --topic any --push-no-wrapper")
                        .err())
                .contains("--push-endpoint");
        assertThat(Run.sluice("serve --push-issuer shop").err()).contains("--push-issuer must be an http or https URL");
    }

    @Test
    void schemasAreKeptRevisedAndGivenToTopics(@TempDir Path folder) throws Exception {
        Path first =
                Files.writeString(folder.resolve("A.PROTO"), "syntax = \"proto3\";\r\nmessage A { int32 n = 1; }\r\n");
        Path second = Files.writeString(
                folder.resolve("b.txt"), "syntax = \"proto3\"; message A { int32 n = 1; string s = 2; }");
        Path message = Files.writeString(folder.resolve("message.json"), "{\"s\": \"text\"}");
        String revision = json("schema create order " + first + " --project c")
                .get("revisionId")
                .asText();
        assertThat(sluice("schema validate order " + message + " --project c").err())
                .contains("field s is not in the schema");
        ok("schema commit order " + second + " --type protobuf --project c");
        ok("schema validate order " + message + " --project c");
        assertThat(ok("schema describe order@" + revision + " --project c").lines())
                .containsExactly("syntax = \"proto3\";", "message A { int32 n = 1; }");
        assertThat(json("topic create typed --schema order --encoding binary --last-revision " + revision
                                + " --project c")
                        .get("schemaSettings"))
                .isEqualTo(new ObjectMapper()
                        .valueToTree(Map.of(
                                "schema",
                                "projects/c/schemas/order",
                                "encoding",
                                "BINARY",
                                "lastRevisionId",
                                revision)));
        String copy = json("schema rollback order " + revision + " --project c")
                .get("revisionId")
                .asText();
        assertThat(ok("schema list --project c").lines().get(1)).matches("order +PROTOCOL_BUFFER +" + copy + " .*");
        ok("schema delete order@" + copy + " --project c");
        assertThat(json("schema revisions order --project c")).hasSize(2);
        ok("schema delete order --project c");
        assertThat(json("schema list --project c")).isEmpty();
        assertThat(sluice("schema create order " + folder.resolve("absent")).err())
                .contains("no such file");
    }

    @Test
    void mistakesAreSaidPlainly(EmbeddedKafka kafka) throws Exception {
        assertThat(sluice("subscription seek replay").status()).isEqualTo(2);
        assertThat(sluice("subscription create any --topic any --max-attempts 5")
                        .err())
                .contains("needs --dead-letter");
        assertThat(Run.sluice("serve --host 0.0.0.0").err()).contains("--host must be a loopback address");
        assertThat(Run.sluice("serve --data here --kafka " + kafka.bootstrapServers())
                        .err())
                .contains("--data is for");
        int closed;
        try (var free = new ServerSocket(0)) {
            closed = free.getLocalPort();
        }
        assertThat(Run.sluice("topic list --server 127.0.0.1:" + closed).err())
                .contains("Start one with 'sluice serve'")
                .hasLineCount(1);
    }

    private static JsonNode pull(String subscription) throws Exception {
        return new Api(server)
                .post("subscriptions/" + subscription + ":pull", Map.of("maxMessages", 10, "returnImmediately", true))
                .path("receivedMessages");
    }

    private static Run sluice(String line) {
        return Run.sluice(line + " --server " + server);
    }

    private static Run ok(String line) {
        Run run = sluice(line);
        assertThat(run.status()).as(run.err()).isZero();
        return run;
    }

    private static JsonNode json(String line) throws Exception {
        return new ObjectMapper().readTree(ok(line + " --json").out());
    }
}
