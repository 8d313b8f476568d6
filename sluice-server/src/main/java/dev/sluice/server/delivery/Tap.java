package dev.sluice.server.delivery;

import dev.sluice.Delivery;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Caller;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One client's draw on a subscription: it polls the current run, and moves to the next when a seek or a change of settings
 * replaces that. All its methods but {@link #abort} run on the caller's executor.
 */
abstract class Tap implements Feeds.Taker {
    private static final long MEMORY_RETRY_MILLIS = 50;

    private final Feeds feeds;
    private final ResourceName name;
    private final int incarnation;
    private final Executor executor;
    private final LongPredicate reserveResponse;
    private @Nullable Run run;
    private @Nullable CompletableFuture<?> waiting;
    private boolean ended;

    Tap(Feeds feeds, ResourceName name, Caller caller) {
        this.feeds = feeds;
        this.name = name;
        this.incarnation = feeds.pullable(name).incarnation();
        this.executor = caller.executor();
        this.reserveResponse = caller.reserveResponse();
    }

    /** Asks this run for messages. */
    abstract CompletableFuture<List<Delivery<byte[], byte[]>>> poll(Run from);

    abstract void deliver(Run from, Shipment messages);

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
        SubscriptionEntry entry = feeds.pullable(name);
        if (entry.incarnation() != incarnation) {
            throw ApiException.notFound(name);
        }
        return entry;
    }

    final void begin() {
        feeds.register(this);
        draw();
    }

    /** Gets one more batch, unless one is on its way. */
    final void draw() {
        if (ended || waiting != null) {
            return;
        }
        try {
            Run from = run;
            if (from == null || from.isClosed()) {
                moveTo(null);
                entry();
                await(feeds.open(name), this::opened, this::failWith);
            } else {
                await(poll(from), deliveries -> received(from, deliveries), failure -> pollFailed(from, failure));
            }
        } catch (RuntimeException e) {
            pollFailed(run, e);
        }
    }

    /** Stops drawing. What the client holds stays leased. */
    final void end() {
        ended = true;
        if (waiting != null) {
            waiting.cancel(false);
        }
        moveTo(null);
        feeds.unregister(this);
    }

    /** Gives up waiting. False if it is too late for that, because messages or a failure are on their way. */
    final boolean tryEnd() {
        if (run != null && waiting != null && !waiting.cancel(false)) {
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

    private void opened(Run opened) {
        if (!ended) {
            entry();
            moveTo(opened);
            draw();
        }
    }

    private void received(Run from, List<Delivery<byte[], byte[]>> deliveries) {
        if (ended) {
            Run.giveBack(deliveries);
        } else if (from.isClosed() || deliveries.isEmpty()) {
            draw();
        } else {
            Shipment shipment = from.pack(deliveries, reserveResponse);
            if (shipment.messages().isEmpty()) {
                var pause = new CompletableFuture<Run>()
                        .completeOnTimeout(from, MEMORY_RETRY_MILLIS, TimeUnit.MILLISECONDS);
                await(pause, same -> draw(), this::failWith);
            } else {
                deliver(from, shipment);
            }
        }
    }

    private void pollFailed(@Nullable Run from, Throwable failure) {
        if (from != null && from.isClosed()) {
            draw();
        } else if (!ended) {
            failWith(failure);
            if (from != null) {
                feeds.discard(from, failure);
            }
        }
    }

    private void moveTo(@Nullable Run next) {
        if (run != null) {
            run.leave();
        }
        run = next;
        if (next != null) {
            next.enter();
        }
    }
}
