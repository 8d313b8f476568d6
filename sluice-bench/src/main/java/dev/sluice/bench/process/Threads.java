package dev.sluice.bench.process;

import com.google.common.util.concurrent.Uninterruptibles;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** Loops on threads of their own. */
public final class Threads {
    private static final int CALLERS = 16;

    private Threads() {}

    /** A thread's whole work. */
    @FunctionalInterface
    public interface Loop {
        void run(BooleanSupplier running) throws Exception;
    }

    /** Runs a loop on one platform thread. Closing the result stops it, and throws what it threw. */
    public static AutoCloseable run(Loop loop) {
        return run(1, Thread::new, loop);
    }

    public static AutoCloseable run(int count, ThreadFactory threads, Loop loop) {
        var running = new AtomicBoolean(true);
        List<FutureTask<Boolean>> tasks = start(count, threads, () -> {
            loop.run(running::get);
            return true;
        });
        return () -> {
            running.set(false);
            for (var task : tasks) {
                task.get();
            }
        };
    }

    /** Does the work for each number below the count, a few at a time, and throws what any of it threw. */
    public static void forEach(int count, IntConsumer work) throws ExecutionException {
        var next = new AtomicInteger();
        List<FutureTask<Boolean>> tasks = start(CALLERS, Thread::new, () -> {
            for (int n = next.getAndIncrement(); n < count; n = next.getAndIncrement()) {
                work.accept(n);
            }
            return true;
        });
        for (var task : tasks) {
            Uninterruptibles.getUninterruptibly(task);
        }
    }

    private static List<FutureTask<Boolean>> start(int count, ThreadFactory threads, Callable<Boolean> work) {
        var tasks = Stream.generate(() -> new FutureTask<>(work)).limit(count).toList();
        tasks.forEach(task -> threads.newThread(task).start());
        return tasks;
    }

    /** Virtual threads where the JDK has them. This module compiles for Java 17. */
    public static ThreadFactory virtual() {
        if (Runtime.version().feature() < 21) {
            return Executors.defaultThreadFactory();
        }
        try {
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            return (ThreadFactory) Class.forName("java.lang.Thread$Builder")
                    .getMethod("factory")
                    .invoke(builder);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
