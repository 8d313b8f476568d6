package dev.sluice.server.transport;

import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.pull.PullStream;
import dev.sluice.server.pull.StreamTarget;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Joins a gRPC call to its {@link PullStream}, or to the server that has that. Everything here runs on the call's event loop. */
final class StreamCall extends ServerCall.Listener<StreamingPullRequest> implements PullStream.Outlet {
    /** The transport keeps a stream's first response for as long as the stream lives, so an empty one precedes a larger. */
    private static final int MAX_FIRST_RESPONSE_BYTES = 4 << 10;

    private final PubsubApi api;
    private final ServerCall<StreamingPullRequest, StreamingPullResponse> call;
    private final ServiceRequestContext context = ServiceRequestContext.current();
    private final Executor loop = context.eventLoop().withoutContext();
    private final CallMemory memory = CallMemory.of(context);
    private final CallStream network = CallStream.of(context);
    private final Deque<Response> unsent = new ArrayDeque<>(2);
    private @Nullable StreamTarget stream;
    private long responses;
    private boolean closed;

    private record Response(long number, int bytes, Runnable ifNeverSent) {}

    StreamCall(PubsubApi api, CatalogReads catalogReads, ServerCall<StreamingPullRequest, StreamingPullResponse> call) {
        this.api = api;
        this.call = call;
        call.sendHeaders(new Metadata());
        Futures.whenDone(
                catalogReads.beforeStream(), loop, read -> call.request(1), failure -> fail(Failures.explain(failure)));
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
        // The transport has now begun to write every response, which a client that does not read will never finish.
        if (call.isReady() && !unsent.isEmpty()) {
            Response last = unsent.getLast();
            network.whenFlushed(() -> sentUpTo(last.number()));
        }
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
        boolean clientLeft = !closed;
        onComplete();
        if (clientLeft) {
            unsent.forEach(response -> response.ifNeverSent().run());
        }
        unsent.clear();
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
    public void send(StreamingPullResponse response, Runnable ifNeverSent) {
        int bytes = response.getSerializedSize();
        if (closed || !memory.reserveResponse(bytes)) {
            fail(CallMemory.refusal());
            ifNeverSent.run();
            return;
        }
        if (responses == 0 && bytes > MAX_FIRST_RESPONSE_BYTES) {
            call.sendMessage(StreamingPullResponse.newBuilder()
                    .setSubscriptionProperties(response.getSubscriptionProperties())
                    .build());
        }
        unsent.add(new Response(++responses, bytes, ifNeverSent));
        memory.sending(bytes, true);
        call.sendMessage(response);
    }

    @Override
    public void request(int count) {
        loop.execute(() -> {
            if (!closed) {
                memory.finishRequests(count);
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

    private void sentUpTo(long number) {
        while (!unsent.isEmpty() && unsent.getFirst().number() <= number) {
            memory.sent(unsent.removeFirst().bytes());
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
