package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.SluiceException;
import dev.sluice.embedded.EmbeddedKafka;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A server joins the others only if it agrees with them. */
@Execution(ExecutionMode.SAME_THREAD)
class SharedSettingsTest {
    private static final String ANN = "token-of-ann-0123456789";
    private static final String BOB = "token-of-bob-0123456789";
    private static final String DATABASE = "jdbc:postgresql://127.0.0.1:1/shop";
    private static EmbeddedKafka kafka;

    @TempDir
    Path one;

    @TempDir
    Path other;

    @BeforeAll
    static void startKafka() {
        kafka = EmbeddedKafka.start();
    }

    @AfterAll
    static void stopKafka() {
        kafka.close();
    }

    @Test
    void everySettingThatDiffersIsNamedAndTheRunningServerGoesOn() {
        try (SluiceServer running = start(server -> server.exportRoot(one)
                .embeddedDatasets(one)
                .dataset("shop", DATABASE + "?password=hidden")
                .dataset("files", "jdbc:sqlite:" + one.resolve("files.db"))
                .dataset("missing", DATABASE)
                .token("ann", ANN)
                .grant("ann", "admin", "*"))) {
            assertThatThrownBy(() -> start(server -> server.exportRoot(other)
                                    .embeddedDatasets(other)
                                    .dataset("shop", DATABASE + "2")
                                    .dataset("files", "jdbc:sqlite:" + other.resolve("files.db"))
                                    .project("other")
                                    .pushIssuer("https://127.0.0.1")
                                    .kafka(Map.of("sluice.spill.topic", "_other"))
                                    .token("bob", BOB)
                                    .grant("bob", "admin", "*"))
                            .close())
                    .isInstanceOf(SluiceException.class)
                    .hasMessageContainingAll(
                            running.endpoint(),
                            "--export-root",
                            "embedded datasets",
                            "names of the datasets",
                            "--dataset shop",
                            "--dataset files",
                            "--dataset missing",
                            "--project",
                            "--push-issuer",
                            "sluice.spill.topic",
                            "tokens",
                            "grants")
                    .hasMessageNotContainingAny("hidden", ANN, BOB);
            assertThat(serverCount(running)).isOne();
        }
        assertThat(List.of(one, other)).allSatisfy(folder -> assertThat(folder).isEmptyDirectory());
    }

    @Test
    void parametersThatChooseThePostgresSchemaMustAgree() {
        try (var unused = start(server -> server.dataset("a", DATABASE + "?currentSchema=one")
                .dataset("b", DATABASE + "?options=-c%20search_path=one%20-c%20app.key=hidden")
                .dataset("c", DATABASE + "?user=ann")
                .dataset("d", DATABASE + "?dbname=one")
                .dataset("same", DATABASE + "?user=ann&currentSchema=a,b&password=old"))) {
            assertThatThrownBy(() -> start(server -> server.dataset("a", DATABASE)
                                    .dataset("b", DATABASE + "?options=-c%20search_path=two%20-c%20app.key=hidden")
                                    .dataset("c", DATABASE + "?user=bob")
                                    .dataset("d", DATABASE + "?dbname=two")
                                    .dataset("same", DATABASE + "?currentSchema=a%2Cb&password=new&user=ann"))
                            .close())
                    .hasMessageContainingAll(
                            "currentSchema of --dataset a",
                            "options of --dataset b",
                            "user of --dataset c",
                            "--dataset d")
                    .hasMessageNotContainingAny("hidden", "--dataset same");
        }
    }

    @Test
    void aSettingThatOnlyOneHasIsADifferenceWhicheverStartsFirst() {
        UnaryOperator<SluiceServer.Builder> closed =
                server -> server.exportRoot(one).token("ann", ANN);
        for (var pair : List.of(
                List.of(closed, UnaryOperator.<SluiceServer.Builder>identity()),
                List.of(UnaryOperator.<SluiceServer.Builder>identity(), closed))) {
            try (var unused = start(pair.get(0))) {
                assertThatThrownBy(() -> start(pair.get(1)).close()).hasMessageContainingAll("--export-root", "tokens");
            }
        }
    }

    @Test
    void aFolderMayHaveAnotherPathAndAccessMayChangeOneServerAtATime() throws IOException {
        Path mount = Files.createSymbolicLink(other.resolve("mount"), one);
        UnaryOperator<SluiceServer.Builder> before = server -> server.exportRoot(one)
                .dataset("shop", DATABASE + "?password=old")
                .token("ann", ANN);
        UnaryOperator<SluiceServer.Builder> after = server -> server.exportRoot(mount)
                .dataset("shop", DATABASE + "?password=new")
                .token("ann", ANN)
                .token("bob", BOB)
                .grant("bob", "viewer", "*")
                .partitions(3);
        try (SluiceServer first = start(before);
                var unusedAdding = start(after);
                var unusedRemoving = start(before.andThen(server -> server.dataset("added", DATABASE))::apply)) {
            assertThat(serverCount(first)).isEqualTo(3);
        }
    }

    @Test
    void aServerWithoutEmbeddedDatasetsMayJoinOneThatHasThem() {
        try (SluiceServer first = start(server -> server.embeddedDatasets(one));
                var unused = start(server -> server)) {
            assertThat(serverCount(first)).isEqualTo(2);
        }
    }

    @Test
    void ofTwoThatStartTogetherOnlyOneJoins() {
        List<SluiceServer> joined = Stream.of(one, other)
                .map(root -> CompletableFuture.supplyAsync(
                                () -> Optional.of(start(server -> server.exportRoot(root))),
                                task -> new Thread(task).start())
                        .exceptionally(refusal -> {
                            assertThat(refusal).hasMessageContaining("--export-root");
                            return Optional.empty();
                        }))
                .toList()
                .stream()
                .flatMap(starting -> starting.join().stream())
                .toList();
        joined.forEach(SluiceServer::close);
        assertThat(joined).hasSize(1);
    }

    @Test
    void ofTwoWithOneAddressTheLaterServesUntilItStops() {
        UnaryOperator<SluiceServer.Builder> same = server -> server.advertise("127.0.0.1:1");
        try (SluiceServer earlier = start(same);
                Pubsub pubsub = new Pubsub(earlier.endpoint())) {
            try (SluiceServer later = start(same)) {
                assertThat(serverCount(later)).isOne();
                Refusals.assertRefused(Status.Code.UNAVAILABLE, "joining or leaving", pubsub::topic);
            }
            Awaiting.until(earlier.assembly().servers()::hasItsShards);
            pubsub.drain(pubsub.subscription(pubsub.topic()));
        }
    }

    private static SluiceServer start(UnaryOperator<SluiceServer.Builder> settings) {
        return settings.apply(SharedServer.on(kafka)).start();
    }

    private static int serverCount(SluiceServer server) {
        return server.assembly().servers().serverCount();
    }
}
