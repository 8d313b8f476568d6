package dev.sluice.internal.dispatch;

import dev.sluice.AsyncHandler;
import dev.sluice.internal.engine.Entry;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** A call lasts until its stage completes, though it needs a worker only until the handler returns. */
public final class AsyncWork<K, V> extends SingleWork<K, V> {
    private final AsyncHandler<K, V> handler;

    /** Stages that are still running, whatever has become of their leases. */
    private int unfinished;

    public AsyncWork(Desk desk, AsyncHandler<K, V> handler) {
        super(desk, false);
        this.handler = handler;
    }

    @Override
    int callsWithoutWorkers() {
        return unfinished;
    }

    @Override
    Single jobFor(Entry entry) {
        return new Staged(entry);
    }

    private final class Staged extends Single {
        /** Unless it was over when the handler returned. */
        private @Nullable CompletionStage<?> pending;

        private boolean returned;

        Staged(Entry entry) {
            super(new Received<>(entry));
        }

        @Override
        void call() throws Exception {
            CompletionStage<?> stage = Objects.requireNonNull(handler.handle(message), "the handler returned no stage");
            // Only the class itself will do: a minimal stage is a subclass that refuses to be asked.
            if (stage.getClass() == CompletableFuture.class && ((CompletableFuture<?>) stage).isDone()) {
                ((CompletableFuture<?>) stage).join();
            } else {
                pending = stage;
            }
        }

        @Override
        void finish() {
            CompletionStage<?> stage = pending;
            if (stage == null) {
                super.finish();
                return;
            }
            returned = true;
            unfinished++;
            desk.hub.later(() -> desk.hub.threads.whenComplete(stage, this::complete));
            if (wasInterrupted()) {
                interrupt();
            }
        }

        private void complete(@Nullable Throwable failure) {
            error = failure == null ? null : desk.describe(message, failure);
            desk.hub.run(() -> {
                unfinished--;
                super.finish();
            });
        }

        @Override
        public synchronized void interrupt() {
            super.interrupt();
            if (returned) {
                CompletionStage<?> stage = Objects.requireNonNull(pending);
                desk.hub.later(() -> desk.hub.threads.errand(() -> cancel(stage)));
            }
        }

        private void cancel(CompletionStage<?> stage) {
            try {
                stage.toCompletableFuture().cancel(true);
            } catch (UnsupportedOperationException e) {
                desk.hub.problems.warn("the stage for " + message + " cannot be cancelled, so its key waits for it");
            }
        }
    }
}
