package dev.sluice.internal;

import dev.sluice.SluiceException;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.dispatch.DispatchContext;
import dev.sluice.internal.kafka.SubscriberRuntime;
import dev.sluice.internal.runtime.Dispatcher;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.internal.runtime.SubscriberScheduler;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/** Starts a subscriber's threads, and ends them all when it is closed or when one of them fails. */
final class Lifecycle {
    private static final int TRIES_PER_STEP = 3;

    private final EngineLock lock;
    private final SubscriberScheduler threads;
    private final SubscriberRuntime kafka;
    private final long closeTimeout;

    /** The last part of the close timeout, which is kept for committing and for closing the clients. */
    private final long reserve;

    private final CountDownLatch ended = new CountDownLatch(1);
    private final CompletableFuture<Boolean> ending = new CompletableFuture<>();

    /** The deadline for closing, or zero while the subscriber is open. */
    private final AtomicLong closeBy = new AtomicLong();

    /** The steps are made in advance, because the heap may be full when they are needed. Each is safe to repeat. */
    private final Runnable[] closingSteps;

    private @Nullable Dispatcher dispatcher;
    private volatile @Nullable Throwable failure;

    Lifecycle(
            EngineLock lock,
            SubscriberScheduler threads,
            SubscriberRuntime kafka,
            DispatchContext context,
            ClientConfig config) {
        this.lock = lock;
        this.threads = threads;
        this.kafka = kafka;
        closeTimeout = config.timeouts.close().toNanos();
        reserve = Math.min(
                closeTimeout / 3, closeTimeout - config.timeouts.drainAtClose().toNanos());
        List<Runnable> steps = new ArrayList<>();
        steps.add(() -> lock.run(dispatcher()::close));
        steps.addAll(kafka.closingSteps(() -> Duration.ofNanos(Math.max(0, closeBy.get() - lock.now()) / 4)));
        steps.addAll(List.of(
                lock::stopTimer,
                context::close,
                () -> lock.problems.flushSamples(true),
                this::logFailure,
                () -> ending.complete(true),
                threads::shutDown));
        closingSteps = steps.toArray(Runnable[]::new);
    }

    Dispatcher dispatcher() {
        return Objects.requireNonNull(dispatcher);
    }

    void start(Dispatcher chosen) {
        dispatcher = chosen;
        threads.onFailure(this::fail);
        try {
            lock.start(chosen, kafka.coordinator());
            kafka.start(this::memberEnded);
        } catch (Error noThread) {
            lock.fatalError.record(noThread);
            end();
            throw noThread;
        }
    }

    private void memberEnded(@Nullable Throwable thrown) {
        if (thrown instanceof Error error) {
            lock.fatalError.record(error);
        } else if (thrown != null) {
            recordFailure(thrown);
        }
        end();
    }

    /** Runs every closing step, even if an earlier one fails. */
    private void end() {
        for (Runnable step : closingSteps) {
            for (int tries = 0; tries < TRIES_PER_STEP; tries++) {
                try {
                    lock.fatalError.awaitMemory();
                    runOrWarn(step);
                    break;
                } catch (Error e) {
                    lock.fatalError.record(e);
                }
            }
        }
        ended.countDown();
    }

    private void runOrWarn(Runnable step) {
        try {
            step.run();
        } catch (Exception e) {
            lock.problems.warn("a client or a deserializer failed to close", e);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // An action that fails must not keep the subscriber from ending.
    void whenEnded(Runnable action) {
        ending.thenRun(action);
    }

    private void fail(Throwable cause) {
        recordFailure(cause);
        beginClosing();
    }

    /** Keeps the first failure. One that comes during closing is ignored, since closing interrupts threads. */
    private void recordFailure(Throwable cause) {
        if (failure == null && closeBy.get() == 0) {
            failure = cause;
        }
    }

    private @Nullable Throwable cause() {
        return failure != null ? failure : lock.fatalError.cause();
    }

    private static String explain(Throwable cause) {
        return cause instanceof SluiceException
                ? String.valueOf(cause.getMessage())
                : "The subscriber has stopped: " + Throwables.describe(cause);
    }

    private void logFailure() {
        Throwable cause = cause();
        if (cause != null) {
            lock.problems.warn(explain(cause), cause);
        }
    }

    /** Returns why the subscriber no longer works, or null if it does. */
    @Nullable
    String whyEnded() {
        Throwable cause = cause();
        return cause != null ? explain(cause) : ended.getCount() == 0 ? "the subscriber is closed" : null;
    }

    /** Returns what a poll throws once closing has begun. */
    RuntimeException closedException() {
        Throwable cause = cause();
        return cause == null ? new WakeupException() : new SluiceException(explain(cause), cause);
    }

    /** Returns whether the subscriber has ended, and throws if it did so on an error. */
    boolean awaitEnd(long nanos) throws InterruptedException {
        boolean over = ended.await(nanos, TimeUnit.NANOSECONDS);
        if (over && cause() != null) {
            throw closedException();
        }
        return over;
    }

    private void beginClosing() {
        long deadline = lock.now() + closeTimeout;
        if (closeBy.compareAndSet(0, deadline)) {
            try {
                // The last 30% of the reserve is left for the threads to end.
                kafka.close(deadline - reserve / 10 * 3);
                lock.run(dispatcher()::close);
            } catch (Error e) {
                lock.fatalError.record(e);
            }
        }
    }

    CompletableFuture<?> closeAsync() {
        beginClosing();
        return ending.copy();
    }

    void close() {
        beginClosing();
        if (threads.isOwn(Thread.currentThread())) {
            return;
        }
        // Closing from an interrupted thread is common, and must still drain and commit.
        boolean interrupted = Thread.interrupted();
        try {
            long deadline = System.nanoTime() + closeBy.get() - lock.now();
            // A wait on a broker that is down ends only by this interrupt, and the clients need time to close after it.
            if (!threads.awaitEnd(deadline - reserve / 10 * 6)) {
                threads.interruptAll();
            }
            if (!threads.awaitEnd(deadline - reserve / 100 * 6)) {
                lock.problems.warn("closed, but a call that ignores interrupts is still running");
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
