package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The broker that {@code serve} runs itself. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class OwnBrokerTest {
    @TempDir
    Path folder;

    private String serve() {
        return "serve --port 0 --kafka-port 0 --data " + folder.resolve("data");
    }

    private static String kafkaIn(String ready) {
        return ready.replaceAll("(?s).*Kafka on ([\\d.:]+).*", "$1");
    }

    @Test
    void withTokensItTakesOnlyThoseWhoCanReadItsLogin() throws Exception {
        Path config = Files.writeString(folder.resolve("sluice.yaml"), """
                tokens: [{principal: ops, secret: 0123456789abcdef0123}]
                topics: {orders: }
                """);
        Run server = Run.start(serve() + " --config " + config).awaitOut(out -> out.contains("PROJECT_ID"));
        try {
            Run stranger = Run.sluice("publish orders --kafka " + kafkaIn(server.out()), "forged\n");
            assertThat(stranger.status()).isEqualTo(1);
            assertThat(stranger.err()).contains("needs a login");

            String login = " --kafka-config " + folder.resolve("data/sluice-client.properties");
            assertThat(server.out()).contains(login);
            assertThat(Run.sluice("publish orders" + login, "one\n").status()).isZero();
            assertThat(Run.sluice("consume orders --subscription s --until-empty" + login)
                            .out())
                    .isEqualTo("one\n");
        } finally {
            assertThat(server.stop()).isZero();
        }
        assertThat(server.err()).isEmpty();
    }

    @Test
    void aDiskErrorThatEndsItIsReported() throws Exception {
        Path errors = folder.resolve("errors");
        Process server = Run.process(serve(), errors);
        try {
            String kafka = kafkaIn(server.inputReader(UTF_8).readLine());
            // Kafka cannot make the partition's folder where a file is, and takes that for a failed disk.
            Files.createFile(folder.resolve("data/kafka/blocked-0"));
            try (Admin admin = Admin.create(Map.of("bootstrap.servers", kafka))) {
                admin.createTopics(List.of(new NewTopic("blocked", 1, (short) 1)));
                assertThat(server.waitFor()).isEqualTo(1);
                admin.close(Duration.ZERO);
            }
        } finally {
            server.destroyForcibly().waitFor();
        }
        assertThat(errors).content(UTF_8).contains("Kafka has stopped", "blocked-0", "free");
    }
}
