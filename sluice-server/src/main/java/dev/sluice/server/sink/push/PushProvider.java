package dev.sluice.server.sink.push;

import com.google.common.base.Suppliers;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import com.linecorp.armeria.common.util.EventLoopGroups;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.sink.Sink;
import dev.sluice.server.sink.SinkProvider;
import dev.sluice.server.sink.SinkRules;
import dev.sluice.spi.Backoff;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Delivers the subscriptions that have a push endpoint. It has no thread until the first one starts. */
public final class PushProvider implements SinkProvider, AutoCloseable {
    /** The rules that hold on every server. */
    public static final SinkRules RULES = new SinkRules(
            settings -> !settings.getPushConfig().getPushEndpoint().isEmpty(),
            (settings, before) ->
                    settings.setPushConfig(PushRules.complete(settings.getPushConfig(), before.getPushConfig())));

    private static final Duration OUTAGE_LIMIT = Duration.ofHours(1);

    private final TokenIssuer issuer;
    private final int concurrency;
    private final HostLookups lookups = new HostLookups();
    private final Supplier<SslContext> tls = Suppliers.memoize(PushProvider::newTlsContext);

    private @Nullable EventLoopGroup loops;

    public PushProvider(TokenIssuer issuer, int concurrency) {
        this.issuer = issuer;
        this.concurrency = concurrency;
    }

    @Override
    public boolean serves(Subscription settings) {
        return RULES.serves().test(settings);
    }

    @Override
    public void complete(Subscription.Builder settings, Subscription before) {
        RULES.complete().accept(settings, before);
    }

    @Override
    public Sink start(SubscriptionEntry subscription, dev.sluice.Subscription<byte[], byte[]> described) {
        Subscription settings = subscription.settings();
        PushUrl url = PushUrl.parse(settings.getPushConfig().getPushEndpoint());
        Duration timeout = Duration.ofSeconds(settings.getAckDeadlineSeconds());
        Backoff backoff = SinkProvider.backoff(settings);
        PushFormat format = new PushFormat(settings, url);
        Optional<Supplier<String>> token = token(settings.getPushConfig());
        EventLoop loop = nextLoop();
        SslContext context = url.secure() ? tls.get() : null;
        Addresses addresses = new Addresses(url.host(), lookups::lookUp, System::nanoTime);

        var subscriber = described
                .retry(backoff.first(), backoff.longest())
                .outageLimit(OUTAGE_LIMIT)
                .startPolling();
        try {
            Connections connections = new Connections(url, addresses, timeout, loop, context);
            Pusher pusher = new Pusher(
                    subscriber, new Pusher.Route(format, token, connections, timeout, backoff, concurrency), loop);
            pusher.start();
            return pusher;
        } catch (RuntimeException e) {
            subscriber.close();
            throw e;
        }
    }

    @Override
    public synchronized void close() {
        lookups.close();
        if (loops != null) {
            loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(2, TimeUnit.SECONDS);
        }
    }

    /** It trusts what the JVM does, and checks the host's name. */
    private static SslContext newTlsContext() {
        try {
            return SslContextBuilder.forClient()
                    .endpointIdentificationAlgorithm("HTTPS")
                    .build();
        } catch (SSLException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Optional<Supplier<String>> token(PushConfig config) {
        if (!config.hasOidcToken()) {
            return Optional.empty();
        }
        String audience = config.getOidcToken().getAudience();
        return Optional.of(issuer.bearer(
                config.getOidcToken().getServiceAccountEmail(),
                audience.isEmpty() ? config.getPushEndpoint() : audience));
    }

    private synchronized EventLoop nextLoop() {
        if (loops == null) {
            loops = EventLoopGroups.newEventLoopGroup(Runtime.getRuntime().availableProcessors(), "sluice-push", true);
        }
        return loops.next();
    }
}
