package dev.sluice.server.cluster;

import com.google.common.base.Suppliers;
import com.google.common.base.Throwables;
import com.linecorp.armeria.client.ClientFactory;
import com.linecorp.armeria.client.ClientFactoryBuilder;
import com.linecorp.armeria.client.grpc.GrpcClients;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.proto.PeersGrpc;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.netty.handler.ssl.util.FingerprintTrustManagerFactory;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The connection to one other server. Thread-safe. It connects on first use. */
public final class PeerConnection implements AutoCloseable {
    /** The header in which a server shows that it is one. */
    public static final String TOKEN_HEADER = "sluice-server-token";

    private final String address;
    private final String fingerprint;
    private final String token;
    private final Set<ClientCall<?, ?>> calls = ConcurrentHashMap.newKeySet();
    private final Supplier<Channel> channel = Suppliers.memoize(this::connect);
    private volatile @Nullable ClientFactory connections;
    private volatile boolean closed;

    /** @param fingerprint the SHA-256 of the only certificate that is accepted, or empty for no TLS */
    PeerConnection(String address, String fingerprint, String token) {
        this.address = address;
        this.fingerprint = fingerprint;
        this.token = token;
    }

    String address() {
        return address;
    }

    /** Makes one of the calls that only servers may make. It fails with gRPC's own exception. */
    <Q, R> CompletableFuture<R> ask(MethodDescriptor<Q, R> method, Q request, Duration timeout) {
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of(TOKEN_HEADER, Metadata.ASCII_STRING_MARSHALLER), token);
        return call(method, request, headers, Optional.of(timeout), Status::asRuntimeException);
    }

    /** Whether a call that was {@linkplain #ask asked} certainly did not reach the server. */
    static boolean neverArrived(Throwable failure) {
        Throwable cause = Throwables.getRootCause(failure);
        return cause instanceof ConnectException
                || cause instanceof UnknownHostException
                // Another server has the address now.
                || Status.fromThrowable(failure).getCode() == Status.Code.UNAUTHENTICATED;
    }

    /** Whether the status is the server's own answer, and not a failure on the way. */
    static boolean isAnswer(Status status) {
        return status.getCause() == null && status.getCode() != Status.Code.CANCELLED;
    }

    /** Passes on a user's call. Cancelling the future cancels it. */
    public <Q, R> CompletableFuture<R> forward(
            MethodDescriptor<Q, R> method, Q request, Metadata headers, Optional<Duration> timeLeft) {
        return call(method, request, headers, timeLeft, PeerConnection::explain);
    }

    /** Starts a call, which is cancelled if the server leaves the service. */
    public <Q, R> ClientCall<Q, R> start(
            MethodDescriptor<Q, R> method, CallOptions options, Metadata headers, ClientCall.Listener<R> listener) {
        ClientCall<Q, R> call = channel.get().newCall(method, options);
        calls.add(call);
        call.start(
                new ForwardingClientCallListener.SimpleForwardingClientCallListener<>(listener) {
                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        calls.remove(call);
                        super.onClose(status, trailers);
                    }
                },
                headers);
        if (closed) {
            close();
        }
        return call;
    }

    /** The owner's own refusal as it is, and a failure on the way as one that clients retry. */
    public static ApiException explain(Status status, Metadata trailers) {
        if (!isAnswer(status)) {
            return unreachable();
        }
        com.google.rpc.Status whole = StatusProto.fromStatusAndTrailers(status, trailers);
        return new ApiException(status.getCode(), whole.getMessage(), whole.getDetailsList());
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Nothing depends on when the sockets close.
    public void close() {
        closed = true;
        calls.forEach(call -> call.cancel("The server has left", null));
        ClientFactory open = connections;
        if (open != null) {
            open.closeAsync();
        }
    }

    private static ApiException unreachable() {
        return ApiException.unavailable("The server that has this subscription does not answer. Try again.");
    }

    private <Q, R> CompletableFuture<R> call(
            MethodDescriptor<Q, R> method,
            Q request,
            Metadata headers,
            Optional<Duration> timeout,
            BiFunction<Status, Metadata, RuntimeException> toFailure) {
        if (closed) {
            Status left = Status.UNAVAILABLE.withCause(new ConnectException("The server has left"));
            return CompletableFuture.failedFuture(toFailure.apply(left, new Metadata()));
        }
        CompletableFuture<R> result = new CompletableFuture<>();
        CallOptions options =
                timeout.map(CallOptions.DEFAULT::withDeadlineAfter).orElse(CallOptions.DEFAULT);
        ClientCall<Q, R> call = start(method, options, headers, new ClientCall.Listener<>() {
            private @Nullable R response;

            @Override
            public void onMessage(R message) {
                response = message;
            }

            @Override
            public void onClose(Status status, Metadata trailers) {
                if (status.isOk() && response != null) {
                    result.complete(response);
                } else {
                    result.completeExceptionally(toFailure.apply(status, trailers));
                }
            }
        });
        call.request(1);
        call.sendMessage(request);
        call.halfClose();
        Futures.whenDone(result, Runnable::run, response -> {}, failure -> call.cancel("The caller has left", null));
        return result;
    }

    private Channel connect() {
        ClientFactoryBuilder builder = ClientFactory.builder()
                .meterRegistry(new CompositeMeterRegistry())
                // Streams whose clients have stopped reading must leave room for the rest.
                .http2InitialConnectionWindowSize(Integer.MAX_VALUE)
                // A refusal under exactly-once lists ack ids in a trailer.
                .http2MaxHeaderListSize(4 << 20);
        boolean tls = !fingerprint.isEmpty();
        if (tls) {
            builder.tlsCustomizer(context -> context.trustManager(FingerprintTrustManagerFactory.builder("SHA-256")
                    .fingerprints(fingerprint)
                    .build()));
        }
        ClientFactory factory = builder.build();
        connections = factory;
        return GrpcClients.builder((tls ? "h2://" : "h2c://") + address)
                .factory(factory)
                .responseTimeoutMillis(0)
                .writeTimeoutMillis(0)
                .maxResponseLength(0)
                .maxResponseMessageLength(Integer.MAX_VALUE)
                .build(PeersGrpc.PeersStub.class)
                .getChannel();
    }
}
