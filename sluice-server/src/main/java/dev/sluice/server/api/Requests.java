package dev.sluice.server.api;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Asks one worker thread for a round of its work. All who ask before a round begins share that round. Thread-safe. */
public final class Requests {
    private @Nullable CompletableFuture<Void> next;
    private @Nullable RuntimeException refusal;
    private boolean woken;

    /** Completes with the first round that begins after this call. */
    public synchronized CompletableFuture<Void> add() {
        if (refusal != null) {
            return CompletableFuture.failedFuture(refusal);
        }
        if (next == null) {
            next = new CompletableFuture<>();
            wake();
        }
        return next.copy();
    }

    /** Ends the worker's wait, without asking for a round. */
    public synchronized void wake() {
        woken = true;
        notifyAll();
    }

    /** For the worker. It waits for a request, a wake-up, an interrupt or the timeout, and may return sooner. */
    @SuppressWarnings("WaitNotInLoop") // A round too many does no harm.
    public synchronized void await(Duration timeout) {
        try {
            if (!woken) {
                TimeUnit.NANOSECONDS.timedWait(this, timeout.toNanos());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        woken = false;
    }

    public synchronized boolean isAsked() {
        return next != null;
    }

    /** Begins a round. The worker must complete the future. */
    public synchronized CompletableFuture<Void> take() {
        CompletableFuture<Void> round = next == null ? new CompletableFuture<>() : next;
        next = null;
        return round;
    }

    /** Fails those who wait for a round that has not begun, and all who ask later. */
    public void close(RuntimeException reason) {
        synchronized (this) {
            refusal = reason;
            wake();
        }
        take().completeExceptionally(reason);
    }
}
