package dev.sluice.server.transport;

import com.google.iam.v1.IAMPolicyGrpc;
import com.google.protobuf.Message;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.kafka.Failures;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Reads the catalogue to its end before a call that could otherwise miss a change that another server has confirmed. The
 * catalogue's writer, and so a lone server, never needs to. Thread-safe, and never blocks.
 */
public final class CatalogReads {
    private static final Set<String> ADMIN_SERVICES = Set.of(
            PublisherGrpc.SERVICE_NAME,
            SubscriberGrpc.SERVICE_NAME,
            SchemaServiceGrpc.SERVICE_NAME,
            IAMPolicyGrpc.SERVICE_NAME);

    private static final Set<String> MESSAGE_CALLS = Set.of("Publish", "Pull", "Acknowledge", "ModifyAckDeadline");

    /** A call about messages goes on after this long. Whatever cannot do without a fresh catalogue then refuses it. */
    private static final Duration BRIEFLY = Duration.ofSeconds(2);

    private final Catalog catalog;

    public CatalogReads(Catalog catalog) {
        this.catalog = catalog;
    }

    /** An admin call always reads first. Any other does so if the server is behind, or has not found the resource. */
    <Q extends Message, R extends Message> Rpc<Q, R> before(Rpc<Q, R> rpc) {
        boolean isAdmin = ADMIN_SERVICES.contains(rpc.method().getServiceName())
                && !MESSAGE_CALLS.contains(rpc.method().getBareMethodName());
        return new Rpc<>(rpc.method(), (request, caller) -> {
            if (isPointless()) {
                return rpc.handler().handle(request, caller);
            }
            Call<R> call = new Call<>(() -> rpc.handler().handle(request, caller));
            if (isAdmin) {
                call.runAfter(catalog.readToEnd());
            } else if (!catalog.isFresh()) {
                call.runAfter(readBriefly());
            } else {
                call.runAgainIfNotFound();
            }
            return call.result;
        });
    }

    /** For a stream, which is opened seldom, and cannot be run again. The future never fails. */
    CompletableFuture<?> beforeStream() {
        return isPointless() ? CompletableFuture.completedFuture(null) : readBriefly();
    }

    /** A server that has long been unable to read refuses calls at once, and says why. */
    private boolean isPointless() {
        return catalog.isWriter() || !catalog.isCurrent();
    }

    private CompletableFuture<?> readBriefly() {
        return catalog.readToEnd()
                .orTimeout(BRIEFLY.toMillis(), TimeUnit.MILLISECONDS)
                .handle((read, failure) -> true);
    }

    private final class Call<R> {
        final CompletableFuture<R> result = new CompletableFuture<>();
        private final Executor loop = ServiceRequestContext.current().eventLoop();
        private final Supplier<CompletableFuture<R>> handler;

        Call(Supplier<CompletableFuture<R>> handler) {
            this.handler = handler;
        }

        void runAfter(CompletableFuture<?> read) {
            Futures.whenDone(read, loop, done -> run(result::completeExceptionally), result::completeExceptionally);
        }

        void runAgainIfNotFound() {
            long version = catalog.version();
            run(failure -> {
                if (Failures.unwrap(failure) instanceof ApiException refusal && refusal.code() == Code.NOT_FOUND) {
                    runAfter(readBriefly().thenRun(() -> {
                        if (catalog.version() == version) {
                            throw refusal;
                        }
                    }));
                } else {
                    result.completeExceptionally(failure);
                }
            });
        }

        private void run(Consumer<Throwable> onFailure) {
            if (result.isDone()) {
                return;
            }
            try {
                CompletableFuture<R> response = handler.get();
                Futures.whenDone(response, Runnable::run, result::complete, onFailure);
                Futures.whenDone(result, Runnable::run, value -> {}, cancelled -> response.cancel(false));
            } catch (RuntimeException e) {
                onFailure.accept(e);
            }
        }
    }
}
