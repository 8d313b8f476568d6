package dev.sluice.server.transport;

import com.google.common.base.Throwables;
import com.google.common.net.PercentEscaper;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.HttpStatus;
import com.linecorp.armeria.common.ResponseHeaders;
import com.linecorp.armeria.common.ResponseHeadersBuilder;
import com.linecorp.armeria.common.grpc.GrpcSerializationFormats;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.grpc.GrpcService;
import com.linecorp.armeria.server.grpc.GrpcServiceBuilder;
import dev.sluice.server.api.ApiException;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The API over gRPC. */
final class GrpcEndpoint {
    /** Above the API's limits, so that those can be refused by name. */
    private static final int MAX_REQUEST_BYTES = 16 << 20;

    private static final String CONTENT_TYPE = "application/grpc";
    private static final PercentEscaper ESCAPER = new PercentEscaper(" .,:/'", false);

    private GrpcEndpoint() {}

    static GrpcService of(Gate api) {
        Map<String, ServerServiceDefinition.Builder> services = new HashMap<>();
        Consumer<ServerMethodDefinition<?, ?>> add = method -> services.computeIfAbsent(
                        Objects.requireNonNull(method.getMethodDescriptor().getServiceName()),
                        ServerServiceDefinition::builder)
                .addMethod(method);
        api.rpcs().forEach(rpc -> add.accept(unary(rpc)));
        add.accept(ServerMethodDefinition.create(
                SubscriberGrpc.getStreamingPullMethod(), (call, headers) -> api.streamingPull(call)));

        GrpcServiceBuilder builder = GrpcService.builder()
                .supportedSerializationFormats(GrpcSerializationFormats.PROTO)
                .maxRequestMessageLength(MAX_REQUEST_BYTES)
                .exceptionHandler((context, status, cause, metadata) -> unreadable(status, cause));
        services.values().forEach(service -> builder.addService(service.build()));
        return builder.build();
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
        return ServerMethodDefinition.create(rpc.method(), (call, headers) -> {
            call.request(1);
            return new UnaryCall<>(rpc, call);
        });
    }

    /** A request that cannot be read is the caller's mistake, and clients would retry the codes that gRPC gives it. */
    private static @Nullable Status unreadable(Status status, Throwable cause) {
        if (status.getCode() == Code.RESOURCE_EXHAUSTED) {
            return Status.INVALID_ARGUMENT.withDescription(
                    "The request is too large: a publish may have 10000000 bytes.");
        }
        return Throwables.getCausalChain(cause).stream()
                .filter(InvalidProtocolBufferException.class::isInstance)
                .findFirst()
                .map(malformed ->
                        Status.INVALID_ARGUMENT.withDescription("The request is malformed: " + malformed.getMessage()))
                .orElse(null);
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
                    fail(call, HeaderRoom.fit(reason, context));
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
