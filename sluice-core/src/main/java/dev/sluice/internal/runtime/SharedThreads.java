package dev.sluice.internal.runtime;

import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs the step machines of many subscribers on a few threads. Each step joins the end of one queue, so a busy subscriber cannot keep
 * another waiting for longer than one step of each. Thread-safe.
 */
public final class SharedThreads {
    private static final int STEP_THREADS = Math.max(2, Runtime.getRuntime().availableProcessors());

    /** A step can still wait for Kafka, as when it writes a spill. Up to so many threads then stand in for those that wait. */
    private static final int SPARE_THREADS = 32;

    private static final int BLOCKING_THREADS = 16;

    /** A wait that ends this little before an alarm that is set takes that alarm. */
    private static final long ALARM_PRECISION = TimeUnit.MILLISECONDS.toNanos(1);

    private static final int WAITING = 0;
    private static final int QUEUED = 1;
    private static final int RUNNING = 2;
    private static final int WOKEN_WHILE_RUNNING = 3;
    private static final int ENDED = 4;

    /** A fork-join pool adds a thread for each that waits on a future. It keeps no order, so the steps are in a queue of their own. */
    private final ForkJoinPool stepThreads = new ForkJoinPool(
            STEP_THREADS,
            StepThread::new,
            null,
            true,
            0,
            STEP_THREADS + SPARE_THREADS,
            STEP_THREADS,
            full -> true,
            30,
            TimeUnit.SECONDS);

    private final Queue<Runnable> steps = new ConcurrentLinkedQueue<>();

    private final ThreadPoolExecutor blocking = pool("sluice-blocking-step-", BLOCKING_THREADS);
    private final ScheduledThreadPoolExecutor timer =
            new ScheduledThreadPoolExecutor(1, named("sluice-step-timer-"), new ThreadPoolExecutor.DiscardPolicy());

    private static final class PoolThread extends Thread {
        PoolThread(Runnable task, String name) {
            super(task, name);
        }
    }

    private static final class StepThread extends ForkJoinWorkerThread {
        StepThread(ForkJoinPool pool) {
            super(pool);
        }

        @Override
        protected void onStart() {
            setName("sluice-step-" + getPoolIndex());
            setContextClassLoader(SharedThreads.class.getClassLoader());
        }
    }

    private void runStep(Runnable step) {
        steps.add(step);
        try {
            stepThreads.execute(() -> steps.remove().run());
        } catch (RejectedExecutionException closed) {
            steps.remove(step);
        }
    }

    private static ThreadPoolExecutor pool(String prefix, int threads) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                30,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                named(prefix),
                new ThreadPoolExecutor.DiscardPolicy());
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    private static ThreadFactory named(String prefix) {
        AtomicInteger made = new AtomicInteger();
        return task -> {
            Thread thread = new PoolThread(task, prefix + made.getAndIncrement());
            thread.setDaemon(true);
            return thread;
        };
    }

    /** Returns one subscriber's share. */
    public SubscriberScheduler scheduler(FatalError fatalError) {
        return new Share(fatalError);
    }

    public void close() {
        List.of(stepThreads, blocking, timer).forEach(ExecutorService::shutdownNow);
    }

    private final class Share implements SubscriberScheduler {
        private final FatalError fatalError;
        private final CountDownLatch ended = new CountDownLatch(1);
        private volatile Consumer<Throwable> onFailure = failure -> {};

        Share(FatalError fatalError) {
            this.fatalError = fatalError;
        }

        @Override
        public Task task(String role, StepMachine machine) {
            return new SharedTask(this, machine);
        }

        @Override
        public Task worker(StepMachine machine, boolean platform) {
            throw new IllegalStateException("a subscriber in a shared runtime can only be polled");
        }

        @Override
        public void callback(Runnable action) {
            blocking.execute(() -> {
                try {
                    action.run();
                } catch (Throwable e) {
                    fail(e);
                }
            });
        }

        /** What a server chains to an outcome never blocks. */
        @Override
        public <T extends @Nullable Object> CompletableFuture<T> handOver(CompletableFuture<T> outcome) {
            return outcome;
        }

        @Override
        public void fail(Throwable cause) {
            if (cause instanceof Error error) {
                fatalError.record(error);
            }
            onFailure.accept(cause);
        }

        @Override
        public void onFailure(Consumer<Throwable> action) {
            onFailure = action;
        }

        @Override
        public boolean isOwn(Thread thread) {
            return thread instanceof PoolThread || thread instanceof StepThread;
        }

        @Override
        public boolean awaitEnd(long deadline) throws InterruptedException {
            return ended.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        }

        @Override
        public void interruptAll() {}

        @Override
        public void shutDown() {
            ended.countDown();
        }
    }

    private final class SharedTask implements Scheduler.Task, Runnable {
        private final AtomicInteger state = new AtomicInteger(WAITING);

        /** These are dropped at the end, because an alarm that is still set must not keep the subscriber in memory. */
        private @Nullable Scheduler owner;

        private @Nullable StepMachine machine;
        private volatile boolean started;

        /** When the earliest alarm that is set will ring. Alarms are never cancelled, since a step may always come early. */
        private long alarmAt = System.nanoTime();

        SharedTask(Scheduler owner, StepMachine machine) {
            this.owner = owner;
            this.machine = machine;
        }

        @Override
        public void wake() {
            int before =
                    state.getAndUpdate(now -> now == WAITING ? QUEUED : now == RUNNING ? WOKEN_WHILE_RUNNING : now);
            if (before == WAITING) {
                started = true;
                enqueue();
            }
        }

        @Override
        public void wakeIfStarted() {
            if (started) {
                wake();
            }
        }

        @Override
        public void interrupt() {}

        private void enqueue() {
            if (Objects.requireNonNull(machine).mayBlock()) {
                blocking.execute(this);
            } else {
                runStep(this);
            }
        }

        @Override
        public void run() {
            state.set(RUNNING);
            long wait = StepMachine.DONE;
            try {
                wait = Objects.requireNonNull(machine).step();
                if (wait > 0 && wait != StepMachine.UNTIL_WOKEN) {
                    setAlarm(wait);
                }
            } catch (Throwable e) {
                wait = StepMachine.DONE;
                Objects.requireNonNull(owner).fail(e);
            } finally {
                if (wait == StepMachine.DONE) {
                    end();
                } else if (wait == 0 || !state.compareAndSet(RUNNING, WAITING)) {
                    state.set(QUEUED);
                    enqueue();
                }
            }
        }

        @SuppressWarnings("FutureReturnValueIgnored") // Waking cannot fail.
        private void setAlarm(long wait) {
            long now = System.nanoTime();
            if (alarmAt - now <= 0 || now + wait - alarmAt < -ALARM_PRECISION) {
                alarmAt = now + wait;
                timer.schedule(this::wake, wait, TimeUnit.NANOSECONDS);
            }
        }

        private void end() {
            StepMachine ended = Objects.requireNonNull(machine);
            state.set(ENDED);
            machine = null;
            owner = null;
            ended.close();
        }
    }
}
