package dev.sluice.cli.terminal;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Model.CommandSpec;

/**
 * A command's access to its process: its three streams, its environment, a status line, and the request to stop.
 * Thread-safe.
 */
public final class Terminal {
    private static final String ERASE_LINE = "\r\033[K";
    private static final String WRAP_OFF = "\033[?7l";
    private static final String WRAP_ON = "\033[?7h";
    private static final Duration STOP_TIME = Duration.ofSeconds(60);

    /** Where a standard stream leads. */
    public enum Target {
        SCREEN,
        PIPE,
        FILE
    }

    /** The command at the root of a run. */
    public interface Owner {
        Terminal terminal();
    }

    private final InputStream in;
    private final OutputStream out;
    private final PrintStream err;
    private final Map<String, String> environment;
    private final Target outTarget;
    private final Target errTarget;
    private final CompletableFuture<Void> stop = new CompletableFuture<>();
    private final KafkaErrorLog kafkaErrorLog = new KafkaErrorLog(this);
    private volatile boolean stopIsAwaited;
    private volatile Duration stopTime = STOP_TIME;
    private boolean statusShown;

    /** A terminal with no environment variables. */
    public Terminal(InputStream in, OutputStream out, PrintStream err, Target outTarget, Target errTarget) {
        this(in, out, err, Map.of(), outTarget, errTarget);
    }

    public Terminal(
            InputStream in,
            OutputStream out,
            PrintStream err,
            Map<String, String> environment,
            Target outTarget,
            Target errTarget) {
        this.in = in;
        this.out = out;
        this.err = err;
        this.environment = environment;
        this.outTarget = outTarget;
        this.errTarget = errTarget;
    }

    public static Terminal system() {
        // System.out would swallow a failed write, and a message must not be acked after one.
        OutputStream out = new FileOutputStream(FileDescriptor.out);
        return new Terminal(
                new FileInputStream(FileDescriptor.in),
                out,
                System.err,
                System.getenv(),
                target("sluice.stdout"),
                target("sluice.stderr"));
    }

    /** The terminal of the run that a subcommand belongs to. */
    public static Terminal of(CommandSpec subcommand) {
        return ((Owner) subcommand.root().userObject()).terminal();
    }

    // Java cannot find this out, so the start script passes it in a system property.
    private static Target target(String property) {
        return Target.valueOf(System.getProperty(property, Target.FILE.name()));
    }

    /** Makes text safe to print. A key or an error is untrusted, and could hold control characters that a terminal obeys. */
    public static String plain(String text) {
        return text.replaceAll("\\p{Cc}", " ");
    }

    public InputStream in() {
        return in;
    }

    /** Standard output, unbuffered. */
    public OutputStream out() {
        return out;
    }

    public PrintStream err() {
        return err;
    }

    public Map<String, String> environment() {
        return environment;
    }

    /** An empty variable counts as unset. */
    public Optional<String> variable(String name) {
        return Optional.ofNullable(environment.get(name)).filter(value -> !value.isEmpty());
    }

    /** Whether a person is watching standard error. */
    public boolean isInteractive() {
        return errTarget == Target.SCREEN;
    }

    public Target outTarget() {
        return outTarget;
    }

    public KafkaErrorLog kafkaErrorLog() {
        return kafkaErrorLog;
    }

    /** Writes a line to standard error. */
    public synchronized void note(String line) {
        eraseStatus();
        err.println(line);
    }

    /** Replaces the status line, which is cut off at the edge of the window. */
    synchronized void showStatus(String line) {
        err.print(ERASE_LINE + WRAP_OFF + line + WRAP_ON);
        err.flush();
        statusShown = true;
    }

    synchronized void eraseStatus() {
        if (statusShown) {
            err.print(ERASE_LINE);
            err.flush();
            statusShown = false;
        }
    }

    /**
     * Completes on Ctrl-C or SIGTERM. Once a command has called this, the process waits for the command to return
     * before it exits.
     */
    public CompletableFuture<Void> stopRequest() {
        stopIsAwaited = true;
        return stop;
    }

    /** Makes the process wait this much longer for the command to return. */
    public void lengthenStop(Duration extra) {
        stopTime = STOP_TIME.plus(extra);
    }

    public void requestStop() {
        stop.complete(null);
    }

    /** The shutdown hook: lets a command that watches for the request finish, and exits with the status it gives. */
    public void stopAndExit(CompletableFuture<Integer> status) {
        if (stopIsAwaited && !status.isDone()) {
            requestStop();
            Runtime.getRuntime()
                    .halt(status.completeOnTimeout(ExitStatus.FAILED, stopTime.toSeconds(), TimeUnit.SECONDS)
                            .join());
        }
    }
}
