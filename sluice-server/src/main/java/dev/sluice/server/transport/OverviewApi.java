package dev.sluice.server.transport;

import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.access.Principal;
import dev.sluice.server.access.Rights;
import dev.sluice.server.api.Futures;
import dev.sluice.server.cluster.PeerConnection;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.monitor.Overviews;
import dev.sluice.server.proto.CallerInfo;
import dev.sluice.server.proto.CallerRequest;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.Overview;
import dev.sluice.server.proto.OverviewRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;

/**
 * Serves the two calls whose answers depend on who asks: the overview, and what the caller may do. Any server answers
 * them.
 */
final class OverviewApi {
    /** The overview must come within the few seconds after which the console reports a server that hangs. */
    private static final Duration PEER_TIMEOUT = Duration.ofMillis(2_500);

    private final Overviews overviews;
    private final Readiness readiness;
    private final Executor pool;

    OverviewApi(Overviews overviews, Readiness readiness, Executor pool) {
        this.overviews = overviews;
        this.readiness = readiness;
        this.pool = pool;
    }

    List<Rpc<?, ?>> rpcs(Rights rights) {
        return List.of(
                new Rpc<>(OperationsGrpc.getGetOverviewMethod(), (request, caller) -> overview(request, rights)),
                new Rpc<>(
                        OperationsGrpc.getGetCallerMethod(),
                        (request, caller) -> CompletableFuture.completedFuture(caller(request, rights))));
    }

    private CallerInfo caller(CallerRequest request, Rights rights) {
        Optional<Principal> who = Authenticator.principalOf(ServiceRequestContext.current());
        return overviews
                .callerInfo()
                .setPrincipal(who.map(Principal::name).orElse(""))
                .addAllPermissions(rights.held(who, request.getResource()))
                .build();
    }

    private CompletableFuture<Overview> overview(OverviewRequest request, Rights rights) {
        readiness.require();
        ServiceRequestContext context = ServiceRequestContext.current();
        Optional<Principal> who = Authenticator.principalOf(context);
        Predicate<String> visible = name -> rights.mayGetSubscription(who, name);
        CompletableFuture<Overview> own = Futures.supply(() -> overviews.own(request, visible), pool);
        if (Forwarding.isForwarded(context)) {
            return own;
        }
        Servers servers = readiness.servers();
        List<CompletableFuture<Overview>> pages = new ArrayList<>(List.of(own));
        for (PeerConnection other : servers.others()) {
            Predicate<String> owned = name -> servers.ownerElsewhere(name).equals(Optional.of(other));
            pages.add(other.forward(
                            OperationsGrpc.getGetOverviewMethod(),
                            request,
                            Forwarding.headers(context),
                            Optional.of(PEER_TIMEOUT))
                    .exceptionallyAsync(failure -> overviews.unanswered(request, visible, owned), pool));
        }
        return CompletableFuture.allOf(pages.toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> overviews.merge(
                        request, pages.stream().map(CompletableFuture::join).toList()));
    }
}
