package dev.sluice.server.api;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** For work that nobody waits for, whose failure would otherwise go unseen. */
public final class Tasks {
    private static final Logger LOG = LoggerFactory.getLogger(Tasks.class);

    private Tasks() {}

    /** The task, logging whatever it throws. A scheduler would drop the failure, and never run a periodic task again. */
    public static Runnable guarded(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (Throwable e) {
                report(e);
            }
        };
    }

    /** Never throws. Logging can fail too, when the heap is full or the failure's own methods throw. */
    public static void report(Throwable failure) {
        try {
            LOG.error("A background task failed unexpectedly, and the server goes on", failure);
        } catch (Throwable unloggable) {
            reportClass(failure);
        }
    }

    private static void reportClass(Throwable failure) {
        try {
            LOG.error("A background task failed with {}, and the server goes on", failure.getClass());
        } catch (Throwable ignored) {
            // Nothing is left to try, and the task's next round matters more than the report.
        }
    }
}
