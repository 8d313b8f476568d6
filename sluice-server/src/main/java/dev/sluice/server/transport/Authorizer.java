package dev.sluice.server.transport;

import com.google.protobuf.Message;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.access.AccessRules;
import dev.sluice.server.access.Principal;
import dev.sluice.server.access.Rights;
import dev.sluice.server.api.Futures;
import io.grpc.ServerCall;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Checks the caller's permissions before each call of the API, the IAM calls included. On a server that has no tokens,
 * every call passes.
 */
public final class Authorizer {
    /** The service by which servers talk to each other. {@link Authenticator} checks their own token, and it has no REST routes. */
    static final String PEERS = "sluice.v1.Peers";

    private final PubsubApi api;
    private final IamApi iam;
    private final CatalogReads catalogReads;
    private final Rights rights;
    private final Optional<AccessRules> rules;
    private final OpenCalls openCalls = new OpenCalls();

    public Authorizer(
            PubsubApi api, IamApi iam, CatalogReads catalogReads, Rights rights, Optional<AccessRules> rules) {
        this.rights = rights;
        this.api = api;
        this.iam = iam;
        this.catalogReads = catalogReads;
        this.rules = rules;
    }

    /** Ends the streams and waiting pulls whose right has been taken away. */
    public void recheck() {
        openCalls.recheck();
    }

    List<Rpc<?, ?>> rpcs() {
        return Stream.of(api.rpcs(), iam.rpcs(api.readiness), api.operations.overview.rpcs(rights))
                .flatMap(List::stream)
                .<Rpc<?, ?>>map(rpc -> isForPeers(rpc) ? rpc : catalogReads.before(guard(rpc)))
                .toList();
    }

    static boolean isForPeers(Rpc<?, ?> rpc) {
        return PEERS.equals(rpc.method().getServiceName());
    }

    Readiness readiness() {
        return api.readiness;
    }

    OperationsApi operations() {
        return api.operations;
    }

    ServerCall.Listener<StreamingPullRequest> streamingPull(
            ServerCall<StreamingPullRequest, StreamingPullResponse> call) {
        if (rules.isEmpty()) {
            return new StreamCall(api, catalogReads, call);
        }
        AccessRules.Rule<StreamingPullRequest> rule = rules.get().of(SubscriberGrpc.getStreamingPullMethod());
        Principal who = principal();
        return new GuardedStream(
                call,
                guarded -> new StreamCall(api, catalogReads, guarded),
                openCalls,
                first -> rule.admit(who, first));
    }

    <Q extends Message, R extends Message> Rpc<Q, R> guard(Rpc<Q, R> rpc) {
        if (rules.isEmpty()) {
            return rpc;
        }
        AccessRules.Rule<Q> rule = rules.get().of(rpc.method());
        boolean waits = rpc.method().equals(SubscriberGrpc.getPullMethod());
        return new Rpc<>(rpc.method(), (request, caller) -> {
            Principal who = principal();
            CompletableFuture<R> response = rpc.handler().handle(rule.admit(who, request), caller);
            return waits ? whileAllowed(response, () -> rule.admit(who, request)) : response;
        });
    }

    private <R> CompletableFuture<R> whileAllowed(CompletableFuture<R> response, Runnable check) {
        CompletableFuture<R> allowed = response.thenApply(value -> {
            check.run();
            return value;
        });
        Runnable unwatch = openCalls.add(check, allowed::completeExceptionally);
        Runnable finish = () -> {
            unwatch.run();
            response.cancel(false);
        };
        Futures.whenDone(allowed, Runnable::run, value -> finish.run(), failure -> finish.run());
        return allowed;
    }

    private static Principal principal() {
        return Authenticator.principalOf(ServiceRequestContext.current()).orElseThrow(Authenticator::noToken);
    }
}
