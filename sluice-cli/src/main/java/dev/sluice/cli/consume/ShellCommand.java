package dev.sluice.cli.consume;

import dev.sluice.Delivery;
import dev.sluice.Message;
import dev.sluice.cli.terminal.BackgroundTasks;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.Terminal;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * The command given with {@code --exec}. It gets a message through standard input and environment variables, never as
 * part of its command line. Thread-safe.
 */
final class ShellCommand {
    // Once escaped, a longer key would exceed Linux's limit for one variable.
    private static final int LONGEST_KEY = 16 << 10;

    // The terminal sends Ctrl-C to these processes too. They ignore it, so that they finish and use up no attempt.
    private static final String IGNORE_CTRL_C = "trap '' INT; ";

    // Java would pass a variable through the locale's character set, so the shell rebuilds the bytes from escapes.
    private static final String UNESCAPE_KEY =
            "SLUICE_KEY=$(printf '%b.' \"$SLUICE_KEY\"); SLUICE_KEY=${SLUICE_KEY%.}; ";

    private static final Pattern TRACE_TEXT = Pattern.compile("[ -~]{1,512}");

    private final Set<Process> running = ConcurrentHashMap.newKeySet();
    private final RunningCommands commands = new RunningCommands();
    private final String text;
    private final MessageFormatter format;
    private final Duration timeout;
    private final Terminal terminal;

    ShellCommand(String text, MessageFormatter format, Duration timeout, Terminal terminal) {
        this.text = text;
        this.format = format;
        this.timeout = timeout;
        this.terminal = terminal;
    }

    /** Returns its exit status. */
    int run(Delivery<byte[], byte[]> message) throws IOException, InterruptedException {
        try {
            commands.enter(message);
            return runProcess(message);
        } finally {
            commands.leave(message);
        }
    }

    private int runProcess(Delivery<byte[], byte[]> message) throws IOException, InterruptedException {
        Process process = prepare(message).start();
        running.add(process);
        CompletableFuture<Void> deadline =
                new CompletableFuture<Void>().orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
        var unused = deadline.whenComplete((none, late) -> {
            if (late instanceof TimeoutException) {
                kill(process);
            }
        });
        Future<?> watch = commands.whenOverdue(message, () -> kill(process));
        try {
            if (terminal.isInteractive()) {
                relay(process);
            }
            feed(process, message);
            int status = process.waitFor();
            if (!deadline.complete(null) && status != 0) {
                throw new CommandFailure("killed, because it ran longer than --timeout");
            }
            return status;
        } finally {
            deadline.complete(null);
            watch.cancel(false);
            kill(process);
            running.remove(process);
        }
    }

    void killAll() {
        running.forEach(ShellCommand::kill);
        commands.close();
    }

    private ProcessBuilder prepare(Message<byte[], byte[]> message) {
        ProcessBuilder builder =
                new ProcessBuilder().redirectOutput(Redirect.INHERIT).redirectError(Redirect.INHERIT);
        if (terminal.isInteractive()) {
            builder.redirectError(Redirect.PIPE);
            if (terminal.outTarget() == Terminal.Target.SCREEN) {
                builder.redirectOutput(Redirect.PIPE).redirectErrorStream(true);
            }
        }
        Map<String, String> environment = builder.environment();
        environment.put("SLUICE_TOPIC", message.topic());
        environment.put("SLUICE_PARTITION", String.valueOf(message.partition()));
        environment.put("SLUICE_OFFSET", String.valueOf(message.offset()));
        environment.put("SLUICE_TIMESTAMP", message.timestamp().toString());
        environment.put("SLUICE_ATTEMPT", String.valueOf(message.attempt()));
        putKey(environment, message.key());
        for (String name : List.of("traceparent", "tracestate")) {
            Header header = message.headers().lastHeader(name);
            String value =
                    header == null || header.value() == null ? "" : new String(header.value(), StandardCharsets.UTF_8);
            if (TRACE_TEXT.matcher(value).matches()) {
                environment.put(name.toUpperCase(Locale.ROOT), value);
            }
        }
        boolean escaped = environment.getOrDefault("SLUICE_KEY", "").contains("\\");
        return builder.command("sh", "-c", IGNORE_CTRL_C + (escaped ? UNESCAPE_KEY : "") + text);
    }

    private static void putKey(Map<String, String> environment, byte @Nullable [] key) {
        environment.remove("SLUICE_KEY");
        environment.remove("SLUICE_KEY_BASE64");
        if (key == null || key.length > LONGEST_KEY) {
            return;
        }
        environment.put("SLUICE_KEY_BASE64", Base64.getEncoder().encodeToString(key));
        StringBuilder escaped = new StringBuilder();
        for (byte b : key) {
            if (b == 0) {
                return;
            }
            escaped.append(b < 0 || b == '\\' ? "\\0" + Integer.toOctalString(b & 0xFF) : Character.toString(b));
        }
        environment.put("SLUICE_KEY", escaped.toString());
    }

    private void feed(Process process, Message<byte[], byte[]> message) {
        try (OutputStream in = process.getOutputStream()) {
            format.write(message, in);
        } catch (IOException e) {
            // A command need not read its input. Its exit status decides.
        }
    }

    // Passes the command's output through the terminal, which keeps it clear of the progress bar.
    private void relay(Process process) {
        var unused = BackgroundTasks.call("sluice-relay", () -> {
            try (BufferedReader lines = terminal.outTarget() == Terminal.Target.SCREEN
                    ? process.inputReader(StandardCharsets.UTF_8)
                    : process.errorReader(StandardCharsets.UTF_8)) {
                lines.lines().forEach(terminal::note);
            }
            return process;
        });
    }

    private static void kill(Process process) {
        if (process.isAlive()) {
            List<ProcessHandle> descendants = process.descendants().toList();
            process.toHandle().destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
        }
    }
}
