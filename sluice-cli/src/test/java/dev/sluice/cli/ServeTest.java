package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class ServeTest {
    @Test
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void confirmedMessagesSurviveAKillAndTheFolderServesOneBroker(@TempDir Path folder) throws Exception {
        String serve = "serve --port 0 --kafka-port 0 --data " + folder.resolve("data");
        Path errors = folder.resolve("errors");
        Process killed = Run.process(serve, errors);
        try {
            assertThat(Run.sluice("publish kept --kafka " + awaitReady(killed), "one\ntwo\n")
                            .status())
                    .isZero();
            Run second = Run.sluice(serve);
            assertThat(second.status()).isEqualTo(1);
            assertThat(second.err()).contains("in use by another broker").hasLineCount(1);
        } finally {
            killed.destroyForcibly().waitFor();
        }

        Process restarted = Run.process(serve, errors);
        try {
            assertThat(StockConsumer.texts(awaitReady(restarted), "kept")).containsExactly("one", "two");
        } finally {
            restarted.toHandle().destroy();
        }
        assertThat(restarted.waitFor()).isZero();
        assertThat(errors).isEmptyFile();
    }

    private static String awaitReady(Process server) throws Exception {
        String line = server.inputReader(UTF_8).readLine();
        assertThat(line).contains("ready");
        return Pattern.compile("Kafka on ([\\d.:]+)")
                .matcher(line)
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
    }
}
