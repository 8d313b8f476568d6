package dev.sluice.server;

import com.google.common.net.HostAndPort;
import dev.sluice.server.access.Policies;
import dev.sluice.server.access.PolicyAdmin;
import dev.sluice.server.access.Rights;
import dev.sluice.server.access.Rules;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.sink.push.IssuerPages;
import dev.sluice.server.sink.push.TokenIssuer;
import dev.sluice.server.transport.BrowserGuard;
import dev.sluice.server.transport.Door;
import dev.sluice.server.transport.Gate;
import dev.sluice.server.transport.HttpFront;
import dev.sluice.server.transport.IamApi;
import dev.sluice.server.transport.PubsubApi;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;

/** Puts together what stands between the port and the API. */
final class Front {
    private static final Duration RECHECK = Duration.ofMillis(500);

    private Front() {}

    static HttpFront of(
            Options options, Parts parts, Servers servers, PubsubApi api, TokenIssuer issuer, Workers workers) {
        boolean enforced = options.access().enforced();
        Policies policies = new Policies(parts.catalog(), parts.admin());
        Rights rights = new Rights(options.access(), policies, parts.catalog());
        Gate gate = new Gate(
                api,
                new IamApi(new PolicyAdmin(parts.catalog(), parts.topics(), policies, rights), workers.calls()),
                rights,
                enforced ? Optional.of(new Rules(rights, parts.catalog())) : Optional.empty());
        HttpFront front = new HttpFront(
                options.address(),
                options.tls(),
                new Door(options.access(), browserGuard(options), options.declared(), servers::isToken),
                gate,
                new IssuerPages(issuer, workers.calls().reads()),
                options.memory());
        workers.every(RECHECK, front::endStalledCalls);
        if (enforced) {
            front.beforeListening(policies::lookForReplacedTopics);
            workers.every(RECHECK, gate::recheck);
            workers.every(RECHECK, policies::lookForReplacedTopics);
        }
        return front;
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
