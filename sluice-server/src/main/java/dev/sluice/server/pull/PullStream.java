package dev.sluice.server.pull;

import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.StreamingPullResponse.SubscriptionProperties;
import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Caller;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.subscriber.ActiveSubscriber;
import dev.sluice.server.subscriber.SubscriberRegistry;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One StreamingPull call after its first request. Everything here runs on the caller's executor.
 *
 * <p>Messages are polled, and requests are read, only as fast as the client reads what it is sent. So a client that stops
 * reading holds two batches at most, until those leases lapse.
 */
public final class PullStream extends PullSession implements StreamTarget {
    private static final int REQUESTS_IN_PROGRESS = 32;

    private final Acks acks;
    private final Executor executor;
    private final Outlet outlet;
    private final StreamLimits limits;
    private final Queue<StreamingPullResponse.Builder> replies = new ArrayDeque<>();
    private Duration lease;
    private @Nullable ActiveSubscriber pollerOwner;
    private @Nullable Poller<byte[], byte[]> poller;
    private int settling;
    private boolean halfClosed;
    private boolean closed;

    /** The transport's end of the call. */
    public interface Outlet {
        /** Whether all that was sent is on its way to the client. */
        boolean isReady();

        /** Does nothing but run the callback once the call is closed. It also runs if the client leaves too soon. */
        void send(StreamingPullResponse response, Runnable ifNeverSent);

        /** Allows this many more requests to arrive. */
        void request(int count);

        void complete();

        void fail(ApiException reason);
    }

    private PullStream(
            SubscriberRegistry registry,
            Acks acks,
            ResourceName name,
            StreamingPullRequest first,
            Caller caller,
            Outlet outlet) {
        super(registry, name, caller);
        this.acks = acks;
        this.executor = caller.executor();
        this.outlet = outlet;
        this.limits = StreamLimits.of(first);
        this.lease = StreamLimits.lease(first);
    }

    public static PullStream start(
            SubscriberRegistry registry, Acks acks, StreamingPullRequest first, Caller caller, Outlet outlet) {
        ResourceName name = ResourceName.subscription("subscription", first.getSubscription());
        PullStream stream = new PullStream(registry, acks, name, first, caller, outlet);
        stream.begin();
        outlet.request(REQUESTS_IN_PROGRESS - 1);
        stream.guarded(() -> stream.settle(first, false));
        return stream;
    }

    @Override
    public void onRequest(StreamingPullRequest request) {
        guarded(() -> {
            StreamLimits.checkLater(request);
            if (request.getStreamAckDeadlineSeconds() != 0) {
                lease = StreamLimits.lease(request);
                if (poller != null) {
                    poller.lease(lease);
                }
            }
            settle(request, limits.wantsKeepAlives());
        });
    }

    @Override
    public void onReady() {
        guarded(this::flush);
    }

    /** The client has sent its last request. It still gets the confirmations it is owed. */
    @Override
    public void onHalfClose() {
        halfClosed = true;
        onReady();
    }

    @Override
    public void onClosed() {
        closed = true;
        end();
        if (poller != null) {
            Objects.requireNonNull(pollerOwner).pollers().closeStream(poller);
        }
    }

    @Override
    CompletableFuture<List<Delivery<byte[], byte[]>>> poll(ActiveSubscriber from) {
        if (poller == null || !from.equals(pollerOwner)) {
            poller = from.pollers().openStream(limits.maxMessages(), limits.maxBytes(), lease);
            pollerOwner = from;
        }
        return from.pollers().poll(poller, Integer.MAX_VALUE);
    }

    @Override
    void deliver(ActiveSubscriber from, EncodedMessages messages) {
        send(messages.forStream(), from.subscription(), messages.ifNeverSent(from.plan()));
    }

    @Override
    void fail(ApiException reason) {
        onClosed();
        outlet.fail(reason);
    }

    private void settle(StreamingPullRequest request, boolean answerIfEmpty) {
        if (request.getAckIdsCount() + request.getModifyDeadlineAckIdsCount() + request.getModifyDeadlineSecondsCount()
                == 0) {
            finished(answerIfEmpty ? Optional.of(StreamingPullResponse.newBuilder()) : Optional.empty());
            return;
        }
        settling++;
        Futures.whenDone(
                StreamAcks.apply(acks, entry(), request),
                executor,
                confirmation -> {
                    settling--;
                    finished(confirmation);
                },
                this::failWith);
    }

    private void finished(Optional<StreamingPullResponse.Builder> reply) {
        reply.ifPresentOrElse(replies::add, () -> outlet.request(1));
        flush();
    }

    private void flush() {
        if (closed || !outlet.isReady()) {
            return;
        }
        if (!replies.isEmpty()) {
            SubscriptionEntry subscription = entry();
            outlet.request(replies.size());
            while (!replies.isEmpty()) {
                send(replies.remove(), subscription, () -> {});
            }
        }
        if (halfClosed && settling == 0) {
            onClosed();
            outlet.complete();
        } else if (outlet.isReady()) {
            pollNext();
        }
    }

    private void send(StreamingPullResponse.Builder response, SubscriptionEntry subscription, Runnable ifNeverSent) {
        outlet.send(
                response.setSubscriptionProperties(SubscriptionProperties.newBuilder()
                                .setExactlyOnceDeliveryEnabled(
                                        subscription.settings().getEnableExactlyOnceDelivery())
                                .setMessageOrderingEnabled(
                                        subscription.settings().getEnableMessageOrdering()))
                        .build(),
                ifNeverSent);
    }

    private void guarded(Runnable step) {
        try {
            if (!closed) {
                step.run();
            }
        } catch (RuntimeException e) {
            failWith(e);
        }
    }
}
