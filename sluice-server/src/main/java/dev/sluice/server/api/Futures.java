package dev.sluice.server.api;

import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Starts futures, and continues from those whose result nothing waits for. */
public final class Futures {
    private Futures() {}

    /** Runs the work on the executor. Cancelling the future lets go of work that is still queued, and of all that it holds. */
    public static <T> CompletableFuture<T> supply(Supplier<T> work, Executor executor) {
        AtomicReference<@Nullable Supplier<T>> held = new AtomicReference<>(work);
        CompletableFuture<T> result = CompletableFuture.supplyAsync(
                () -> Optional.ofNullable(held.get())
                        .orElseThrow(CancellationException::new)
                        .get(),
                executor);
        var unused = result.whenComplete((value, failure) -> held.set(null));
        return result;
    }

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
