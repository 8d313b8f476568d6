package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What all commands share: help, errors, and the way to Kafka. */
class UsageTest {
    @Test
    void everyCommandHasHelpWithAnExampleAndIsCompleted() {
        List<String> commands = Run.sluice("--help").lines().stream()
                .dropWhile(line -> !line.equals("Commands:"))
                .takeWhile(line -> !line.isEmpty())
                .filter(line -> line.matches("  \\w.*"))
                .map(line -> line.strip().replaceAll(" .*", ""))
                .toList();
        assertThat(commands).contains("serve", "publish");
        for (String command : commands) {
            Run help = Run.sluice(command + " --help");
            assertThat(help.status()).isZero();
            assertThat(help.out()).containsPattern("(?s)Examples?:.*sluice " + command);
        }
        assertThat(Run.sluice("completion").out()).contains(commands).contains("--kafka-config");
    }

    @Test
    void theHelpLoadsNoLibraryThatDoesTheWork(@TempDir Path folder) throws Exception {
        Process help = Run.process("completion --help", folder.resolve("errors"), "-verbose:class");
        assertThat(help.inputReader(UTF_8).lines())
                .anyMatch(line -> line.contains(" dev.sluice.cli.serve.ServeCommand "))
                .noneMatch(line -> line.matches(
                        ".* (dev.sluice.(server|embedded)|org.apache.kafka|org.snakeyaml|com.(google|linecorp))\\..*"));
        assertThat(help.waitFor()).isZero();
    }

    @Test
    void aTypoGetsASuggestion() {
        Run run = Run.sluice("pubish orders");
        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains("Did you mean: sluice publish");
    }

    @Test
    void anUnreachableBrokerIsSaidInOneLine(@TempDir Path folder) throws Exception {
        Path config = Files.writeString(folder.resolve("quick"), "default.api.timeout.ms=200\nrequest.timeout.ms=200");
        try (var silent = new ServerSocket(0)) {
            String address = "127.0.0.1:" + silent.getLocalPort();
            Run run = Run.sluice("publish t --kafka " + address + " --kafka-config " + config);
            assertThat(run.status()).isEqualTo(1);
            assertThat(run.err())
                    .startsWith("sluice: Cannot reach Kafka at " + address)
                    .hasLineCount(1);
        }
    }

    @Test
    void aConfigFileLogsInAndAWrongPasswordIsSaid(@TempDir Path folder) throws Exception {
        String address;
        try (var free = new ServerSocket(0)) {
            address = "127.0.0.1:" + free.getLocalPort();
        }
        String login = "org.apache.kafka.common.security.plain.PlainLoginModule required ";
        String settings = String.join(
                "\r\n",
                "\uFEFFsecurity.protocol = SASL_PLAINTEXT ",
                "bootstrap.servers=" + address,
                "sasl.mechanism=PLAIN",
                "sasl.jaas.config=" + login + "\\",
                "  username=\"ann\" password=\"sésame\";");
        Path right = Files.writeString(folder.resolve("right"), settings);
        Path wrong = Files.writeString(folder.resolve("wrong"), settings.replace("sésame", "hunter2"));
        try (var kafka = EmbeddedKafka.builder()
                .setting("listeners", "SASL_PLAINTEXT://" + address)
                .setting("sasl.enabled.mechanisms", "PLAIN")
                .setting("listener.name.sasl_plaintext.plain.sasl.jaas.config", login + "user_ann=\"sésame\";")
                .start()) {
            assertThat(Run.sluice("publish t --kafka-config " + wrong, "no").err())
                    .contains("Cannot log in to Kafka")
                    .doesNotContain("hunter2");
            Run.sluice("publish t --kafka-config " + right, "yes");
            assertThat(StockConsumer.texts(kafka.bootstrapServers(), "t")).containsExactly("yes");
        }
    }
}
