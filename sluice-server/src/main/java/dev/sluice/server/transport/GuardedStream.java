package dev.sluice.server.transport;

import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Checks the caller's permission before each message of a StreamingPull, in either direction. It runs on the call's
 * event loop.
 */
final class GuardedStream extends ServerCall.Listener<StreamingPullRequest> {
    private final ServerCall<StreamingPullRequest, StreamingPullResponse> call;
    private final OpenCalls openCalls;
    private final Consumer<StreamingPullRequest> rule;
    private final Executor loop = ServiceRequestContext.current().eventLoop();
    private final ServerCall.Listener<StreamingPullRequest> stream;
    private @Nullable Runnable check;
    private Runnable unwatch = () -> {};
    private boolean over;
    private boolean closed;

    GuardedStream(
            ServerCall<StreamingPullRequest, StreamingPullResponse> call,
            Function<ServerCall<StreamingPullRequest, StreamingPullResponse>, ServerCall.Listener<StreamingPullRequest>>
                    open,
            OpenCalls openCalls,
            Consumer<StreamingPullRequest> rule) {
        this.call = call;
        this.openCalls = openCalls;
        this.rule = rule;
        this.stream = open.apply(new Outgoing());
    }

    @Override
    public void onMessage(StreamingPullRequest request) {
        if (check == null && !over) {
            StreamingPullRequest opening = StreamingPullRequest.newBuilder()
                    .setSubscription(request.getSubscription())
                    .build();
            check = () -> rule.accept(opening);
            unwatch = openCalls.add(check, refusal -> loop.execute(() -> end(refusal)));
        }
        if (isAllowed()) {
            stream.onMessage(request);
        }
    }

    @Override
    public void onReady() {
        if (!over) {
            stream.onReady();
        }
    }

    @Override
    public void onHalfClose() {
        if (!over) {
            stream.onHalfClose();
        }
    }

    @Override
    public void onCancel() {
        if (finish()) {
            stream.onCancel();
        }
    }

    @Override
    public void onComplete() {
        if (finish()) {
            stream.onComplete();
        }
    }

    private boolean isAllowed() {
        try {
            if (check != null && !over) {
                check.run();
            }
        } catch (ApiException refusal) {
            end(refusal);
        }
        return !over;
    }

    private void end(ApiException refusal) {
        if (!closed && finish()) {
            closed = true;
            GrpcEndpoint.fail(call, refusal);
            // This may be inside a send, and the stream is not re-entrant.
            loop.execute(stream::onCancel);
        }
    }

    /** True the first time. */
    private boolean finish() {
        unwatch.run();
        boolean first = !over;
        over = true;
        return first;
    }

    private final class Outgoing extends SimpleForwardingServerCall<StreamingPullRequest, StreamingPullResponse> {
        Outgoing() {
            super(call);
        }

        @Override
        public boolean isReady() {
            return !over && call.isReady();
        }

        @Override
        public void sendMessage(StreamingPullResponse response) {
            if (isAllowed()) {
                call.sendMessage(response);
            }
        }

        @Override
        public void close(Status status, Metadata trailers) {
            if (!closed) {
                closed = true;
                call.close(status, trailers);
            }
        }
    }
}
