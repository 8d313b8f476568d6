package dev.sluice.server.transport;

import com.google.common.base.Throwables;
import com.google.common.primitives.Ints;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.SessionProtocol;
import com.linecorp.armeria.common.grpc.GrpcSerializationFormats;
import com.linecorp.armeria.common.util.EventLoopGroups;
import com.linecorp.armeria.server.HttpService;
import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.ServerBuilder;
import com.linecorp.armeria.server.grpc.GrpcService;
import dev.sluice.SluiceException;
import dev.sluice.server.memory.MemoryBudget;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletionException;

/** Listens on the server's one port, which serves gRPC, REST and the {@link OperatorRoutes}. */
public final class HttpListener implements AutoCloseable {
    private static final int MAX_PAGE_REQUEST_BYTES = 1 << 10;
    private static final int HEAP_PER_CONNECTION = 64 << 10;

    private final CallMeter meter;
    private final InetSocketAddress address;
    private final Server server;
    private Runnable preparation = () -> {};

    /** Gets everything ready but the port. */
    public HttpListener(
            InetSocketAddress address,
            Optional<Tls> tls,
            Authenticator authenticator,
            Authorizer authorizer,
            HttpService wellKnown,
            MemoryBudget budget) {
        this.address = address;
        meter = new CallMeter(budget);
        GrpcService grpc = GrpcEndpoint.of(authorizer);
        ServerBuilder builder = Server.builder()
                .workerGroup(
                        EventLoopGroups.newEventLoopGroup(
                                Runtime.getRuntime().availableProcessors(), "sluice-network", true),
                        true)
                .meterRegistry(new CompositeMeterRegistry())
                // Streams last for hours, and every other call has a limit of its own.
                .requestTimeoutMillis(0)
                // This is for the pages. The API's calls are counted, and refused in their own protocol.
                .maxRequestLength(MAX_PAGE_REQUEST_BYTES)
                .maxNumConnections(Ints.saturatedCast(budget.heap() / HEAP_PER_CONNECTION))
                .idleTimeout(Duration.ofMinutes(30))
                // Armeria gives these milliseconds to TCP_KEEPINTVL, where Linux takes at most 32,767.
                .pingInterval(Duration.ofSeconds(30))
                // A client may cancel all of its streams and pulls at once.
                .http2MaxResetFramesPerWindow(100_000, 60)
                .gracefulShutdownTimeout(Duration.ofMillis(50), Duration.ofSeconds(2))
                // Those are clients that left. A failure of Sluice's own is logged where it becomes a status.
                .unloggedExceptionsReportIntervalMillis(0)
                .disableServerHeader()
                .decorator(authenticator)
                .serviceUnder("/.well-known/", wellKnown)
                .service("/", (context, request) -> HttpResponse.of("Ok\n"));
        // A client without TLS is let in far enough to be told so. Cut off, it would retry for ever.
        tls.ifPresentOrElse(
                keys -> builder.port(address, SessionProtocol.HTTPS, SessionProtocol.HTTP)
                        .tls(keys.pair()),
                () -> builder.http(address));
        HttpService meteredGrpc = meter.meter(grpc, GrpcEndpoint::collectBody);
        grpc.routes()
                .forEach(route ->
                        builder.route().addRoute(route).maxRequestLength(0).build(meteredGrpc));
        builder.route()
                .pathPrefix("/v1/")
                .maxRequestLength(0)
                .build(meter.meter(new RestEndpoint(authorizer), RestBody::new));
        OperatorRoutes.addTo(builder, authorizer, meter);
        server = builder.build();
    }

    /** Loads the network stack and the API's descriptors, which takes longer than the rest of a start. */
    public static void preload() {
        GrpcService.builder()
                .addService(new SubscriberGrpc.SubscriberImplBase() {})
                .supportedSerializationFormats(GrpcSerializationFormats.PROTO)
                .build();
        Server.builder();
    }

    /** To run about twice a second. */
    public void endStalledCalls() {
        meter.endStalledCalls();
    }

    /** Sets what {@link #start} does first. */
    public void beforeListening(Runnable step) {
        preparation = step;
    }

    /** Starts to listen, and returns the port. */
    public int start() {
        preparation.run();
        try {
            server.start().join();
        } catch (CompletionException e) {
            throw new SluiceException(
                    "Cannot listen on " + address.getHostString() + ":" + address.getPort() + ": "
                            + Throwables.getRootCause(e).getMessage(),
                    e);
        }
        return server.activeLocalPort();
    }

    @Override
    public void close() {
        server.close();
    }
}
