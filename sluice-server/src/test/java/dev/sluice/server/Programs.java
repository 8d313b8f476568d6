package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/** Runs other programs. */
final class Programs {
    private Programs() {}

    static String ofJdk(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    /** Checks that it succeeds, and returns all that it printed. */
    static String run(ProcessBuilder program, Path temp) throws Exception {
        Path output = Files.createTempFile(temp, "output", ".txt");
        Process process = program.redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            boolean succeeded = process.waitFor(2, TimeUnit.MINUTES) && process.exitValue() == 0;
            String printed = Files.readString(output);
            assertThat(succeeded)
                    .as(printed.substring(Math.max(0, printed.length() - 10_000)))
                    .isTrue();
            return printed;
        } finally {
            process.destroy();
        }
    }
}
