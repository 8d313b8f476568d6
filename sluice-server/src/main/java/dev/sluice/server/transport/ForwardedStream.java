package dev.sluice.server.transport;

import com.google.protobuf.Empty;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.cluster.PeerConnection;
import dev.sluice.server.pull.PullStream;
import dev.sluice.server.pull.StreamTarget;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A stream that passes through this server to the subscription's owner. Each side is read only as fast as the other takes
 * it. Everything but {@link #stop} runs on the client's event loop.
 */
final class ForwardedStream extends ClientCall.Listener<Empty> implements StreamTarget {
    /** Read as an empty message, a response keeps each of its fields as bytes, so the messages in it are never parsed. */
    private static final MethodDescriptor<StreamingPullRequest, Empty> UNPARSED =
            SubscriberGrpc.getStreamingPullMethod().toBuilder(
                            SubscriberGrpc.getStreamingPullMethod().getRequestMarshaller(),
                            ProtoUtils.marshaller(Empty.getDefaultInstance()))
                    .build();

    private final PullStream.Outlet client;
    private final Executor loop;
    private final Set<ForwardedStream> open;
    private @Nullable ClientCall<StreamingPullRequest, Empty> owner;
    private boolean awaitsResponse;
    private boolean awaitsRequest;
    private boolean halfClosed;
    private boolean stopped;

    /** @param open holds this relay for as long as it lasts */
    ForwardedStream(PullStream.Outlet client, Executor loop, Set<ForwardedStream> open) {
        this.client = client;
        this.loop = loop;
        this.open = open;
    }

    void start(PeerConnection link, Metadata headers, StreamingPullRequest first) {
        owner = link.start(UNPARSED, CallOptions.DEFAULT.withExecutor(loop), headers, this);
        open.add(this);
        onRequest(first);
    }

    /** The owner then sends no more and ends the stream, so no message is left leased to nobody. */
    void stop() {
        loop.execute(() -> {
            stopped = !halfClosed;
            onHalfClose();
        });
    }

    @Override
    public void onRequest(StreamingPullRequest request) {
        awaitsRequest = false;
        if (!halfClosed) {
            owner().sendMessage(request);
            onReady();
        }
    }

    @Override
    public void onMessage(Empty response) {
        awaitsResponse = false;
        client.send(
                StreamingPullResponse.newBuilder()
                        .setUnknownFields(response.getUnknownFields())
                        .build(),
                () -> {});
        onReady();
    }

    /** Either side has taken what it was sent. */
    @Override
    public void onReady() {
        if (!awaitsResponse && client.isReady()) {
            awaitsResponse = true;
            owner().request(1);
        }
        if (!awaitsRequest && owner().isReady()) {
            awaitsRequest = true;
            client.request(1);
        }
    }

    @Override
    public void onHalfClose() {
        if (!halfClosed) {
            halfClosed = true;
            owner().halfClose();
        }
    }

    @Override
    public void onClosed() {
        owner().cancel("The client has left", null);
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
        open.remove(this);
        if (!status.isOk()) {
            client.fail(PeerConnection.explain(status, trailers));
        } else if (stopped) {
            client.fail(ApiException.stopping());
        } else {
            client.complete();
        }
    }

    private ClientCall<StreamingPullRequest, Empty> owner() {
        return Objects.requireNonNull(owner);
    }
}
