package dev.sluice.server.sink.push;

import com.linecorp.armeria.common.util.TransportType;
import dev.sluice.server.api.Futures;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One subscription's connections to its endpoint, which it shares with no other. It is for its event loop only. */
final class Connections {
    /** The longest that a request can take beyond its timeout, in finding an address that answers. */
    static final Duration LONGEST_OVERRUN = Duration.ofSeconds(30);

    /** It is under the five seconds after which Node and Apache close an idle connection, so that no request races with that. */
    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(4);

    private static final int CONNECT_MILLIS = 5_000;
    private static final int MOST_TRIES = 2;

    private final PushUrl url;
    private final Addresses addresses;
    private final Duration timeout;
    private final EventLoop loop;
    private final @Nullable SslContext tls;
    private final Set<Channel> open = new HashSet<>();

    /** The one that was used last comes first. */
    private final Deque<IdleConnection> idle = new ArrayDeque<>(1);

    private boolean sweepIsDue;
    private boolean closed;

    private record IdleConnection(Connection connection, InetAddress address, long since) {}

    /** @param tls null for an http URL */
    Connections(PushUrl url, Addresses addresses, Duration timeout, EventLoop loop, @Nullable SslContext tls) {
        this.url = url;
        this.addresses = addresses;
        this.timeout = timeout;
        this.loop = loop;
        this.tls = tls;
    }

    /** Calls back once, on the event loop. */
    void post(FullHttpRequest request, Consumer<Outcome> done) {
        post(request, done, 1);
    }

    /** Ends the requests that are under way. */
    @SuppressWarnings("FutureReturnValueIgnored") // Each request hears of its own connection's end.
    void close() {
        closed = true;
        List.copyOf(open).forEach(Channel::close);
    }

    private void post(FullHttpRequest request, Consumer<Outcome> done, int tries) {
        CompletableFuture<InetAddress> found = addresses.current();
        Futures.whenDone(
                found,
                found.isDone() ? Runnable::run : loop,
                address -> {
                    Connection reused = takeIdle(address);
                    if (reused != null) {
                        send(reused, address, request, done);
                    } else if (closed) {
                        done.accept(Outcome.of(Outcome.Kind.UNREACHABLE, "the subscription is stopping"));
                    } else {
                        connect(address, connection -> send(connection, address, request, done), failure -> {
                            // Nothing was sent, so the host's next address gets the same attempt.
                            if (tries < Math.min(MOST_TRIES, addresses.skip(address))) {
                                post(request, done, tries + 1);
                            } else {
                                done.accept(unreachable(failure));
                            }
                        });
                    }
                },
                failure -> done.accept(unreachable(failure)));
    }

    private void send(Connection connection, InetAddress address, FullHttpRequest request, Consumer<Outcome> done) {
        connection.send(request, timeout, outcome -> {
            if (connection.isOpen()) {
                idle.addFirst(new IdleConnection(connection, address, System.nanoTime()));
                sweepLater(IDLE_NANOS);
            }
            done.accept(outcome);
        });
    }

    private @Nullable Connection takeIdle(InetAddress address) {
        for (IdleConnection next = idle.pollFirst(); next != null; next = idle.pollFirst()) {
            if (next.connection().isOpen() && next.address().equals(address)) {
                return next.connection();
            }
            next.connection().close();
        }
        return null;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Closing idle connections cannot fail.
    private void sweepLater(long nanos) {
        if (!sweepIsDue) {
            sweepIsDue = true;
            loop.schedule(this::sweep, nanos, TimeUnit.NANOSECONDS);
        }
    }

    private void sweep() {
        sweepIsDue = false;
        long now = System.nanoTime();
        while (!idle.isEmpty() && now - idle.getLast().since() >= IDLE_NANOS) {
            idle.removeLast().connection().close();
        }
        if (!idle.isEmpty()) {
            sweepLater(idle.getLast().since() + IDLE_NANOS - now);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The listeners hear of every outcome.
    private void connect(InetAddress address, Consumer<Connection> onReady, Consumer<Throwable> onFailure) {
        Connection connection = new Connection();
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channel(TransportType.socketChannelType(loop))
                .disableResolver()
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_MILLIS)
                // An endpoint may answer and close before it has read the whole request, and that answer counts.
                .option(ChannelOption.AUTO_CLOSE, false)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        open.add(channel);
                        channel.closeFuture().addListener(ended -> open.remove(channel));
                        if (tls != null) {
                            SslHandler handler = tls.newHandler(channel.alloc(), url.host(), url.port());
                            handler.setHandshakeTimeoutMillis(CONNECT_MILLIS);
                            channel.pipeline().addLast(handler);
                        }
                        connection.attachTo(channel);
                    }
                })
                .connect(address, url.port());
        Consumer<Future<?>> finish = step -> {
            if (step.isSuccess()) {
                onReady.accept(connection);
            } else {
                // A channel that could not be made reports that on another thread.
                loop.execute(() -> onFailure.accept(step.cause()));
            }
        };
        connecting.addListener(connected -> {
            SslHandler handler =
                    connected.isSuccess() ? connecting.channel().pipeline().get(SslHandler.class) : null;
            if (handler == null) {
                finish.accept(connected);
            } else {
                handler.handshakeFuture().addListener(finish::accept);
            }
        });
    }

    private Outcome unreachable(Throwable failure) {
        return Outcome.of(
                Outcome.Kind.UNREACHABLE, "cannot connect to " + url.authority() + ": " + Outcome.describe(failure));
    }
}
