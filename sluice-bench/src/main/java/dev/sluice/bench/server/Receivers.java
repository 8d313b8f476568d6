package dev.sluice.bench.server;

import com.google.api.gax.batching.FlowControlSettings;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.cloud.pubsub.v1.MessageReceiver;
import com.google.cloud.pubsub.v1.Subscriber;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import io.grpc.stub.StreamObserver;
import java.io.Serializable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** The two Pub/Sub clients. Both receive by StreamingPull and ack by Acknowledge calls. */
final class Receivers {
    static final int OUTSTANDING = 10_000;
    private static final long GOOGLE_OUTSTANDING = 50_000;
    private static final int DEADLINE_SECONDS = 60;

    private Receivers() {}

    /** Starts to receive. */
    @FunctionalInterface
    interface Receiver extends Serializable {
        AutoCloseable start(Api api, String subscription, Inbox inbox);
    }

    /** The generated stub, which acks each response at once. It ends with its connection. */
    static AutoCloseable stub(Api api, String subscription, Inbox inbox) {
        stream(api, subscription, inbox, OUTSTANDING, 1, inbox::receive);
        return () -> {};
    }

    /** Opens a stream. An ack is sent once that many have gathered, and counts when the server has answered it. */
    static void stream(
            Api api, String subscription, Inbox inbox, int outstanding, int gather, Consumer<byte[]> handler) {
        var stub = SubscriberGrpc.newStub(api.channel);
        var acks = AcknowledgeRequest.newBuilder().setSubscription(subscription);
        stub.streamingPull(inbox.observer(response -> {
                    handle(response, handler, acks);
                    int count = acks.getAckIdsCount();
                    if (count >= gather) {
                        stub.acknowledge(acks.build(), inbox.observer(done -> inbox.addAcked(count)));
                        acks.clearAckIds();
                    }
                }))
                .onNext(opening(subscription, outstanding));
    }

    /** Answers on the stream, and nacks a share of the messages. It counts nothing, and ends with its connection. */
    static AutoCloseable failing(Api api, String subscription, int percent) {
        var requests = new CompletableFuture<StreamObserver<StreamingPullRequest>>();
        var stream = SubscriberGrpc.newStub(api.channel).streamingPull(new Inbox(0, false).observer(response -> {
                    var reply = StreamingPullRequest.newBuilder();
                    for (ReceivedMessage message : response.getReceivedMessagesList()) {
                        if (ThreadLocalRandom.current().nextInt(100) < percent) {
                            reply.addModifyDeadlineAckIds(message.getAckId()).addModifyDeadlineSeconds(0);
                        } else {
                            reply.addAckIds(message.getAckId());
                        }
                    }
                    requests.join().onNext(reply.build());
                }));
        stream.onNext(opening(subscription, OUTSTANDING));
        requests.complete(stream);
        return () -> {};
    }

    /** Gives each message to the handler, and adds its ack to the request. */
    static void handle(StreamingPullResponse response, Consumer<byte[]> handler, AcknowledgeRequest.Builder acks) {
        for (ReceivedMessage message : response.getReceivedMessagesList()) {
            handler.accept(message.getMessage().getData().toByteArray());
            acks.addAckIds(message.getAckId());
        }
    }

    static StreamingPullRequest opening(String subscription, int outstanding) {
        return StreamingPullRequest.newBuilder()
                .setSubscription(subscription)
                .setStreamAckDeadlineSeconds(DEADLINE_SECONDS)
                .setMaxOutstandingMessages(outstanding)
                .build();
    }

    static AutoCloseable google(Api api, String subscription, Inbox inbox) {
        MessageReceiver receiver = (message, reply) -> {
            inbox.receive(message.getData().toByteArray());
            reply.ack();
            inbox.addAcked(1);
        };
        Subscriber subscriber = Subscriber.newBuilder(subscription, receiver)
                .setChannelProvider(FixedTransportChannelProvider.create(GrpcTransportChannel.create(api.channel)))
                .setCredentialsProvider(NoCredentialsProvider.create())
                .setFlowControlSettings(FlowControlSettings.newBuilder()
                        .setMaxOutstandingElementCount(GOOGLE_OUTSTANDING)
                        .build())
                .build();
        subscriber.startAsync().awaitRunning();
        return () -> subscriber.stopAsync().awaitTerminated(1, TimeUnit.MINUTES);
    }
}
