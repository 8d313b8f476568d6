package dev.sluice.cli.consume;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.cli.terminal.CommandFailure;
import java.io.IOException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/** Runs a shell command for each message, in parallel, and settles the message by the command's exit status. */
final class ExecSink implements MessageSink {
    private static final int NOT_EXECUTABLE = 126;
    private static final int NOT_FOUND = 127;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Poller<byte[], byte[]> poller;
    private final ShellCommand command;
    private final ExecFailures failures;
    private long running;
    private long succeeded;
    private @Nullable CommandFailure fatal;

    ExecSink(Poller<byte[], byte[]> poller, ShellCommand command, ExecFailures failures) {
        this.poller = poller;
        this.command = command;
        this.failures = failures;
    }

    @Override
    public void drain(long count) throws InterruptedException {
        try {
            while (awaitRoom(count)) {
                poller.pollAsync(1, Long.MAX_VALUE).join().forEach(this::start);
            }
        } finally {
            throwIfFatal();
        }
    }

    // Waits until another message could not exceed --count, since giving one back would use up an attempt.
    private synchronized boolean awaitRoom(long count) throws InterruptedException {
        while (running > 0 && succeeded + running >= count) {
            wait();
        }
        return succeeded < count;
    }

    private synchronized void start(Delivery<byte[], byte[]> message) {
        running++;
        threads.execute(() -> finish(run(message)));
    }

    private synchronized void finish(boolean success) {
        running--;
        succeeded += success ? 1 : 0;
        notifyAll();
    }

    private boolean run(Delivery<byte[], byte[]> message) {
        try {
            int status = command.run(message);
            if (status == 0) {
                return message.ack();
            }
            if ((status == NOT_FOUND || status == NOT_EXECUTABLE) && stopIfNeverRan(status)) {
                message.release();
                return false;
            }
            failures.exited(message, status);
        } catch (IOException | RuntimeException e) {
            failures.failed(message, CommandFailure.describe(e));
        } catch (InterruptedException e) {
            return false;
        }
        return false;
    }

    // A mistyped command must not send a whole topic to the dead letters.
    private synchronized boolean stopIfNeverRan(int status) {
        if (succeeded > 0) {
            return false;
        }
        fatal = new CommandFailure("The shell cannot run the command of --exec (exit status " + status + ")");
        poller.close();
        return true;
    }

    private synchronized void throwIfFatal() {
        if (fatal != null) {
            throw fatal;
        }
    }

    @Override
    public void abandon() {
        threads.shutdownNow();
        command.killAll();
    }
}
