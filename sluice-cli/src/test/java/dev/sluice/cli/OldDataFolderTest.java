package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Serves a folder that release 0.1.0 wrote. The note beside the archive says what is in it. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class OldDataFolderTest {
    private static final Path ARCHIVE = Path.of("src/test/resources/data-folder-0.1.0.zip");

    @TempDir
    static Path data;

    private static Run server;
    private static Api api;

    @BeforeAll
    static void serve() throws IOException {
        try (FileSystem zip = FileSystems.newFileSystem(ARCHIVE);
                Stream<Path> entries = Files.walk(zip.getPath("/"))) {
            for (Path entry : entries.skip(1).toList()) {
                Files.copy(entry, data.resolve(entry.toString().substring(1)));
            }
        }
        server = Run.start("serve --port 0 --kafka-port 0 --data '" + data + "'");
        await().atMost(Run.PATIENCE).until(() -> server.out().contains("ready") || server.hasEnded());
        assertThat(server.hasEnded()).as(server.err()).isFalse();
        api = Api.announcedIn(server.out());
    }

    @AfterAll
    static void stop() {
        assertThat(server.stop()).isZero();
    }

    /** It runs first, because the export's test adds a message to this topic. */
    @Test
    @Order(1)
    void scatteredAcksHoldAndTheSnapshotUndoesTheLaterOnes() throws Exception {
        assertDelivers("scattered", numbers(100, n -> n % 6 == 3));

        api.post("subscriptions/scattered:seek", Map.of("snapshot", "projects/local/snapshots/thirds"));
        assertDelivers("scattered", numbers(100, n -> n % 3 == 0));
    }

    @Test
    void acksInASpillHold() throws Exception {
        assertDelivers("spilled", numbers(6000, n -> n % 2 == 0));
    }

    @Test
    void theSchemaStillChecksMessages() throws Exception {
        assertThat(get("schemas/payment").path("revisionId").asText()).isEqualTo("8d86fbee");
        assertThat(publish("payments", "{\"cents\": 5}").path("messageIds")).hasSize(1);
        assertThat(publish("payments", "{\"cents\": \"five\"}")
                        .at("/error/status")
                        .asText())
                .isEqualTo("INVALID_ARGUMENT");
    }

    @Test
    void thePolicyIsKept() throws Exception {
        JsonNode policy = get("topics/orders:getIamPolicy");
        assertThat(policy.path("etag").asText()).isEqualTo("fotmgbVnRns=");
        assertThat(policy.path("bindings"))
                .hasToString("[{\"role\":\"roles/pubsub.publisher\",\"members\":[\"user:ann\"]}]");
    }

    @Test
    void theExportGoesOnWithNoRowLostOrRepeated() throws Exception {
        assertThat(publish("orders", "100").path("messageIds")).hasSize(1);
        await().atMost(Run.PATIENCE).until(() -> rows().contains("100"));
        assertThat(rows()).containsExactlyInAnyOrderElementsOf(numbers(101, n -> true));
    }

    @Test
    void aRedriveIsRemembered() throws Exception {
        JsonNode letters = get("subscriptions/failing:deadLetters").path("letters");
        assertThat(letters)
                .map(letter ->
                        letter.path("id").asText() + " " + letter.path("state").asText())
                .containsExactlyInAnyOrder("0-0 SENT", "0-1 WAITING");
        assertDelivers("failing", List.of("0"));
    }

    /** Once these are acked the backlog is empty, so nothing else would have come. */
    private static void assertDelivers(String subscription, List<String> expected) throws Exception {
        List<String> texts = new ArrayList<>();
        await().atMost(Run.PATIENCE).until(() -> {
            JsonNode received = api.pull(subscription, 1000);
            received.findValuesAsText("data")
                    .forEach(data -> texts.add(new String(Base64.getDecoder().decode(data), UTF_8)));
            api.ack(subscription, received);
            return texts.size() >= expected.size();
        });
        assertThat(texts.stream().sorted().toList())
                .isEqualTo(expected.stream().sorted().toList());
        await().atMost(Run.PATIENCE)
                .until(() -> get("subscriptions/" + subscription + ":status")
                                .path("backlog")
                                .asLong()
                        == 0);
    }

    private static List<String> numbers(int below, IntPredicate which) {
        return IntStream.range(0, below).filter(which).mapToObj(String::valueOf).toList();
    }

    private static JsonNode get(String path) throws IOException, InterruptedException {
        return api.require("GET", path, Map.of());
    }

    private static JsonNode publish(String topic, String text) throws IOException, InterruptedException {
        return api.call(
                "POST",
                "topics/" + topic + ":publish",
                Map.of("messages", List.of(Map.of("data", text.getBytes(UTF_8)))));
    }

    private static List<String> rows() throws SQLException {
        List<String> rows = new ArrayList<>();
        try (var database = DriverManager.getConnection("jdbc:sqlite:" + data.resolve("tables/sales.db"));
                var query = database.createStatement();
                var result = query.executeQuery("SELECT data FROM orders")) {
            while (result.next()) {
                rows.add(result.getString(1));
            }
        }
        return rows;
    }
}
