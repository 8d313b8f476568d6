package dev.sluice.cli.terminal;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/**
 * Runs tasks on threads that do not keep the process alive, because a read or write of a pipe cannot be interrupted.
 */
public final class BackgroundTasks {
    private BackgroundTasks() {}

    public static <T> CompletableFuture<T> call(String threadName, Callable<T> job) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Thread thread = new Thread(
                () -> {
                    try {
                        result.complete(job.call());
                    } catch (Throwable e) {
                        result.completeExceptionally(e);
                    }
                },
                threadName);
        thread.setDaemon(true);
        thread.start();
        return result;
    }

    /** Waits until one of these has succeeded or failed. */
    public static void awaitAny(CompletableFuture<?>... futures) {
        CompletableFuture.anyOf(futures).exceptionally(e -> e).join();
    }
}
