package dev.sluice.cli.terminal;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.utils.internals.Exit;
import org.jspecify.annotations.Nullable;

/**
 * Shows the user the important parts of Kafka's error log: the errors just before the embedded broker ends the process,
 * and any lack of file descriptors or disk space. The rest is hidden, because most of it is noise that a retry cures.
 * Thread-safe.
 */
public final class KafkaErrorLog {
    private static final long RECENT = TimeUnit.MINUTES.toNanos(1);
    private static final int MOST_KEPT = 3;
    private static final String NO_DESCRIPTORS = "Too many open files";
    private static final List<String> EXHAUSTED =
            List.of(NO_DESCRIPTORS, "No space left on device", "Disk quota exceeded");

    private record Line(String text, long at) {}

    private final Terminal terminal;

    /**
     * The first I/O error is kept apart, since the many errors that follow a failed disk would push it out of the
     * latest ones.
     */
    private @Nullable Line ioError;

    private final Deque<Line> latest = new ArrayDeque<>();
    private @Nullable Line exhaustion;
    private @Nullable Path dataFolder;

    KafkaErrorLog(Terminal terminal) {
        this.terminal = terminal;
    }

    /** From now on, the broker ends the process only after saying why. */
    public void watchBroker(Path folder) {
        synchronized (this) {
            dataFolder = folder;
        }
        Exit.setHaltProcedure(this::halt);
        // A plain exit would run the shutdown hook, which takes it for a request to stop and ends with status 0.
        Exit.setExitProcedure(this::halt);
    }

    synchronized void add(String text, @Nullable Throwable cause) {
        Line line = new Line(text, System.nanoTime());
        if (EXHAUSTED.stream().anyMatch(text::contains)) {
            if (!isRecent(exhaustion)) {
                exhaustion = line;
                terminal.note("sluice: Kafka: " + text
                        + (text.contains(NO_DESCRIPTORS) ? ". Raise the limit with 'ulimit -n'." : ""));
            }
        } else if (isIoError(cause) && !isRecent(ioError)) {
            ioError = line;
        } else {
            latest.addLast(line);
            if (latest.size() > MOST_KEPT) {
                latest.removeFirst();
            }
        }
    }

    private static boolean isIoError(@Nullable Throwable cause) {
        return cause != null && (cause instanceof IOException || isIoError(cause.getCause()));
    }

    private static boolean isRecent(@Nullable Line line) {
        return line != null && System.nanoTime() - line.at() < RECENT;
    }

    /** Says why the broker has stopped, or could not start. */
    public synchronized void report() {
        if (ioError != null) {
            latest.addFirst(ioError);
        }
        latest.stream()
                .filter(KafkaErrorLog::isRecent)
                .map(Line::text)
                .distinct()
                .forEach(text -> terminal.note("sluice: Kafka: " + text));
        if (dataFolder != null && !latest.isEmpty()) {
            long free = dataFolder.toFile().getUsableSpace();
            terminal.note(
                    String.format(Locale.ROOT, "sluice: the disk of %s has %,d MiB free.", dataFolder, free >> 20));
        }
        ioError = null;
        latest.clear();
    }

    private void halt(int status, @Nullable String message) {
        try {
            report();
            terminal.note("sluice: Kafka has stopped" + (message == null ? "." : ": " + message));
        } finally {
            Runtime.getRuntime().halt(status);
        }
    }
}
