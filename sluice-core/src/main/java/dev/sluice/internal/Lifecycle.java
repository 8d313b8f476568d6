package dev.sluice.internal;

import dev.sluice.SluiceException;
import dev.sluice.internal.dispatch.Desk;
import dev.sluice.internal.dispatch.Dispatcher;
import dev.sluice.internal.hub.Hub;
import dev.sluice.internal.hub.Problems;
import dev.sluice.internal.kafka.Shell;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/** Starts a subscriber's threads and ends them: on request, or all together when one of them fails. */
final class Lifecycle {
    private final Hub hub;
    private final Shell shell;
    private final Desk desk;
    private final long closeTimeout;
    private final CountDownLatch ended = new CountDownLatch(1);
    private final CompletableFuture<Boolean> ending = new CompletableFuture<>();

    /** On the hub's clock. Zero while the subscriber is open. */
    private final AtomicLong closeBy = new AtomicLong();

    private @Nullable Dispatcher dispatcher;
    private volatile @Nullable SluiceException failure;

    Lifecycle(Hub hub, Shell shell, Desk desk, Duration closeTimeout) {
        this.hub = hub;
        this.shell = shell;
        this.desk = desk;
        this.closeTimeout = closeTimeout.toNanos();
    }

    Dispatcher dispatcher() {
        return Objects.requireNonNull(dispatcher);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Recording a failure and beginning to close cannot fail.
    void start(Dispatcher chosen) {
        dispatcher = chosen;
        hub.dispatcher = chosen::dispatch;
        hub.onTick = () -> {
            chosen.tick();
            shell.tick();
        };
        hub.threads.death.thenAccept(cause -> {
            fail(cause);
            beginClosing();
        });
        hub.startTimer();
        hub.threads.startMain("member", this::live);
    }

    private void live() {
        try (desk) {
            try {
                shell.run(() -> Duration.ofNanos(Math.max(0, closeBy.get() - hub.now()) / 4));
            } catch (RuntimeException | Error e) {
                fail(e);
            }
            hub.run(dispatcher()::close);
            hub.stopTimer();
        } catch (RuntimeException e) {
            hub.problems.warn("a deserializer failed to close", e);
        } finally {
            ending.complete(true);
            hub.threads.shutDown();
            ended.countDown();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // An action that fails must not keep the subscriber from ending.
    void whenEnded(Runnable action) {
        ending.thenRun(action);
    }

    /** An interrupt that closing sends when time runs out is not a failure of its own. */
    private void fail(Throwable cause) {
        if (failure == null && closeBy.get() == 0) {
            failure = cause instanceof SluiceException plain
                    ? plain
                    : new SluiceException("The subscriber has stopped: " + Problems.describe(cause), cause);
            hub.problems.warn(String.valueOf(failure.getMessage()), cause);
        }
    }

    /** Why the subscriber no longer works, or null if it does. */
    @Nullable
    String whyEnded() {
        SluiceException cause = failure;
        return cause != null ? cause.getMessage() : ended.getCount() == 0 ? "the subscriber is closed" : null;
    }

    /** What a poll throws once closing has begun. */
    RuntimeException closing() {
        SluiceException cause = failure;
        return cause == null ? new WakeupException() : new SluiceException(String.valueOf(cause.getMessage()), cause);
    }

    /** Returns whether the subscriber has ended, and throws if it did so on an error. */
    boolean awaitEnd(long nanos) throws InterruptedException {
        boolean over = ended.await(nanos, TimeUnit.NANOSECONDS);
        if (over && failure != null) {
            throw closing();
        }
        return over;
    }

    private void beginClosing() {
        long deadline = hub.now() + closeTimeout;
        if (closeBy.compareAndSet(0, deadline)) {
            // The last tenth is for the threads to end.
            shell.close(deadline - closeTimeout / 10);
            hub.run(dispatcher()::close);
        }
    }

    void close() {
        beginClosing();
        if (hub.threads.isOwn(Thread.currentThread())) {
            return;
        }
        // Closing from an interrupted thread is common, and must still drain and commit.
        boolean interrupted = Thread.interrupted();
        try {
            long deadline = System.nanoTime() + closeBy.get() - hub.now();
            // A wait on a broker that is down ends only by this interrupt, and the clients need time to close after it.
            if (!hub.threads.awaitEnd(deadline - closeTimeout / 5)) {
                hub.threads.interruptAll();
            }
            if (!hub.threads.awaitEnd(deadline - closeTimeout / 50)) {
                hub.problems.warn("closed, but a call that ignores interrupts is still running");
            }
        } catch (InterruptedException e) {
            interrupted = true;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
