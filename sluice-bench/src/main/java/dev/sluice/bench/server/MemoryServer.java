package dev.sluice.bench.server;

import com.google.common.net.InetAddresses;
import com.google.protobuf.Empty;
import com.google.protobuf.Timestamp;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.ModifyAckDeadlineRequest;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.grpc.GrpcService;
import dev.sluice.bench.process.Parent;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/** The ceiling: Sluice's gRPC stack with flow control, but no Kafka, no leases and no look at an ack id. */
final class MemoryServer extends SubscriberGrpc.SubscriberImplBase {
    private static final int MESSAGES_A_RESPONSE = 1000;

    private final int messages;
    private final Map<String, Outflow> streams = new ConcurrentHashMap<>();

    private MemoryServer(int messages) {
        this.messages = messages;
    }

    /** Gives each stream this many messages. */
    static void serve(Parent parent, int messages) throws InterruptedException {
        Server server = Server.builder()
                .http(new InetSocketAddress(InetAddresses.forString("127.0.0.1"), 0))
                .requestTimeoutMillis(0)
                .service(GrpcService.builder()
                        .addService(new MemoryServer(messages))
                        .build())
                .build();
        server.start().join();
        parent.send("127.0.0.1:" + server.activeLocalPort());
        parent.awaitStop();
    }

    @Override
    public StreamObserver<StreamingPullRequest> streamingPull(StreamObserver<StreamingPullResponse> responses) {
        return new Outflow((ServerCallStreamObserver<StreamingPullResponse>) responses);
    }

    @Override
    public void acknowledge(AcknowledgeRequest request, StreamObserver<Empty> reply) {
        Objects.requireNonNull(streams.get(request.getSubscription())).allow(request.getAckIdsCount());
        answer(reply);
    }

    @Override
    public void modifyAckDeadline(ModifyAckDeadlineRequest request, StreamObserver<Empty> reply) {
        answer(reply);
    }

    private static void answer(StreamObserver<Empty> reply) {
        reply.onNext(Empty.getDefaultInstance());
        reply.onCompleted();
    }

    private final class Outflow implements StreamObserver<StreamingPullRequest> {
        private final ServerCallStreamObserver<StreamingPullResponse> responses;
        private final Executor loop =
                ServiceRequestContext.current().eventLoop().withoutContext();
        private long allowed;
        private int sent;

        Outflow(ServerCallStreamObserver<StreamingPullResponse> responses) {
            this.responses = responses;
            responses.setOnReadyHandler(() -> allow(0));
            responses.setOnCancelHandler(this::stop);
        }

        @Override
        public void onNext(StreamingPullRequest request) {
            if (!request.getSubscription().isEmpty()) {
                streams.put(request.getSubscription(), this);
                allow(request.getMaxOutstandingMessages());
            }
        }

        @Override
        public void onError(Throwable cause) {
            stop();
        }

        @Override
        public void onCompleted() {
            stop();
            responses.onCompleted();
        }

        void allow(long more) {
            loop.execute(() -> {
                allowed += more;
                long end = Math.min(Math.min(allowed, messages), (long) sent + MESSAGES_A_RESPONSE);
                if (sent < end && responses.isReady()) {
                    responses.onNext(responseUpTo(end));
                }
            });
        }

        private void stop() {
            sent = messages;
        }

        private StreamingPullResponse responseUpTo(long end) {
            StreamingPullResponse.Builder response = StreamingPullResponse.newBuilder();
            Timestamp now = Timestamps.fromMillis(System.currentTimeMillis());
            for (; sent < end; sent++) {
                String id = Integer.toString(sent);
                response.addReceivedMessages(ReceivedMessage.newBuilder()
                        .setAckId("as-long-as-ours-" + id)
                        .setMessage(PubsubMessage.newBuilder()
                                .setMessageId(id)
                                .setPublishTime(now)
                                .setOrderingKey("key-" + sent % 100_000)
                                .setData(UnsafeByteOperations.unsafeWrap(Publishing.value(sent)))));
            }
            return response.build();
        }
    }
}
