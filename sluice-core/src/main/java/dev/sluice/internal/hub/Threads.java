package dev.sluice.internal.hub;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Makes all of a subscriber's threads, so that it can see them end and hears if one dies. */
public final class Threads {
    static final boolean VIRTUAL = Runtime.version().feature() >= 21;
    private static final ThreadFactory FOR_HANDLERS = VIRTUAL ? virtual() : Thread::new;

    private static final int COMPLETING_THREADS = 32;

    /** Hears of each exception that a thread lets escape. Set once, before any thread starts. */
    public Consumer<Throwable> onFailure = failure -> {};

    private final Death death;
    private final String prefix;
    private final Set<Thread> running = ConcurrentHashMap.newKeySet();
    private final ExecutorService errands;
    private final ExecutorService completions;
    private @Nullable Thread spared;

    Threads(String subscription, Death death) {
        this.death = death;
        prefix = "sluice-" + subscription + "-";
        errands = Executors.newCachedThreadPool(task -> make(Thread::new, "callback", task));
        // One commit can answer thousands of acks, so this pool is bounded. A fork-join pool adds a thread while one
        // waits
        // for a future, so callbacks that wait for a later commit do not keep it from being answered.
        completions = new ForkJoinPool(
                COMPLETING_THREADS,
                pool -> adopt(new ForkJoinWorkerThread(pool) {}, "callback"),
                (thread, e) -> failed(e),
                true);
    }

    /** By reflection, so that one jar serves Java 17 as well. */
    private static ThreadFactory virtual() {
        try {
            Method factory = Class.forName("java.lang.Thread$Builder").getMethod("factory");
            return (ThreadFactory)
                    factory.invoke(Thread.class.getMethod("ofVirtual").invoke(null));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Thread.ofVirtual is missing", e);
        }
    }

    public void start(String role, Runnable task) {
        make(Thread::new, role, task).start();
    }

    /** Starts the thread that keeps the JVM alive while the subscriber is open. */
    public Thread startMain(String role, Runnable task) {
        Thread thread = make(Thread::new, role, task);
        thread.setDaemon(false);
        thread.start();
        return thread;
    }

    /** Not yet started. */
    public Thread worker(Runnable task) {
        return make(FOR_HANDLERS, "handler", task);
    }

    /** Runs something that may call back into the application, where it can hold nothing up. */
    public void errand(Runnable task) {
        runOn(errands, task);
    }

    private static void runOn(ExecutorService pool, Runnable task) {
        try {
            pool.execute(task);
        } catch (RejectedExecutionException closed) {
            task.run();
        }
    }

    /** The same outcome, completed where what the application chains to it cannot hold up commits. */
    public <T extends @Nullable Object> CompletableFuture<T> handOver(CompletableFuture<T> outcome) {
        return outcome.isDone()
                ? outcome
                : outcome.whenCompleteAsync((result, failure) -> {}, task -> runOn(completions, task));
    }

    /** Gives the action the stage's failure, or null. A stage would swallow what the action throws, and a key would wait. */
    @SuppressWarnings("FutureReturnValueIgnored") // The new stage cannot fail.
    public void whenComplete(CompletionStage<?> stage, Consumer<@Nullable Throwable> action) {
        // Unlike whenComplete, handle does not wrap the failure, which would call its toString.
        stage.handle((result, failure) -> {
            try {
                action.accept(failure);
            } catch (Throwable e) {
                failed(e);
            }
            return true;
        });
    }

    private Thread make(ThreadFactory factory, String role, Runnable task) {
        Thread thread = factory.newThread(() -> {
            try {
                task.run();
            } catch (Throwable e) {
                failed(e);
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

    /** Stops the subscriber: cleanly after an exception, and at once after an {@link Error}. It throws nothing. */
    public void failed(Throwable cause) {
        if (cause instanceof Error error) {
            death.record(error);
            return;
        }
        try {
            onFailure.accept(cause);
        } catch (Error e) {
            death.record(e);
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

    private record ClientWatcher(Threads owner) implements Thread.UncaughtExceptionHandler {
        @Override
        public void uncaughtException(Thread thread, Throwable cause) {
            owner.failed(cause);
        }
    }

    public boolean isOwn(Thread thread) {
        return running.contains(thread);
    }

    /** Forgets threads that have ended. */
    public void prune() {
        running.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
    }

    public void shutDown() {
        errands.shutdown();
        completions.shutdown();
    }

    public synchronized void interruptAll() {
        running.stream().filter(thread -> thread != spared).forEach(Thread::interrupt);
    }

    /** Keeps interrupts, past and to come, from the calling thread. They would leave the clients that it closes half open. */
    public synchronized void spareThis() {
        spared = Thread.currentThread();
        Thread.interrupted();
    }

    /** Returns whether all other threads had ended by this value of {@link System#nanoTime}. */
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
