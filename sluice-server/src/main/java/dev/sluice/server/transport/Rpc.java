package dev.sluice.server.transport;

import com.google.protobuf.Message;
import com.google.pubsub.v1.ModifyAckDeadlineRequest;
import com.google.pubsub.v1.PullRequest;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Caller;
import dev.sluice.server.api.Futures;
import dev.sluice.server.kafka.Failures;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A call with one request and one response. gRPC and REST both come through here. */
record Rpc<Q extends Message, R extends Message>(MethodDescriptor<Q, R> method, Handler<Q, R> handler) {
    /** Runs on the caller's executor, so it must not block. The future is cancelled if the caller leaves. */
    @FunctionalInterface
    interface Handler<Q, R> {
        CompletableFuture<R> handle(Q request, Caller caller);
    }

    static Caller callerOf(ServiceRequestContext context) {
        long timeout = context.requestTimeoutMillis();
        return new Caller(
                context.eventLoop().withoutContext(),
                timeout > 0 ? Optional.of(Duration.ofMillis(timeout)) : Optional.empty(),
                CallMemory.of(context)::reserveResponse,
                action -> ifNeverSent(context, action));
    }

    private static void ifNeverSent(ServiceRequestContext context, Runnable action) {
        Futures.whenDone(
                context.log().whenComplete(),
                Runnable::run,
                log -> {
                    if (log.responseCause() != null) {
                        action.run();
                    }
                },
                failure -> {});
    }

    /** Calls back once, on the call's event loop. */
    void serve(Q request, ServiceRequestContext context, Consumer<R> onResponse, Consumer<ApiException> onError) {
        CallMemory memory = CallMemory.of(context);
        Consumer<R> send = withinBudget(memory, onResponse);
        Consumer<R> respond =
                request instanceof ModifyAckDeadlineRequest extension ? unlessLapsed(extension, send) : send;
        boolean waits = request instanceof PullRequest;
        CompletableFuture<R> response;
        try {
            if (waits) {
                memory.stayOpen();
            }
            response = handler.handle(request, callerOf(context));
        } catch (RuntimeException e) {
            onError.accept(Failures.explain(e));
            return;
        }
        Executor loop = context.eventLoop().withoutContext();
        if (response.isDone()) {
            loop = Runnable::run;
        } else if (memory.hasLargeRequest() && !waits) {
            // Cancelling would hide when the queue that holds the request lets go of it.
            memory.holdUntil(response);
        } else {
            Futures.whenDone(context.log().whenComplete(), Runnable::run, log -> response.cancel(false), failure -> {});
        }
        Futures.whenDone(response, loop, respond, failure -> onError.accept(Failures.explain(failure)));
    }

    private static <R extends Message> Consumer<R> withinBudget(CallMemory memory, Consumer<R> onResponse) {
        return response -> {
            if (!memory.reserveResponse(response.getSerializedSize())) {
                throw CallMemory.refusal();
            }
            memory.sending(response.getSerializedSize(), false);
            onResponse.accept(response);
        };
    }

    /**
     * Under exactly-once, clients hand a message to the application when its extension is confirmed. A confirmation that a
     * frozen server has held up would make them repeat a message that another client has acked by now.
     */
    private static <R> Consumer<R> unlessLapsed(ModifyAckDeadlineRequest extension, Consumer<R> onResponse) {
        long lapsesAt = System.nanoTime() + TimeUnit.SECONDS.toNanos(extension.getAckDeadlineSeconds());
        return response -> {
            if (extension.getAckDeadlineSeconds() > 0 && System.nanoTime() - lapsesAt > 0) {
                throw ApiException.unavailable("The new deadline has passed already. Try again.");
            }
            onResponse.accept(response);
        };
    }
}
