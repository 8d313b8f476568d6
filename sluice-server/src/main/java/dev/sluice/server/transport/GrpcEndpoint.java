package dev.sluice.server.transport;

import com.google.common.net.PercentEscaper;
import com.google.protobuf.Message;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.HttpStatus;
import com.linecorp.armeria.common.ResponseHeaders;
import com.linecorp.armeria.common.ResponseHeadersBuilder;
import com.linecorp.armeria.common.grpc.GrpcSerializationFormats;
import com.linecorp.armeria.common.util.Exceptions;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.grpc.GrpcService;
import com.linecorp.armeria.server.grpc.GrpcServiceBuilder;
import dev.sluice.server.api.ApiException;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The API over gRPC. */
final class GrpcEndpoint {
    private static final String CONTENT_TYPE = "application/grpc";
    private static final PercentEscaper ESCAPER = new PercentEscaper(" .,:/'", false);

    private GrpcEndpoint() {}

    static GrpcService of(Authorizer authorizer) {
        Map<String, ServerServiceDefinition.Builder> services = new HashMap<>();
        Consumer<ServerMethodDefinition<?, ?>> add = method -> services.computeIfAbsent(
                        Objects.requireNonNull(method.getMethodDescriptor().getServiceName()),
                        ServerServiceDefinition::builder)
                .addMethod(method);
        authorizer.rpcs().forEach(rpc -> add.accept(unary(rpc)));
        add.accept(withinBudget(SubscriberGrpc.getStreamingPullMethod(), authorizer::streamingPull));

        GrpcServiceBuilder builder = GrpcService.builder()
                .supportedSerializationFormats(GrpcSerializationFormats.PROTO)
                .exceptionHandler((context, status, cause, metadata) -> unreadable(cause));
        services.values().forEach(service -> builder.addService(service.build()));
        return builder.build();
    }

    static UnaryOperator<HttpData> collectBody(ServiceRequestContext context, HttpRequest request) {
        boolean isStream =
                context.path().endsWith(SubscriberGrpc.getStreamingPullMethod().getFullMethodName());
        if (isStream) {
            CallMemory.of(context).stayOpen();
        }
        return new GrpcRequests(context, isStream);
    }

    static boolean isGrpc(HttpRequest request) {
        return request.headers().get(HttpHeaderNames.CONTENT_TYPE, "").startsWith(CONTENT_TYPE);
    }

    /** Answers a call that has not been started. */
    static HttpResponse refuse(ApiException reason) {
        ResponseHeadersBuilder headers =
                ResponseHeaders.builder(HttpStatus.OK).add(HttpHeaderNames.CONTENT_TYPE, CONTENT_TYPE);
        headers.addInt("grpc-status", reason.code().value())
                .add("grpc-message", ESCAPER.escape(String.valueOf(reason.getMessage())));
        return HttpResponse.of(headers.endOfStream(true).build());
    }

    static void fail(ServerCall<?, ?> call, ApiException reason) {
        com.google.rpc.Status status = reason.toStatus();
        StatusRuntimeException error = StatusProto.toStatusRuntimeException(status);
        call.close(
                error.getStatus(),
                status.getDetailsCount() == 0 ? new Metadata() : Objects.requireNonNull(error.getTrailers()));
    }

    private static <Q extends Message, R extends Message> ServerMethodDefinition<Q, R> unary(Rpc<Q, R> rpc) {
        return withinBudget(rpc.method(), call -> {
            call.request(1);
            return new UnaryCall<>(rpc, call);
        });
    }

    /** The transport sees only empty requests, each of which is replaced by the one that {@link GrpcRequests} collected. */
    private static <Q extends Message, R> ServerMethodDefinition<Q, R> withinBudget(
            MethodDescriptor<Q, R> method, Function<ServerCall<Q, R>, ServerCall.Listener<Q>> start) {
        return ServerMethodDefinition.create(method, (call, headers) -> {
            GrpcRequests requests = GrpcRequests.of(ServiceRequestContext.current());
            return new SimpleForwardingServerCallListener<Q>(start.apply(call)) {
                @Override
                public void onMessage(Q empty) {
                    super.onMessage(requests.parseNext(empty));
                }
            };
        });
    }

    /** The status of a call whose request was refused as it was read. */
    private static @Nullable Status unreadable(Throwable cause) {
        return Exceptions.peel(cause) instanceof ApiException refusal
                ? refusal.code().toStatus().withDescription(refusal.getMessage())
                : null;
    }

    private static final class UnaryCall<Q extends Message, R extends Message> extends ServerCall.Listener<Q> {
        private final Rpc<Q, R> rpc;
        private final ServerCall<Q, R> call;
        private final ServiceRequestContext context = ServiceRequestContext.current();
        private boolean closed;

        UnaryCall(Rpc<Q, R> rpc, ServerCall<Q, R> call) {
            this.rpc = rpc;
            this.call = call;
        }

        @Override
        public void onMessage(Q request) {
            rpc.serve(request, context, this::respond, reason -> {
                if (!closed) {
                    fail(call, ErrorDetailsLimit.fit(reason, context));
                }
            });
        }

        @Override
        public void onCancel() {
            closed = true;
        }

        @Override
        public void onComplete() {
            closed = true;
        }

        private void respond(R response) {
            if (!closed) {
                call.sendHeaders(new Metadata());
                call.sendMessage(response);
                call.close(Status.OK, new Metadata());
            }
        }
    }
}
