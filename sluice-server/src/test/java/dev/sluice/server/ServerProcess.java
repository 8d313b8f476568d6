package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** A server and its embedded broker in a process of their own, with a heap of 512 MB. It exits if that runs out. */
final class ServerProcess implements AutoCloseable {
    private static final Pattern ALARM = Pattern.compile("OutOf\\w*MemoryError|failed unexpectedly|LEAK");

    final String endpoint;
    final String kafka;
    private final Process process;
    private final Path log;

    ServerProcess(Path temp) throws IOException {
        log = Files.createTempFile(temp, "server", ".log");
        process = new ProcessBuilder(
                        Programs.ofJdk("java"),
                        "-Xmx512m",
                        "-XX:+UseG1GC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-XX:+DisplayVMOutputToStderr",
                        "-cp",
                        System.getProperty("java.class.path"),
                        ServerProcess.class.getName())
                .redirectError(log.toFile())
                .start();
        endpoint = process.inputReader(UTF_8).readLine();
        kafka = process.inputReader(UTF_8).readLine();
        assertThat(kafka).as(this::log).isNotNull();
    }

    public static void main(String[] arguments) throws IOException {
        EmbeddedKafka kafka = EmbeddedKafka.start();
        SluiceServer server = SharedServer.on(kafka).start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            server.close();
            kafka.close();
        }));
        System.out.println(server.endpoint());
        System.out.println(kafka.bootstrapServers());
        // The input ends when the test's process does.
        System.in.transferTo(OutputStream.nullOutputStream());
        System.exit(0);
    }

    void assertHealthy() {
        assertThat(log().lines().filter(ALARM.asPredicate()).limit(5)).isEmpty();
        assertThat(process.isAlive()).as(this::log).isTrue();
    }

    /** Sends SIGTERM. */
    void terminate() {
        process.toHandle().destroy();
    }

    @Override
    public void close() {
        terminate();
        try {
            Awaiting.until(() -> !process.isAlive());
        } finally {
            process.destroyForcibly();
        }
    }

    private String log() {
        try {
            return Files.readString(log);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
