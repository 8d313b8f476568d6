package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.File;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** Runs a script of {@code src/test/browser} in headless Chromium. {@code harness.js} is the other end. */
final class Browser {
    private static final Path FOLDER = Path.of("src/test/browser");
    private static final String STEP = "STEP ";

    private final Map<String, Object> values = new HashMap<>();
    private final Map<String, Executable> steps = new HashMap<>();

    /** Skips the test if there is no browser. */
    Browser(String origin) {
        Optional<Path> chromium = Stream.concat(
                        Stream.ofNullable(System.getenv("SLUICE_TEST_CHROMIUM")).map(Path::of),
                        Stream.of(System.getenv("PATH").split(File.pathSeparator))
                                .map(folder -> Path.of(folder, "chromium")))
                .filter(Files::isRegularFile)
                .map(Path::toAbsolutePath)
                .findFirst();
        assumeTrue(
                chromium.isPresent() && Files.isDirectory(FOLDER.resolve("node_modules/axe-core")),
                "scripts/test finds the browser and installs its driver");
        given("chromium", chromium.orElseThrow().toString()).given("origin", origin);
    }

    Browser given(String name, Object value) {
        values.put(name, value);
        return this;
    }

    /** Sets what to do when the script asks for this step, which it must do once. */
    Browser on(String step, Executable action) {
        steps.put(step, action);
        return this;
    }

    void run(String script) throws Throwable {
        Process node = new ProcessBuilder("node", script, new ObjectMapper().writeValueAsString(values))
                .directory(FOLDER.toFile())
                .redirectErrorStream(true)
                .start();
        StringBuilder printed = new StringBuilder();
        try (BufferedReader output = node.inputReader(UTF_8);
                PrintStream answers = new PrintStream(node.getOutputStream(), true, UTF_8)) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                printed.append(line).append('\n');
                if (line.startsWith(STEP)) {
                    steps.remove(line.substring(STEP.length())).execute();
                    answers.println("done");
                }
            }
            assertThat(node.waitFor()).as("%s", printed).isZero();
            assertThat(steps).as("steps that the script did not ask for").isEmpty();
        } finally {
            node.destroy();
        }
    }
}
