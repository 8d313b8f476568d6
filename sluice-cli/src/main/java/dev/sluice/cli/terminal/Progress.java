package dev.sluice.cli.terminal;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Shows on standard error how far a job has come: a bar on a terminal, and elsewhere a line now and then. */
public final class Progress implements AutoCloseable {
    private static final int BAR_WIDTH = 24;
    private static final Duration REDRAW = Duration.ofMillis(200);

    /** Without a total above zero there is no bar, only the text. */
    public record State(long done, long total, String text) {}

    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final Terminal terminal;
    private final Supplier<State> state;
    private String lastLogged = "";
    private boolean closed;

    private Progress(Terminal terminal, Supplier<State> state) {
        this.terminal = terminal;
        this.state = state;
    }

    public static Progress show(Terminal terminal, Duration logEvery, Supplier<State> state) {
        Progress progress = new Progress(terminal, state);
        long period = (terminal.isInteractive() ? REDRAW : logEvery).toMillis();
        var unused = progress.timer.scheduleWithFixedDelay(progress::draw, period, period, TimeUnit.MILLISECONDS);
        return progress;
    }

    /** Such as "1 message" or "20,000 messages". */
    public static String count(long number, String noun) {
        return String.format(Locale.ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
    }

    private synchronized void draw() {
        if (closed) {
            return;
        }
        State now = state.get();
        if (terminal.isInteractive()) {
            terminal.showStatus(bar(now) + now.text());
        } else if (!now.text().equals(lastLogged)) {
            lastLogged = now.text();
            terminal.note(now.text());
        }
    }

    private static String bar(State state) {
        if (state.total() <= 0) {
            return "";
        }
        double share = Math.min(1, (double) state.done() / state.total());
        int filled = (int) (share * BAR_WIDTH);
        return String.format(
                Locale.ROOT, "[%s%s] %3d%%  ", "#".repeat(filled), "-".repeat(BAR_WIDTH - filled), (int) (share * 100));
    }

    @Override
    public synchronized void close() {
        closed = true;
        timer.shutdownNow();
        terminal.eraseStatus();
    }
}
