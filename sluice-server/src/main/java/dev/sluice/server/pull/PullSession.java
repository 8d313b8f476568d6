package dev.sluice.server.pull;

import dev.sluice.Delivery;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Caller;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.subscriber.ActiveSubscriber;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.subscriber.WaitingClients;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One client's use of a subscription. It polls the current subscriber, and moves to the next when a seek or a change of settings replaces
 * that. All its methods but {@link #abort} run on the caller's executor.
 */
abstract class PullSession implements WaitingClients.Client {
    private static final long MEMORY_RETRY_MILLIS = 50;

    private final SubscriberRegistry registry;
    private final ResourceName name;
    private final int incarnation;
    private final Executor executor;
    private final LongPredicate reserveResponse;
    private @Nullable ActiveSubscriber active;
    private @Nullable CompletableFuture<?> waiting;
    private boolean ended;

    PullSession(SubscriberRegistry registry, ResourceName name, Caller caller) {
        this.registry = registry;
        this.name = name;
        this.incarnation = registry.pullable(name).incarnation();
        this.executor = caller.executor();
        this.reserveResponse = caller.reserveResponse();
    }

    /** Asks this subscriber for messages. */
    abstract CompletableFuture<List<Delivery<byte[], byte[]>>> poll(ActiveSubscriber from);

    abstract void deliver(ActiveSubscriber from, EncodedMessages messages);

    abstract void fail(ApiException reason);

    @Override
    public final ResourceName subscription() {
        return name;
    }

    @Override
    public final void abort(ApiException reason) {
        executor.execute(() -> failWith(reason));
    }

    /** The subscription as it is now. */
    final SubscriptionEntry entry() {
        SubscriptionEntry entry = registry.pullable(name);
        if (entry.incarnation() != incarnation) {
            throw ApiException.notFound(name);
        }
        return entry;
    }

    final void begin() {
        registry.clients().add(this);
        pollNext();
    }

    /** Gets one more batch, unless one is on its way. */
    final void pollNext() {
        if (ended || waiting != null) {
            return;
        }
        try {
            ActiveSubscriber from = active;
            if (from == null || from.isClosed()) {
                moveTo(null);
                entry();
                await(registry.open(name), this::opened, this::failWith);
            } else {
                await(poll(from), deliveries -> received(from, deliveries), failure -> pollFailed(from, failure));
            }
        } catch (RuntimeException e) {
            pollFailed(active, e);
        }
    }

    /** Stops polling. What the client holds stays leased. */
    final void end() {
        ended = true;
        if (waiting != null) {
            waiting.cancel(false);
        }
        moveTo(null);
        registry.clients().remove(this);
    }

    /** Gives up waiting. False if it is too late for that, because messages or a failure are on their way. */
    final boolean tryEnd() {
        if (active != null && waiting != null && !waiting.cancel(false)) {
            return false;
        }
        end();
        return true;
    }

    final void failWith(Throwable failure) {
        if (!ended) {
            end();
            fail(Failures.explain(failure));
        }
    }

    private <T> void await(CompletableFuture<T> future, Consumer<T> onSuccess, Consumer<Throwable> onFailure) {
        waiting = future;
        Futures.whenDone(
                future,
                executor,
                value -> {
                    waiting = null;
                    onSuccess.accept(value);
                },
                failure -> {
                    waiting = null;
                    onFailure.accept(failure);
                });
    }

    private void opened(ActiveSubscriber opened) {
        if (!ended) {
            entry();
            moveTo(opened);
            pollNext();
        }
    }

    private void received(ActiveSubscriber from, List<Delivery<byte[], byte[]>> deliveries) {
        if (ended) {
            EncodedMessages.giveBack(deliveries);
        } else if (from.isClosed() || deliveries.isEmpty()) {
            pollNext();
        } else {
            EncodedMessages encoded = EncodedMessages.of(from, deliveries, reserveResponse);
            if (encoded.messages().isEmpty()) {
                var pause = new CompletableFuture<ActiveSubscriber>()
                        .completeOnTimeout(from, MEMORY_RETRY_MILLIS, TimeUnit.MILLISECONDS);
                await(pause, same -> pollNext(), this::failWith);
            } else {
                deliver(from, encoded);
            }
        }
    }

    private void pollFailed(@Nullable ActiveSubscriber from, Throwable failure) {
        if (from != null && from.isClosed()) {
            pollNext();
        } else if (!ended) {
            failWith(failure);
            if (from != null) {
                registry.discard(from, failure);
            }
        }
    }

    private void moveTo(@Nullable ActiveSubscriber next) {
        if (active != null) {
            active.leave();
        }
        active = next;
        if (next != null) {
            next.enter();
        }
    }
}
