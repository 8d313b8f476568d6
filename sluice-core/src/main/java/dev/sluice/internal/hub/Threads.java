package dev.sluice.internal.hub;

import java.lang.reflect.Method;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Makes all of a subscriber's threads, so that it can see them end and hears if one dies. */
public final class Threads {
    static final boolean VIRTUAL = Runtime.version().feature() >= 21;
    private static final ThreadFactory FOR_HANDLERS = VIRTUAL ? virtual() : Thread::new;

    /** Completes with the first throwable that a thread of Sluice's own let escape. */
    public final CompletableFuture<Throwable> death = new CompletableFuture<>();

    private final String prefix;
    private final Set<Thread> running = ConcurrentHashMap.newKeySet();
    private final ExecutorService errands;
    private @Nullable Thread spared;

    Threads(String subscription) {
        prefix = "sluice-" + subscription + "-";
        errands = Executors.newCachedThreadPool(task -> make(Thread::new, "callback", task));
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
        try {
            errands.execute(task);
        } catch (RejectedExecutionException closed) {
            task.run();
        }
    }

    /** The same outcome, completed where what the application chains to it cannot hold up commits. */
    public <T extends @Nullable Object> CompletableFuture<T> handOver(CompletableFuture<T> outcome) {
        return outcome.isDone() ? outcome : outcome.whenCompleteAsync((result, failure) -> {}, this::errand);
    }

    private Thread make(ThreadFactory factory, String role, Runnable task) {
        Thread thread = factory.newThread(() -> {
            try {
                task.run();
            } catch (Throwable e) {
                death.complete(e);
            }
        });
        thread.setName(prefix + role);
        thread.setDaemon(true);
        running.add(thread);
        return thread;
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
