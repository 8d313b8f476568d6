package dev.sluice.server.push;

import com.google.common.base.Throwables;
import com.linecorp.armeria.client.ClientFactory;
import com.linecorp.armeria.client.ClientRequestContext;
import com.linecorp.armeria.client.ClientRequestContextCaptor;
import com.linecorp.armeria.client.Clients;
import com.linecorp.armeria.client.Endpoint;
import com.linecorp.armeria.client.HttpClient;
import com.linecorp.armeria.client.RequestOptions;
import com.linecorp.armeria.client.ResponseTimeoutException;
import com.linecorp.armeria.client.ResponseTimeoutMode;
import com.linecorp.armeria.client.UnprocessedRequestException;
import com.linecorp.armeria.client.WebClient;
import com.linecorp.armeria.client.WebClientBuilder;
import com.linecorp.armeria.common.ExchangeType;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.RequestHeaders;
import com.linecorp.armeria.common.RequestTarget;
import com.linecorp.armeria.common.SessionProtocol;
import com.linecorp.armeria.common.logging.RequestLogProperty;
import dev.sluice.server.api.Futures;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.resolver.DefaultAddressResolverGroup;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One subscription's connections to its endpoint, which it shares with no other. For its event loop only. */
final class Connections {
    /** The longest that a request can take beyond its timeout, in finding an address that answers. */
    static final Duration LONGEST_OVERRUN = Duration.ofSeconds(30);

    /** Under the five seconds after which Node and Apache close an idle connection, so that no request races with that. */
    private static final Duration IDLE = Duration.ofSeconds(4);

    private static final Duration LONGEST_CONNECT = Duration.ofSeconds(5);
    private static final int MOST_TRIES = 2;
    /** A reply with more costs its connection, but its status still counts. */
    private static final int MAX_REPLY_HEADER_BYTES = 64 << 10;

    private static final RequestOptions STREAMED_REPLY = RequestOptions.builder()
            .exchangeType(ExchangeType.RESPONSE_STREAMING)
            .build();

    private final PushUrl url;
    private final Addresses addresses;
    private final Duration timeout;
    private final EventLoop loop;
    private final ClientFactory factory;
    private @Nullable Route route;

    private record Route(InetAddress address, WebClient client) {}

    Connections(PushUrl url, Addresses addresses, Duration timeout, EventLoop loop) {
        this.url = url;
        this.addresses = addresses;
        this.timeout = timeout;
        this.loop = loop;
        this.factory = ClientFactory.builder()
                .workerGroup(loop, false)
                // It is given only addresses, so it needs no DNS client of its own.
                .addressResolverGroupFactory(group -> DefaultAddressResolverGroup.INSTANCE)
                .meterRegistry(new CompositeMeterRegistry())
                .http1MaxHeaderSize(MAX_REPLY_HEADER_BYTES)
                .connectTimeout(LONGEST_CONNECT)
                .idleTimeout(IDLE, true)
                .build();
    }

    /** Calls back once, on the event loop. */
    void post(RequestHeaders headers, HttpData body, Consumer<Outcome> done) {
        post(headers, body, done, 1);
    }

    /** Ends the requests that are under way. */
    CompletableFuture<?> close() {
        return factory.closeAsync();
    }

    private void post(RequestHeaders headers, HttpData body, Consumer<Outcome> done, int tries) {
        CompletableFuture<InetAddress> found = addresses.current();
        Futures.whenDone(
                found,
                found.isDone() ? Runnable::run : loop,
                address -> send(clientFor(address), HttpRequest.of(headers, body), new Reply(done, failure -> {
                    // Nothing was sent, so the host's next address gets the same attempt.
                    if (failure instanceof UnprocessedRequestException
                            && tries < Math.min(MOST_TRIES, addresses.skip(address))) {
                        post(headers, body, done, tries + 1);
                    } else {
                        done.accept(explain(failure));
                    }
                })),
                failure -> done.accept(unreachable(failure)));
    }

    /** Nothing is read before this returns, because the connection belongs to the same event loop. */
    @SuppressWarnings("FutureReturnValueIgnored") // Without the watcher, the client's own reading of the reply holds.
    private void send(WebClient client, HttpRequest request, Reply reply) {
        try (ClientRequestContextCaptor captor = Clients.newContextCaptor()) {
            client.execute(request, STREAMED_REPLY).subscribe(reply, loop);
            captor.get().log().whenAvailable(RequestLogProperty.SESSION).thenAccept(log -> {
                Channel connection = log.channel();
                if (connection != null) {
                    StatusWatcher.watch(connection, reply::onStatus);
                }
            });
        }
    }

    private WebClient clientFor(InetAddress address) {
        if (route == null || !route.address().equals(address)) {
            Endpoint endpoint = Endpoint.of(url.host(), url.port()).withIpAddr(address.getHostAddress());
            WebClientBuilder client = WebClient.builder(
                            url.secure() ? SessionProtocol.H1 : SessionProtocol.H1C, endpoint)
                    .factory(factory)
                    .responseTimeout(timeout)
                    .responseTimeoutMode(ResponseTimeoutMode.FROM_START)
                    .writeTimeout(Duration.ZERO)
                    .maxResponseLength(0);
            if (!Objects.requireNonNull(RequestTarget.forClient(url.target()))
                    .pathAndQuery()
                    .equals(url.target())) {
                client.decorator(this::sendTargetAsWritten);
            }
            route = new Route(address, client.build());
        }
        return route.client();
    }

    /** Armeria normalises the path and query, which would break a URL that is signed. */
    private HttpResponse sendTargetAsWritten(HttpClient next, ClientRequestContext context, HttpRequest request)
            throws Exception {
        HttpRequest exact = request.withHeaders(request.headers().toBuilder().path(url.target()));
        context.updateRequest(exact);
        return next.execute(context, exact);
    }

    private Outcome explain(Throwable failure) {
        if (failure instanceof UnprocessedRequestException) {
            return unreachable(failure);
        }
        return Outcome.of(
                Outcome.Kind.OVERLOADED,
                failure instanceof ResponseTimeoutException
                        ? "the endpoint did not answer within " + timeout.toSeconds() + " s"
                        : "the endpoint gave no answer: " + describe(failure));
    }

    private Outcome unreachable(Throwable failure) {
        return Outcome.of(Outcome.Kind.UNREACHABLE, "cannot connect to " + url.authority() + ": " + describe(failure));
    }

    private static String describe(Throwable failure) {
        Throwable cause = Throwables.getRootCause(failure);
        return Objects.requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
    }
}
