package dev.sluice.bench.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ChildTest {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final Jvm JVM = Jvm.of(Path.of(System.getProperty("java.home")));

    @Test
    void findsAMessageAmongTheLogOfTheJvmAndAfterAnUnfinishedLine() throws Exception {
        try (Child child = JVM.with(List.of("-Xlog:gc")).start(parent -> {
            System.out.print("an agent's unfinished line");
            parent.send("figures");
        })) {
            assertThat(child.receive(String.class, TIMEOUT)).isEqualTo("figures");
        }
    }

    @Test
    void exitRunsTheShutdownHooks(@TempDir Path folder) throws Exception {
        File profile = folder.resolve("profile").toFile();
        try (Child child = JVM.start(parent -> {
            Runtime.getRuntime().addShutdownHook(new Thread(profile::mkdir));
            parent.send("ready");
            parent.awaitStop();
        })) {
            child.receive(String.class, TIMEOUT);
            child.exit(TIMEOUT);
        }
        assertThat(profile).exists();
    }
}
