package dev.sluice.bench.server;

import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Streams that ack every message, and open again when they end, with a backoff that doubles as in Google's clients. */
final class ReopeningStreams implements AutoCloseable {
    static final Duration FIRST_BACKOFF = Duration.ofMillis(100);

    private final Duration longestBackoff;
    private final ScheduledExecutorService timer =
            new ScheduledThreadPoolExecutor(1, new ThreadPoolExecutor.DiscardPolicy());
    private volatile String lastError = "nothing";

    ReopeningStreams(Duration longestBackoff) {
        this.longestBackoff = longestBackoff;
    }

    void open(Api api, String subscription, Consumer<byte[]> handler) {
        new Reopening(api, subscription, handler).open();
    }

    String lastError() {
        return lastError;
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }

    private final class Reopening implements StreamObserver<StreamingPullResponse> {
        private final SubscriberGrpc.SubscriberStub stub;
        private final String subscription;
        private final Consumer<byte[]> handler;
        private long backoffMillis = FIRST_BACKOFF.toMillis();

        Reopening(Api api, String subscription, Consumer<byte[]> handler) {
            stub = SubscriberGrpc.newStub(api.channel);
            this.subscription = subscription;
            this.handler = handler;
        }

        void open() {
            stub.streamingPull(this).onNext(Receivers.opening(subscription, Receivers.OUTSTANDING));
        }

        @Override
        public void onNext(StreamingPullResponse response) {
            backoffMillis = FIRST_BACKOFF.toMillis();
            var acks = AcknowledgeRequest.newBuilder().setSubscription(subscription);
            Receivers.handle(response, handler, acks);
            if (acks.getAckIdsCount() > 0) {
                // A message whose ack is lost comes again, which is allowed here.
                var unused = SubscriberGrpc.newFutureStub(stub.getChannel()).acknowledge(acks.build());
            }
        }

        @Override
        public void onError(Throwable cause) {
            lastError = cause.toString();
            onCompleted();
        }

        @Override
        public void onCompleted() {
            long wait = backoffMillis;
            backoffMillis = Math.min(2 * wait, longestBackoff.toMillis());
            var unused = timer.schedule(this::open, wait, TimeUnit.MILLISECONDS);
        }
    }
}
