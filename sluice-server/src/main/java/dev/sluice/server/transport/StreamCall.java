package dev.sluice.server.transport;

import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.delivery.PullStream;
import dev.sluice.server.delivery.StreamTarget;
import dev.sluice.server.kafka.Failures;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Joins a gRPC call to its {@link PullStream}, or to the server that has that. Everything here runs on the call's event loop. */
final class StreamCall extends ServerCall.Listener<StreamingPullRequest> implements PullStream.Outlet {
    private final PubsubApi api;
    private final ServerCall<StreamingPullRequest, StreamingPullResponse> call;
    private final ServiceRequestContext context = ServiceRequestContext.current();
    private final Executor loop = context.eventLoop().withoutContext();
    private @Nullable StreamTarget stream;
    private boolean closed;

    StreamCall(PubsubApi api, ServerCall<StreamingPullRequest, StreamingPullResponse> call) {
        this.api = api;
        this.call = call;
        call.sendHeaders(new Metadata());
        call.request(1);
    }

    @Override
    public void onMessage(StreamingPullRequest request) {
        if (stream != null) {
            stream.onRequest(request);
            return;
        }
        try {
            stream = api.streamingPull(request, context, this);
        } catch (RuntimeException e) {
            fail(Failures.explain(e));
        }
    }

    @Override
    public void onReady() {
        later(StreamTarget::onReady);
    }

    @Override
    public void onHalfClose() {
        if (stream == null) {
            complete();
        }
        later(StreamTarget::onHalfClose);
    }

    @Override
    public void onCancel() {
        onComplete();
    }

    @Override
    public void onComplete() {
        closed = true;
        if (stream != null) {
            stream.onClosed();
        }
    }

    @Override
    public boolean isReady() {
        return !closed && call.isReady();
    }

    @Override
    public void send(StreamingPullResponse response) {
        if (!closed) {
            call.sendMessage(response);
        }
    }

    @Override
    public void request(int count) {
        loop.execute(() -> {
            if (!closed) {
                call.request(count);
            }
        });
    }

    @Override
    public void complete() {
        if (!closed) {
            closed = true;
            call.close(Status.OK, new Metadata());
        }
    }

    @Override
    public void fail(ApiException reason) {
        if (!closed) {
            closed = true;
            GrpcEndpoint.fail(call, reason);
        }
    }

    /** The transport calls back from inside a send or a request, and the stream is not re-entrant. */
    private void later(Consumer<StreamTarget> event) {
        StreamTarget current = stream;
        if (current != null) {
            loop.execute(() -> event.accept(current));
        }
    }
}
