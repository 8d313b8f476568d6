package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.sluice.cli.terminal.Terminal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** One run of a command line as a user types it after "sluice": words, and 'quoted words'. */
final class Run {
    static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final Pattern WORD = Pattern.compile("'([^']*)'|(\\S+)");

    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();
    private final Terminal terminal;
    private final CompletableFuture<Integer> status;

    private Run(String line, InputStream in, OutputStream otherOut, Map<String, String> environment) {
        terminal = new Terminal(
                in,
                otherOut == null ? out : otherOut,
                new PrintStream(err, true, UTF_8),
                environment,
                Terminal.Target.FILE,
                Terminal.Target.FILE);
        status = CompletableFuture.supplyAsync(
                () -> SluiceCommand.run(terminal, words(line).toArray(String[]::new)), job -> new Thread(job).start());
    }

    /** Runs it to its end. */
    static Run sluice(String line) {
        return sluice(line, "");
    }

    static Run sluice(String line, String input) {
        return sluice(line, input.getBytes(UTF_8));
    }

    static Run sluice(String line, byte[] input) {
        Run run = start(line, new ByteArrayInputStream(input));
        run.status();
        return run;
    }

    static Run sluice(String line, Map<String, String> environment) {
        Run run = start(line, environment);
        run.status();
        return run;
    }

    static Run start(String line, Map<String, String> environment) {
        return new Run(line, InputStream.nullInputStream(), null, environment);
    }

    static Run start(String line) {
        return start(line, InputStream.nullInputStream());
    }

    static Run start(String line, InputStream in) {
        return new Run(line, in, null, Map.of());
    }

    static Run start(String line, OutputStream out) {
        return new Run(line, InputStream.nullInputStream(), out, Map.of());
    }

    /** In a JVM of its own, for real signals and pipes. */
    static Process process(String line, Path errors, String... javaOptions) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Dsluice.stdout=PIPE",
                "-cp",
                System.getProperty("java.class.path")));
        command.addAll(List.of(javaOptions));
        command.add(SluiceCommand.class.getName());
        command.addAll(words(line));
        return new ProcessBuilder(command).redirectError(errors.toFile()).start();
    }

    static List<String> words(String line) {
        return WORD.matcher(line)
                .results()
                .map(word -> word.group(1) == null ? word.group(2) : word.group(1))
                .toList();
    }

    /** Waits for the end. */
    int status() {
        return status.copy().orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
    }

    boolean hasEnded() {
        return status.isDone();
    }

    /** Presses Ctrl-C and waits for the end. */
    int stop() {
        terminal.requestStop();
        return status();
    }

    Run awaitOut(Predicate<String> condition) {
        await().pollInterval(Duration.ofMillis(20)).atMost(PATIENCE).until(this::out, condition);
        return this;
    }

    String out() {
        return out.toString(UTF_8);
    }

    byte[] outBytes() {
        return out.toByteArray();
    }

    List<String> lines() {
        return out().lines().toList();
    }

    String err() {
        return err.toString(UTF_8);
    }
}
