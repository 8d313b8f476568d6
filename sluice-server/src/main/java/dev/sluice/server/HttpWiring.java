package dev.sluice.server;

import com.google.common.net.HostAndPort;
import dev.sluice.server.access.AccessRules;
import dev.sluice.server.access.Policies;
import dev.sluice.server.access.PolicyAdmin;
import dev.sluice.server.access.Rights;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.sink.push.IssuerPages;
import dev.sluice.server.sink.push.TokenIssuer;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.server.transport.Authenticator;
import dev.sluice.server.transport.Authorizer;
import dev.sluice.server.transport.BrowserGuard;
import dev.sluice.server.transport.CatalogReads;
import dev.sluice.server.transport.HttpListener;
import dev.sluice.server.transport.IamApi;
import dev.sluice.server.transport.PubsubApi;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;

/** Builds the HTTP listener, and puts authentication and authorization between it and the API. */
final class HttpWiring {
    private static final Duration RECHECK = Duration.ofMillis(500);

    private HttpWiring() {}

    static HttpListener of(
            Options options,
            Catalog catalog,
            KafkaAdmin admin,
            TopicDirectory topics,
            Servers servers,
            PubsubApi api,
            TokenIssuer issuer,
            ThreadPools pools) {
        boolean enforced = options.access().enforced();
        Policies policies = new Policies(catalog, admin);
        Rights rights = new Rights(options.access(), policies, catalog);
        Authorizer authorizer = new Authorizer(
                api,
                new IamApi(new PolicyAdmin(catalog, topics, policies, rights), pools.calls()),
                new CatalogReads(catalog),
                rights,
                enforced ? Optional.of(new AccessRules(rights, catalog)) : Optional.empty());
        HttpListener listener = new HttpListener(
                options.address(),
                options.tls(),
                new Authenticator(options.access(), browserGuard(options), options.declared(), servers::isToken),
                authorizer,
                new IssuerPages(issuer, pools.calls().reads()),
                options.memory());
        pools.every(RECHECK, listener::endStalledCalls);
        if (enforced) {
            listener.beforeListening(policies::lookForReplacedTopics);
            pools.every(RECHECK, authorizer::recheck);
            pools.every(RECHECK, policies::lookForReplacedTopics);
        }
        return listener;
    }

    private static BrowserGuard browserGuard(Options options) {
        return new BrowserGuard(
                options.tls().isPresent(),
                options.access().enforced(),
                !options.address().getAddress().isLoopbackAddress(),
                Stream.concat(
                                Stream.of(options.address().getHostString()),
                                options.advertised().map(HostAndPort::getHost).stream())
                        .toList());
    }
}
