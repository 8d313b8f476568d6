package dev.sluice.server.delivery;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The runs of one subscription, one after another. Thread-safe.
 *
 * <p>A run starts when a client first asks for one. It stops when it is idle or broken, or for a change that it cannot
 * follow. Starting and stopping hold the lock and may block, so clients only ever wait on a future.
 */
final class Feed {
    private final ResourceName name;
    private final Function<ResourceName, Run> starter;
    private final Executor blocking;
    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicReference<@Nullable CompletableFuture<Run>> starting = new AtomicReference<>();
    private volatile @Nullable Run run;
    private boolean retired;

    /** Completes once the last run that was stopped has committed. No other may start before that. */
    private volatile CompletableFuture<?> stopped = CompletableFuture.completedFuture(null);

    Feed(ResourceName name, Function<ResourceName, Run> starter, Executor blocking) {
        this.name = name;
        this.starter = starter;
        this.blocking = blocking;
    }

    ResourceName name() {
        return name;
    }

    Optional<Run> running() {
        return Optional.ofNullable(run);
    }

    /** The running subscriber, or a new one. It may not have its partitions yet. */
    CompletableFuture<Run> open() {
        Run current = run;
        if (current != null) {
            current.touch();
            return CompletableFuture.completedFuture(current);
        }
        CompletableFuture<Run> mine = new CompletableFuture<>();
        CompletableFuture<Run> earlier = starting.compareAndExchange(null, mine);
        if (earlier != null) {
            return earlier;
        }
        startSoon(mine);
        return mine;
    }

    /** Stops the run, if there is one, and starts no other until the work is done. */
    <T> T whileStopped(Supplier<T> work) {
        lock.lock();
        try {
            stopIf(any -> true);
            awaitStopped();
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    /** Begins to stop the run, and returns it. */
    Optional<Run> stopIf(Predicate<Run> condition) {
        lock.lock();
        try {
            Optional<Run> chosen = running().filter(condition);
            if (chosen.isPresent()) {
                run = null;
                stopped = chosen.get().close();
            }
            return chosen;
        } finally {
            lock.unlock();
        }
    }

    /** Waits for the last commit of the run that was last stopped. A commit is always answered within seconds. */
    void awaitStopped() {
        stopped.join();
    }

    /** Stops for good. A caller that still holds this feed is told to try again, and then finds its successor. */
    Optional<Run> retire() {
        lock.lock();
        try {
            retired = true;
            return stopIf(any -> true);
        } finally {
            lock.unlock();
        }
    }

    private void startSoon(CompletableFuture<Run> result) {
        try {
            blocking.execute(() -> start(result));
        } catch (RejectedExecutionException e) {
            starting.set(null);
            result.completeExceptionally(e);
        }
    }

    private void start(CompletableFuture<Run> result) {
        // A seek may hold the lock for long, and other subscriptions need this thread meanwhile.
        if (!Uninterruptibles.tryLockUninterruptibly(lock, Duration.ofMillis(50))) {
            startSoon(result);
            return;
        }
        try {
            if (retired) {
                throw ApiException.unavailable("The subscription is being stopped. Try again.");
            }
            awaitStopped();
            Run started = running().orElseGet(() -> starter.apply(name));
            run = started;
            starting.set(null);
            result.complete(started);
        } catch (RuntimeException | Error e) {
            starting.set(null);
            result.completeExceptionally(e);
        } finally {
            lock.unlock();
        }
    }
}
