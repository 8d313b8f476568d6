package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code src/test/node/client.js}. */
@ExtendWith(SharedServer.class)
class NodeClientTest {
    private static final Path FOLDER = Path.of("src/test/node");

    @Test
    void googlesNodeClientWorksUnchanged(Pubsub pubsub, @TempDir Path temp) throws Exception {
        Assumptions.assumeTrue(
                Files.isDirectory(FOLDER.resolve("node_modules")), "scripts/test installs the Node client");
        Path output = temp.resolve("output");
        ProcessBuilder node = new ProcessBuilder("node", "client.js")
                .directory(FOLDER.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        node.environment().putAll(Map.of("PUBSUB_EMULATOR_HOST", pubsub.endpoint, "METADATA_SERVER_DETECTION", "none"));
        Process process = node.start();
        try {
            assertThat(process.waitFor(2, TimeUnit.MINUTES))
                    .as(Files.readString(output))
                    .isTrue();
            assertThat(process.exitValue()).as(Files.readString(output)).isZero();
            assertThat(output).content().contains("pass 4");
        } finally {
            process.destroyForcibly();
        }
    }
}
