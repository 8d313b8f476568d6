package dev.sluice.internal.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs each of a subscriber's step machines on a thread of its own. It hears when a thread fails, and can wait for all to end. */
public final class ThreadScheduler implements SubscriberScheduler {
    private static final ThreadFactory FOR_HANDLERS =
            Runtime.version().feature() >= 21 ? virtualThreads() : Thread::new;
    private static final int COMPLETING_THREADS = 32;

    private final FatalError fatalError;
    private final String prefix;
    private final Set<Thread> running = ConcurrentHashMap.newKeySet();
    private final ExecutorService callbacks;
    private final ExecutorService completions;
    private volatile Consumer<Throwable> onFailure = failure -> {};

    @GuardedBy("this")
    private @Nullable Thread spared;

    public ThreadScheduler(String subscription, FatalError fatalError) {
        this.fatalError = fatalError;
        prefix = "sluice-" + subscription + "-";
        callbacks = Executors.newCachedThreadPool(task -> newThread(Thread::new, "callback", task));
        // One commit can answer thousands of acks, so this pool is bounded. A fork-join pool adds a thread while
        // another waits for a future, so callbacks that wait for a later commit do not keep it from being answered.
        completions = new ForkJoinPool(
                COMPLETING_THREADS,
                pool -> adopt(new ForkJoinWorkerThread(pool) {}, "callback"),
                (thread, e) -> fail(e),
                true);
    }

    /** This uses reflection, so that one jar serves Java 17 as well. */
    private static ThreadFactory virtualThreads() {
        try {
            Method factory = Class.forName("java.lang.Thread$Builder").getMethod("factory");
            return (ThreadFactory)
                    factory.invoke(Thread.class.getMethod("ofVirtual").invoke(null));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Thread.ofVirtual is missing", e);
        }
    }

    @Override
    public void onFailure(Consumer<Throwable> action) {
        onFailure = action;
    }

    @Override
    public Task task(String role, StepMachine machine) {
        return new MachineThread(Thread::new, role, machine);
    }

    @Override
    public Task worker(StepMachine machine, boolean platform) {
        return new MachineThread(platform ? Thread::new : FOR_HANDLERS, "handler", machine);
    }

    private final class MachineThread implements Task {
        private final StepMachine machine;
        private final Thread thread;
        private final Signal signal = new Signal();
        private final AtomicBoolean started = new AtomicBoolean();

        MachineThread(ThreadFactory factory, String role, StepMachine machine) {
            this.machine = machine;
            thread = newThread(factory, role, this::run);
        }

        @Override
        public void wake() {
            if (!started.get() && started.compareAndSet(false, true)) {
                thread.start();
            } else {
                signal.raise();
            }
        }

        @Override
        public void wakeIfStarted() {
            signal.raise();
        }

        @Override
        public void interrupt() {
            thread.interrupt();
        }

        private void run() {
            try {
                for (long wait = machine.step(); wait != StepMachine.DONE; wait = machine.step()) {
                    if (wait > 0) {
                        // Closing interrupts every thread. Left standing, that would turn waiting into spinning.
                        Thread.interrupted();
                        signal.await(wait);
                    }
                }
            } catch (Error e) {
                fatalError.record(e);
                fatalError.awaitMemory();
            } finally {
                machine.close();
            }
        }
    }

    /** Starts the thread that keeps the JVM alive while the subscriber is open. */
    public void startMain(String role, Runnable task) {
        Thread thread = newThread(Thread::new, role, task);
        thread.setDaemon(false);
        thread.start();
    }

    @Override
    public void callback(Runnable action) {
        runOn(callbacks, action);
    }

    @Override
    public <T extends @Nullable Object> CompletableFuture<T> handOver(CompletableFuture<T> outcome) {
        return outcome.isDone()
                ? outcome
                : outcome.whenCompleteAsync((result, failure) -> {}, task -> runOn(completions, task));
    }

    private static void runOn(ExecutorService pool, Runnable task) {
        try {
            pool.execute(task);
        } catch (RejectedExecutionException closed) {
            task.run();
        }
    }

    private Thread newThread(ThreadFactory factory, String role, Runnable task) {
        Thread thread = factory.newThread(() -> {
            try {
                task.run();
            } catch (Throwable e) {
                fail(e);
            }
        });
        return adopt(thread, role);
    }

    private <T extends Thread> T adopt(T thread, String role) {
        thread.setName(prefix + role);
        thread.setDaemon(true);
        running.add(thread);
        return thread;
    }

    @Override
    public void fail(Throwable cause) {
        try {
            if (cause instanceof Error error) {
                fatalError.record(error);
            } else {
                onFailure.accept(cause);
            }
        } catch (Error e) {
            fatalError.record(e);
        }
    }

    /**
     * Hears if the network thread of a Kafka client dies, which the client only logs while its calls hang or fail for ever.
     * The client must have been made on the calling thread. Among clients that share an id, it is the one that nobody
     * watches yet.
     */
    public void watchClient(String threadName) {
        Thread[] all = new Thread[2 * Thread.activeCount() + 16];
        List<Thread> named = Arrays.stream(all, 0, Thread.enumerate(all))
                .filter(thread -> thread.getName().equals(threadName))
                .filter(thread -> !(thread.getUncaughtExceptionHandler() instanceof ClientWatcher))
                .toList();
        if (named.size() == 1) {
            named.get(0).setUncaughtExceptionHandler(new ClientWatcher(this));
        }
    }

    private record ClientWatcher(Scheduler owner) implements Thread.UncaughtExceptionHandler {
        @Override
        public void uncaughtException(Thread thread, Throwable cause) {
            owner.fail(cause);
        }
    }

    @Override
    public boolean isOwn(Thread thread) {
        return running.contains(thread);
    }

    public void forgetEndedThreads() {
        running.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
    }

    @Override
    public void shutDown() {
        callbacks.shutdown();
        completions.shutdown();
    }

    @Override
    public synchronized void interruptAll() {
        for (Thread thread : running) {
            if (thread != spared) {
                thread.interrupt();
            }
        }
    }

    /** Keeps interrupts, past and to come, from the calling thread. They would leave the clients that it closes half open. */
    public synchronized void spareCurrentThread() {
        spared = Thread.currentThread();
        Thread.interrupted();
    }

    @Override
    public boolean awaitEnd(long deadline) throws InterruptedException {
        for (Thread thread : running) {
            if (thread != Thread.currentThread()) {
                TimeUnit.NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
                if (thread.isAlive()) {
                    return false;
                }
            }
        }
        return true;
    }
}
