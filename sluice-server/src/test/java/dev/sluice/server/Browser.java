package dev.sluice.server;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Runs the scripts of {@code src/test/browser} in headless Chromium. */
record Browser(Path chromium) {
    private static final Path FOLDER = Path.of("src/test/browser");

    static Browser find() {
        Optional<Path> chromium = Stream.concat(
                        Stream.ofNullable(System.getenv("SLUICE_TEST_CHROMIUM")).map(Path::of),
                        Stream.of(System.getenv("PATH").split(File.pathSeparator))
                                .map(folder -> Path.of(folder, "chromium")))
                .filter(Files::isRegularFile)
                .map(Path::toAbsolutePath)
                .findFirst();
        assumeTrue(
                chromium.isPresent() && Files.isDirectory(FOLDER.resolve("node_modules")),
                "scripts/test finds the browser and installs its driver");
        return new Browser(chromium.orElseThrow());
    }

    void run(Path temp, String script, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of("node", script, chromium.toString()));
        command.addAll(List.of(arguments));
        Programs.run(new ProcessBuilder(command).directory(FOLDER.toFile()), temp);
    }
}
