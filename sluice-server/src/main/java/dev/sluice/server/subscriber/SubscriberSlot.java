package dev.sluice.server.subscriber;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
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
    private static final Duration LOCK_WAIT = Duration.ofMillis(50);

    private final ResourceName name;
    private final String key;
    private final Starter starter;
    private final Executor blocking;
    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicReference<@Nullable CompletableFuture<ActiveSubscriber>> starting = new AtomicReference<>();
    private volatile @Nullable ActiveSubscriber active;
    private volatile boolean retired;

    /** Set during {@link #whileStopped}, which may hold the lock for long. */
    private volatile boolean keptStopped;

    /** Completes once the last subscriber that was stopped has committed. No other may start before that. */
    private volatile CompletableFuture<?> stopped = CompletableFuture.completedFuture(null);

    /** The same, for the last one that had a push or an export. */
    private volatile CompletableFuture<?> sinkStopped = stopped;

    interface Starter {
        /** Completes once a start would not have to wait for the subscription's commits. Never blocks. */
        CompletableFuture<?> load(ResourceName name);

        /** Says whether a seek that failed may still be stored. Never blocks. */
        boolean isSeekInDoubt(ResourceName name);

        /** Ends that doubt, which may take long. */
        void settleSeek(ResourceName name);

        ActiveSubscriber start(ResourceName name);
    }

    SubscriberSlot(ResourceName name, String key, Starter starter, Executor blocking) {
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
        // All subscriptions share the threads that start them, so one whose shard is slow must not wait on those.
        Futures.whenDone(
                stopped.thenCompose(last -> starter.load(name))
                        .orTimeout(KafkaSettings.PATIENCE.toSeconds(), TimeUnit.SECONDS),
                Runnable::run,
                loaded -> startSoon(mine),
                failure -> failStart(
                        mine,
                        Failures.unwrap(failure) instanceof TimeoutException
                                ? ApiException.unavailable(
                                        "Kafka has not yet let this server read the subscription's acks.")
                                : Failures.unwrap(failure)));
        return mine;
    }

    /** Stops the subscriber, if there is one, and starts no other until the work is done. */
    <T> T whileStopped(Supplier<T> work) {
        lock.lock();
        try {
            stopIf(any -> true);
            awaitStopped();
            keptStopped = true;
            return work.get();
        } finally {
            keptStopped = false;
            lock.unlock();
        }
    }

    /** Begins to stop the subscriber, and returns it. */
    Optional<ActiveSubscriber> stopIf(Predicate<ActiveSubscriber> condition) {
        while (!Uninterruptibles.tryLockUninterruptibly(lock, LOCK_WAIT)) {
            if (keptStopped) {
                return Optional.empty();
            }
        }
        try {
            Optional<ActiveSubscriber> chosen = running().filter(condition);
            if (chosen.isPresent()) {
                stopped = chosen.get().ended();
                sinkStopped = chosen.get().hasSink() ? stopped : sinkStopped;
                active = null;
                chosen.get().close();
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

    void awaitSinkStopped() {
        sinkStopped.join();
    }

    /** Stops for good. A caller that still holds this slot is told to try again, and then finds its successor. */
    Optional<ActiveSubscriber> retire() {
        retired = true;
        return stopIf(any -> true);
    }

    private void startSoon(CompletableFuture<ActiveSubscriber> result) {
        try {
            blocking.execute(() -> start(result));
        } catch (RejectedExecutionException e) {
            failStart(result, e);
        }
    }

    private void failStart(CompletableFuture<ActiveSubscriber> result, Throwable failure) {
        starting.set(null);
        result.completeExceptionally(failure);
    }

    private void start(CompletableFuture<ActiveSubscriber> result) {
        try {
            // This is done without the lock, which a handover of all subscriptions would wait for.
            starter.settleSeek(name);
            if (!tryStart(result)) {
                startSoon(result);
            }
        } catch (RuntimeException | Error e) {
            failStart(result, e);
        }
    }

    /** Returns false if a seek is in the way. It may last long, and other subscriptions need this thread meanwhile. */
    private boolean tryStart(CompletableFuture<ActiveSubscriber> result) {
        if (!Uninterruptibles.tryLockUninterruptibly(lock, LOCK_WAIT)) {
            return false;
        }
        try {
            if (retired) {
                throw ApiException.unavailable("The subscription is being stopped. Try again.");
            }
            if (starter.isSeekInDoubt(name)) {
                return false;
            }
            awaitStopped();
            ActiveSubscriber started = running().orElseGet(() -> starter.start(name));
            active = started;
            starting.set(null);
            result.complete(started);
            return true;
        } finally {
            lock.unlock();
        }
    }
}
