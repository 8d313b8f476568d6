package dev.sluice.faults;

import static dev.sluice.faults.Waits.SOON;
import static dev.sluice.faults.Waits.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Subscription;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/** A subscriber in a JVM of its own, to be killed. It is a static member, so that its successor takes over at once. */
final class Child implements AutoCloseable {
    static final Map<String, Object> SAME_MEMBER = Map.of("group.instance.id", "only");

    /** Runs in the child. What it prints, the test can read. */
    interface Program {
        void run(Subscription<String, String> subscription, String name) throws Exception;
    }

    private final Process process;
    private final List<String> lines = new CopyOnWriteArrayList<>();
    private final Thread listener;

    Child(Scene scene, Class<? extends Program> program) throws IOException {
        this(scene, program, "-XX:+ExitOnOutOfMemoryError");
    }

    Child(Scene scene, Class<? extends Program> program, String javaOption) throws IOException {
        process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx128m",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-XX:-UsePerfData",
                        javaOption,
                        "-cp",
                        System.getProperty("java.class.path"),
                        Child.class.getName(),
                        program.getName(),
                        scene.kafka.bootstrapServers(),
                        scene.name)
                .redirectErrorStream(true)
                .start();
        listener = new Thread(() -> process.inputReader(UTF_8).lines().forEach(lines::add));
        listener.start();
    }

    public static void main(String[] arguments) throws Exception {
        Thread orphanWatch = new Thread(() -> {
            try {
                System.in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            } finally {
                Runtime.getRuntime().halt(0);
            }
        });
        orphanWatch.setDaemon(true);
        orphanWatch.start();
        Class.forName(arguments[0])
                .asSubclass(Program.class)
                .getDeclaredConstructor()
                .newInstance()
                .run(Scene.subscription(arguments[1], arguments[2]).kafka(SAME_MEMBER), arguments[2]);
    }

    /** The rest of each line so far that starts with this. */
    List<String> said(String start) {
        return lines.stream()
                .filter(line -> line.startsWith(start))
                .map(line -> line.substring(start.length()).strip())
                .toList();
    }

    String awaitLine(String start) {
        until(() -> !said(start).isEmpty() || !listener.isAlive());
        assertThat(said(start)).as("'%s' among %s", start, lines).isNotEmpty();
        return said(start).get(0);
    }

    int awaitExit() throws InterruptedException {
        assertThat(process.waitFor(SOON.toSeconds(), TimeUnit.SECONDS))
                .as("it ended, having said %s", lines)
                .isTrue();
        listener.join();
        return process.exitValue();
    }

    /** Sends SIGKILL. */
    @Override
    public void close() {
        process.toHandle().destroyForcibly();
        until(() -> !process.isAlive() && !listener.isAlive());
    }
}
