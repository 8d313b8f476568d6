package dev.sluice.cli.terminal;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** Threads that a command can leave behind, because reading or writing a pipe cannot be interrupted. */
public final class Background {
    private Background() {}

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

    /** Waits until one of these has ended, well or badly. */
    public static void awaitAny(CompletableFuture<?>... futures) {
        CompletableFuture.anyOf(futures).exceptionally(e -> e).join();
    }
}
