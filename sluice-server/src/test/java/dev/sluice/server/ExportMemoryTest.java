package dev.sluice.server;

import static dev.sluice.server.ExportServer.to;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.SubscriptionRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** It keeps the processors busy, which would make other tests miss their deadlines. */
@Isolated
@Timeout(600)
class ExportMemoryTest {
    private static final int EXPORTS = 3;

    @Test
    void messagesThatGrowWhenTheyAreConvertedFitASmallHeap(@TempDir Path folder) throws Exception {
        Postgres postgres = Postgres.start();
        postgres.sql("CREATE TABLE large (body TEXT, raw BYTEA, times TIMESTAMPTZ[])");
        postgres.sql("CREATE TABLE wide (" + joined(1500, "c%d INT") + ")");
        try (var kafka = EmbeddedKafka.start()) {
            Process server = new ProcessBuilder(
                            System.getProperty("java.home") + "/bin/java",
                            "-Xmx512m",
                            "-XX:TieredStopAtLevel=1",
                            "-XX:+ExitOnOutOfMemoryError",
                            "-cp",
                            System.getProperty("java.class.path"),
                            ExportTest.class.getName(),
                            kafka.bootstrapServers(),
                            postgres.url(),
                            folder.toString())
                    .redirectError(folder.resolve("server.log").toFile())
                    .start();
            try (var pubsub = new Pubsub(server.inputReader(UTF_8).readLine())) {
                String large = pubsub.topic();
                for (int i = 0; i < EXPORTS; i++) {
                    subscribe(pubsub, large, "large");
                }
                List<String> messages = List.of(
                        "{\"body\":[\"\u20ac\"" + ",{}".repeat(3_000_000) + "]}",
                        "{\"body\":{" + joined(800_000, "\"%d\":0") + "}}",
                        "{\"raw\":\"" + "AAAA".repeat(2_300_000) + "\"}");
                for (int i = 0; i < messages.size(); i++) {
                    pubsub.publish(large, messages.get(i));
                    List<String> rows = List.of("" + (i + 1) * EXPORTS);
                    await(
                            server,
                            () -> postgres.sql("SELECT count(*) FROM large").equals(rows));
                }

                String growing = pubsub.topic();
                var request = SubscriptionRequest.newBuilder()
                        .setSubscription(subscribe(pubsub, growing, "large"))
                        .build();
                pubsub.publish(growing, "{\"times\":[0" + ",0".repeat(4_500_000) + "]}");
                await(
                        server,
                        () -> OperationsGrpc.newBlockingStub(pubsub.channel)
                                .getStatus(request)
                                .toString()
                                .contains("characters that a message of its size may become"));
                pubsub.delete(request.getSubscription());

                String small = pubsub.topic();
                subscribe(pubsub, small, "wide");
                pubsub.publish(small, Collections.nCopies(1000, "{\"c0\":1}").toArray(String[]::new));
                await(server, () -> postgres.sql("SELECT count(*) FROM wide").equals(List.of("1000")));
            } finally {
                server.destroyForcibly().waitFor();
            }
        } finally {
            postgres.stop();
        }
    }

    private static String subscribe(Pubsub pubsub, String topic, String table) {
        return pubsub.subscription(
                topic, s -> s.setBigqueryConfig(to("pg", table).setUseTableSchema(true)));
    }

    private static void await(Process server, Callable<Boolean> condition) {
        Awaiting.patiently()
                .atMost(Duration.ofMinutes(3))
                .pollInterval(Duration.ofMillis(200))
                .until(() -> !server.isAlive() || condition.call());
        assertThat(server.isAlive()).as("the server is alive").isTrue();
    }

    private static String joined(int count, String form) {
        return IntStream.range(0, count).mapToObj(form::formatted).collect(Collectors.joining(","));
    }
}
