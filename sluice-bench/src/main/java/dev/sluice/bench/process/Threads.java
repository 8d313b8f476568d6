package dev.sluice.bench.process;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/** Loops on threads of their own. */
public final class Threads {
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
        List<FutureTask<Boolean>> tasks = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            var task = new FutureTask<>(() -> {
                loop.run(running::get);
                return true;
            });
            tasks.add(task);
            threads.newThread(task).start();
        }
        return () -> {
            running.set(false);
            for (var task : tasks) {
                task.get();
            }
        };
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
