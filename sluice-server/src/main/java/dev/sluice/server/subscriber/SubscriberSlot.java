package dev.sluice.server.subscriber;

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
 * The subscribers of one subscription, one after another. Thread-safe.
 *
 * <p>A subscriber starts when a client first asks for one. It stops when it is idle or broken, or for a change that it cannot
 * follow. Starting and stopping hold the lock and may block, so clients only ever wait on a future.
 */
final class SubscriberSlot {
    private final ResourceName name;
    private final String key;
    private final Function<ResourceName, ActiveSubscriber> starter;
    private final Executor blocking;
    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicReference<@Nullable CompletableFuture<ActiveSubscriber>> starting = new AtomicReference<>();
    private volatile @Nullable ActiveSubscriber active;
    private boolean retired;

    /** Completes once the last subscriber that was stopped has committed. No other may start before that. */
    private volatile CompletableFuture<?> stopped = CompletableFuture.completedFuture(null);

    SubscriberSlot(ResourceName name, String key, Function<ResourceName, ActiveSubscriber> starter, Executor blocking) {
        this.name = name;
        this.key = key;
        this.starter = starter;
        this.blocking = blocking;
    }

    ResourceName name() {
        return name;
    }

    /** Returns the name as text, by which the catalogue finds it. */
    String key() {
        return key;
    }

    Optional<ActiveSubscriber> running() {
        return Optional.ofNullable(active);
    }

    /** The running subscriber, or a new one. It may not have its partitions yet. */
    CompletableFuture<ActiveSubscriber> open() {
        ActiveSubscriber current = active;
        if (current != null) {
            current.touch();
            return CompletableFuture.completedFuture(current);
        }
        CompletableFuture<ActiveSubscriber> mine = new CompletableFuture<>();
        CompletableFuture<ActiveSubscriber> earlier = starting.compareAndExchange(null, mine);
        if (earlier != null) {
            return earlier;
        }
        startSoon(mine);
        return mine;
    }

    /** Stops the subscriber, if there is one, and starts no other until the work is done. */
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

    /** Begins to stop the subscriber, and returns it. */
    Optional<ActiveSubscriber> stopIf(Predicate<ActiveSubscriber> condition) {
        lock.lock();
        try {
            Optional<ActiveSubscriber> chosen = running().filter(condition);
            if (chosen.isPresent()) {
                active = null;
                stopped = chosen.get().close();
            }
            return chosen;
        } finally {
            lock.unlock();
        }
    }

    /** Waits for the last commit of the subscriber that was last stopped. A commit is always answered within seconds. */
    void awaitStopped() {
        stopped.join();
    }

    /** Stops for good. A caller that still holds this slot is told to try again, and then finds its successor. */
    Optional<ActiveSubscriber> retire() {
        lock.lock();
        try {
            retired = true;
            return stopIf(any -> true);
        } finally {
            lock.unlock();
        }
    }

    private void startSoon(CompletableFuture<ActiveSubscriber> result) {
        try {
            blocking.execute(() -> start(result));
        } catch (RejectedExecutionException e) {
            starting.set(null);
            result.completeExceptionally(e);
        }
    }

    private void start(CompletableFuture<ActiveSubscriber> result) {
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
            ActiveSubscriber started = running().orElseGet(() -> starter.apply(name));
            active = started;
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
