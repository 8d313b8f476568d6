package dev.sluice.cli.consume;

import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.cli.terminal.BackgroundTasks;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Progress;
import dev.sluice.cli.terminal.Terminal;
import java.io.IOException;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One run of {@code consume}: drains a subscriber into a sink until something ends it, closes it, and reports. */
final class ConsumeRun {
    static final Duration FOR_EVER = Duration.ofDays(3_650);

    private final Subscriber subscriber;
    private final MessageSink sink;
    private final Terminal terminal;

    ConsumeRun(Subscriber subscriber, MessageSink sink, Terminal terminal) {
        this.subscriber = subscriber;
        this.sink = sink;
        this.terminal = terminal;
    }

    /** Returns the exit status. */
    int until(long count, boolean empty, boolean showBar) {
        int statusIfStopped = empty || count < Long.MAX_VALUE ? ExitStatus.INTERRUPTED : ExitStatus.OK;
        var stop = terminal.stopRequest().thenApply(unused -> statusIfStopped);
        var drained = BackgroundTasks.call("sluice-sink", () -> drain(count));
        var emptied = empty ? BackgroundTasks.call("sluice-empty", this::awaitEmpty) : new CompletableFuture<Integer>();
        CompletableFuture<Integer> ending;
        CompletableFuture<?> stored;
        try (var unused = showBar || !terminal.isInteractive()
                ? Progress.show(terminal, Duration.ofSeconds(10), () -> progress(subscriber.status(), count))
                : null) {
            BackgroundTasks.awaitAny(drained, emptied, stop);
            ending = drained.isDone() ? drained : emptied.isDone() ? emptied : stop;
            stored = subscriber.commitAsync();
            subscriber.close();
        } finally {
            sink.abandon();
        }
        Status last = subscriber.status();
        Status.Counts counts = last.counts();
        terminal.note("Consumed " + Progress.count(counts.acked(), "message") + setbacks(last) + ".");
        int status = ending.join();
        if ((!stored.isDone() || stored.isCompletedExceptionally()) && !last.healthy()) {
            throw new CommandFailure("Kafka did not store the last acks, so those messages will come again");
        }
        return status;
    }

    private int awaitEmpty() throws InterruptedException {
        return subscriber.awaitEmpty(FOR_EVER) ? ExitStatus.OK : ExitStatus.FAILED;
    }

    private int drain(long count) throws InterruptedException {
        try {
            sink.drain(count);
            return ExitStatus.OK;
        } catch (IOException e) {
            if (terminal.outTarget() == Terminal.Target.PIPE) {
                return ExitStatus.PIPE_CLOSED;
            }
            throw new CommandFailure(
                    "Cannot write to standard output: " + e.getMessage() + ". What was not written stays unacked.", e);
        }
    }

    private static Progress.State progress(Status status, long count) {
        long settled = status.counts().acked() + status.counts().deadLettered();
        String text = String.format(
                        Locale.ROOT, "%,d acked, %,d waiting", status.counts().acked(), status.backlog())
                + setbacks(status);
        if (status.partitions().isEmpty()) {
            text = "Waiting for partitions";
        }
        return new Progress.State(settled, Math.min(count, settled + status.backlog()), text + trouble(status));
    }

    private static String trouble(Status status) {
        // Intake also pauses while the sink is busy, which is no news.
        Optional<String> idle = status.intakePaused()
                .filter(reason -> status.outstanding() == 0)
                .map(reason -> " (" + reason + ")");
        return status.outage()
                .map(outage -> ". " + OutageNotice.since(outage))
                .orElse(status.healthy() ? idle.orElse("") : " (trouble: see above)");
    }

    private static String setbacks(Status status) {
        Status.Counts counts = status.counts();
        long deferrals = status.waiting().deferrals();
        return (counts.nacked() == 0 ? "" : ", " + Progress.count(counts.nacked(), "failed attempt"))
                + (deferrals == 0 ? "" : ", " + Progress.count(deferrals, "deferral"))
                + (counts.deadLettered() == 0 ? "" : ", " + Progress.count(counts.deadLettered(), "dead letter"));
    }
}
