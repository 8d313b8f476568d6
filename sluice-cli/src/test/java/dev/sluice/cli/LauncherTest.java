package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The script in the project's root, in a checkout whose "Maven" only copies a script into place. */
@Timeout(60)
class LauncherTest {
    @TempDir
    Path home;

    private Path root;
    private Path source;

    @BeforeEach
    void checkOut() throws IOException {
        root = home.resolve("my checkout");
        source = Files.createDirectories(root.resolve("sluice-cli/src/main")).resolve("program");
        Files.writeString(source, "echo first \"$1\"");
        Files.createSymbolicLink(home.resolve("link"), Files.copy(Path.of("../sluice"), root.resolve("sluice")));
        Path maven = Files.writeString(home.resolve("mvn"), """
                #!/bin/sh
                echo noise; echo build >> builds; sleep 0.3
                bin=sluice-cli/target/sluice-1/sluice-1/bin
                mkdir -p $bin && cp sluice-cli/src/main/program $bin/sluice
                """);
        assertThat(maven.toFile().setExecutable(true)).isTrue();
    }

    @Test
    void buildsOnceForTwoAtOnceAndAgainAfterAChange() throws Exception {
        Process one = launch();
        Process two = launch();
        assertThat(output(one) + output(two) + output(launch())).isEqualTo("first a  *\n".repeat(3));
        assertThat(Files.readAllLines(root.resolve("builds"))).hasSize(1);
        Files.writeString(source, "echo second");
        assertThat(output(launch())).isEqualTo("second\n");
    }

    @Test
    void aFailedBuildDoesNotRunTheOldOne() throws Exception {
        output(launch());
        Files.delete(source);
        Process process = launch();
        assertThat(output(process)).isEmpty();
        assertThat(process.waitFor()).isEqualTo(1);
    }

    private Process launch() throws IOException {
        var builder = new ProcessBuilder("sh", "link", "a  *").directory(home.toFile());
        builder.environment().put("PATH", home + ":" + System.getenv("PATH"));
        return builder.redirectError(Redirect.DISCARD).start();
    }

    private static String output(Process process) throws IOException {
        return new String(process.getInputStream().readAllBytes(), UTF_8);
    }
}
