package dev.sluice.server.api;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Continues from a future where nothing waits for the result. */
public final class Futures {
    private Futures() {}

    /** Calls one of the two on the executor. If the first throws, the second is called as well. If that throws, it is logged. */
    @SuppressWarnings("FutureReturnValueIgnored") // Every failure goes to the second callback.
    public static <T> void whenDone(
            CompletableFuture<T> future, Executor executor, Consumer<T> onSuccess, Consumer<Throwable> onFailure) {
        future.whenCompleteAsync(
                (value, failure) -> {
                    if (failure != null) {
                        Tasks.guarded(() -> onFailure.accept(failure)).run();
                        return;
                    }
                    try {
                        onSuccess.accept(value);
                    } catch (RuntimeException | Error e) {
                        Tasks.guarded(() -> onFailure.accept(e)).run();
                    }
                },
                executor);
    }
}
