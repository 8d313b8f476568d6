package dev.sluice.server.peer;

import com.google.protobuf.Empty;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.delivery.Feeds;
import dev.sluice.server.proto.PeerRequest;
import dev.sluice.server.proto.PeersGrpc;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Answers the calls that only servers may make. Never blocks. */
public final class PeerCalls {
    /** How long clients get to settle what they hold before their subscription moves to a newcomer. */
    private static final Duration SETTLING = Duration.ofSeconds(2);

    private final Catalog catalog;
    private final Servers servers;
    private final Feeds feeds;
    private final Executor handOvers;
    private final Executor catchUps;

    /** Neither executor may be one whose threads wait for other servers, which may be waiting for this one. */
    public PeerCalls(Catalog catalog, Servers servers, Feeds feeds, Executor handOvers, Executor catchUps) {
        this.catalog = catalog;
        this.servers = servers;
        this.feeds = feeds;
        this.handOvers = handOvers;
        this.catchUps = catchUps;
    }

    /** Every call, behind the check of its caller. */
    public void forEach(
            BiConsumer<MethodDescriptor<PeerRequest, Empty>, Function<PeerRequest, CompletableFuture<Empty>>> sink) {
        Map.<MethodDescriptor<PeerRequest, Empty>, Function<PeerRequest, CompletableFuture<Void>>>of(
                        PeersGrpc.getPingMethod(),
                                request -> request.getSettingsCount() == 0 ? ping() : run(() -> compare(request)),
                        PeersGrpc.getYieldMethod(), request -> catalog.yieldTo(request.getTicket()),
                        PeersGrpc.getCatchUpMethod(),
                                request -> CompletableFuture.runAsync(
                                        () -> catalog.catchUp(request.getOffset()), catchUps),
                        PeersGrpc.getMakeRoomMethod(), request -> run(() -> makeRoom(request)),
                        PeersGrpc.getHandOverMethod(), request -> run(() -> handOver(request)))
                .forEach((method, call) -> sink.accept(method, request -> {
                    if (!servers.isSecret(request.getSecret())) {
                        throw new ApiException(
                                Status.Code.UNAUTHENTICATED, "Only the service's servers may make this call.");
                    }
                    return call.apply(request).thenApply(done -> Empty.getDefaultInstance());
                }));
    }

    private CompletableFuture<Void> ping() {
        catalog.requireCurrent();
        return CompletableFuture.completedFuture(null);
    }

    private void compare(PeerRequest request) {
        List<String> names = servers.settings().differences(request.getSettingsMap());
        if (!names.isEmpty()) {
            throw ApiException.precondition(String.join(", ", names));
        }
    }

    private void makeRoom(PeerRequest request) {
        Roster roster = servers.roster();
        if (roster.others().stream().noneMatch(link -> link.server().name().equals(request.getNewcomer()))) {
            feeds.drain(name -> roster.losesTo(request.getNewcomer(), name.toString()), SETTLING);
        }
    }

    private void handOver(PeerRequest request) {
        catalog.catchUp(request.getOffset());
        feeds.letGo(ResourceName.subscription("subscription", request.getSubscription()));
    }

    private CompletableFuture<Void> run(Runnable work) {
        return CompletableFuture.runAsync(work, handOvers);
    }
}
