package dev.sluice.server.transport;

import com.google.protobuf.Message;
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
import java.util.function.Consumer;

/** A call with one request and one response. gRPC and REST both come through here. */
public record Rpc<Q extends Message, R extends Message>(MethodDescriptor<Q, R> method, Handler<Q, R> handler) {
    /** Runs on the caller's executor, so it must not block. The future is cancelled if the caller leaves. */
    @FunctionalInterface
    public interface Handler<Q, R> {
        CompletableFuture<R> handle(Q request, Caller caller);
    }

    static Caller callerOf(ServiceRequestContext context) {
        long timeout = context.requestTimeoutMillis();
        return new Caller(
                context.eventLoop().withoutContext(),
                timeout > 0 ? Optional.of(Duration.ofMillis(timeout)) : Optional.empty());
    }

    /** Calls back once, on the call's event loop. */
    void serve(Q request, ServiceRequestContext context, Consumer<R> onResponse, Consumer<ApiException> onError) {
        CompletableFuture<R> response;
        try {
            response = handler.handle(request, callerOf(context));
        } catch (RuntimeException e) {
            onError.accept(Failures.explain(e));
            return;
        }
        Executor loop = context.eventLoop().withoutContext();
        if (response.isDone()) {
            loop = Runnable::run;
        } else {
            Futures.whenDone(context.log().whenComplete(), Runnable::run, log -> response.cancel(false), failure -> {});
        }
        Futures.whenDone(response, loop, onResponse, failure -> onError.accept(Failures.explain(failure)));
    }
}
