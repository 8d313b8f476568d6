package dev.sluice.server.peer;

import com.google.common.base.Suppliers;
import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import com.google.protobuf.Empty;
import com.linecorp.armeria.client.ClientFactory;
import com.linecorp.armeria.client.ClientFactoryBuilder;
import com.linecorp.armeria.client.grpc.GrpcClients;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.catalog.ServerEntry;
import dev.sluice.server.proto.PeerRequest;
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
import io.netty.channel.ConnectTimeoutException;
import io.netty.handler.ssl.util.FingerprintTrustManagerFactory;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The connection to one other server, and whether that still answers. Thread-safe. It connects on first use. */
public final class Link implements AutoCloseable {
    static final Duration PING_INTERVAL = Duration.ofMillis(250);

    /** Five seconds' worth. Pings are counted, not time, so a server that wakes from a freeze blames nobody for it. */
    private static final int MISSES_ALLOWED = 20;

    private final ServerEntry server;
    private final AtomicInteger misses = new AtomicInteger();
    private final AtomicBoolean pinging = new AtomicBoolean();
    private final Set<ClientCall<?, ?>> calls = ConcurrentHashMap.newKeySet();
    private final Supplier<Channel> channel = Suppliers.memoize(this::connect);
    private volatile @Nullable ClientFactory connections;
    private volatile boolean gone;
    private volatile boolean closed;
    private volatile String trouble = "";

    Link(ServerEntry server) {
        this.server = server;
    }

    ServerEntry server() {
        return server;
    }

    /** Nothing listens at its address, or another server does. So it takes no calls, and nobody need wait for it. */
    boolean isGone() {
        return gone;
    }

    /** Gone, or silent for so long that it may be frozen or cut off. */
    boolean isLost() {
        return gone || closed || misses.get() > MISSES_ALLOWED;
    }

    /** Why it is lost. */
    String trouble() {
        return trouble.isEmpty() ? "it does not answer" : trouble;
    }

    void markGone(String why) {
        trouble = why;
        gone = true;
    }

    /** Tries the port alone, which spares a server that starts after a crash the loading of a gRPC client. Blocks. */
    @SuppressWarnings("AddressSelection") // As the connection itself would.
    void knock() {
        HostAndPort address = HostAndPort.fromString(server.name());
        try (Socket socket = new Socket()) {
            socket.connect(new InetSocketAddress(address.getHost(), address.getPort()), 500);
        } catch (IOException e) {
            note(Status.UNAVAILABLE.withCause(e));
        }
    }

    /** @param counts false while this server has lost touch with Kafka, as the other then has too */
    void ping(boolean counts) {
        misses.updateAndGet(before -> counts ? before + 1 : 0);
        if (!gone && pinging.compareAndSet(false, true)) {
            Futures.whenDone(
                    // Whatever the call throws must reach the callbacks, or no ping would ever follow this one.
                    CompletableFuture.completedFuture(PeerRequest.newBuilder())
                            .thenCompose(request -> ask(PeersGrpc.getPingMethod(), request, Duration.ofSeconds(2))),
                    Runnable::run,
                    pong -> {
                        misses.set(0);
                        trouble = "";
                        pinging.set(false);
                    },
                    failure -> pinging.set(false));
        }
    }

    /** Makes one of the calls that only servers may make. */
    CompletableFuture<Empty> ask(
            MethodDescriptor<PeerRequest, Empty> method, PeerRequest.Builder request, Duration patience) {
        return call(
                method,
                request.setSecret(server.secret()).build(),
                new Metadata(),
                Optional.of(patience),
                (status, trailers) -> {
                    note(status);
                    return status.asRuntimeException();
                });
    }

    /** Passes on a user's call. Cancelling the future cancels it. */
    public <Q, R> CompletableFuture<R> forward(
            MethodDescriptor<Q, R> method, Q request, Metadata headers, Optional<Duration> timeLeft) {
        return call(method, request, headers, timeLeft, Link::explain);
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
        if (status.getCause() != null || status.getCode() == Status.Code.CANCELLED) {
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
            Optional<Duration> patience,
            BiFunction<Status, Metadata, RuntimeException> toFailure) {
        if (closed) {
            return CompletableFuture.failedFuture(unreachable());
        }
        CompletableFuture<R> result = new CompletableFuture<>();
        CallOptions options =
                patience.map(CallOptions.DEFAULT::withDeadlineAfter).orElse(CallOptions.DEFAULT);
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

    private void note(Status failure) {
        Throwable cause = Throwables.getRootCause(failure.asException());
        if (failure.getCode() == Status.Code.UNAUTHENTICATED) {
            markGone("another server has its address");
        } else if (cause instanceof ConnectException && !(cause instanceof ConnectTimeoutException)) {
            markGone("nothing listens there");
        } else if (failure.getCode() != Status.Code.DEADLINE_EXCEEDED) {
            trouble = cause.toString();
        }
    }

    private Channel connect() {
        ClientFactoryBuilder builder = ClientFactory.builder()
                .meterRegistry(new CompositeMeterRegistry())

                // Streams whose clients have stopped reading must leave room for the rest.
                .http2InitialConnectionWindowSize(Integer.MAX_VALUE)
                // A refusal under exactly-once lists ack ids in a trailer.
                .http2MaxHeaderListSize(4 << 20);
        boolean tls = !server.fingerprint().isEmpty();
        if (tls) {
            builder.tlsCustomizer(context -> context.trustManager(FingerprintTrustManagerFactory.builder("SHA-256")
                    .fingerprints(server.fingerprint())
                    .build()));
        }
        ClientFactory factory = builder.build();
        connections = factory;
        return GrpcClients.builder((tls ? "h2://" : "h2c://") + server.name())
                .factory(factory)
                .responseTimeoutMillis(0)
                .writeTimeoutMillis(0)
                .maxResponseLength(0)
                .maxResponseMessageLength(Integer.MAX_VALUE)
                .build(PeersGrpc.PeersStub.class)
                .getChannel();
    }
}
