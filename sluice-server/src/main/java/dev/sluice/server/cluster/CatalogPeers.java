package dev.sluice.server.cluster;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.OtherServers;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.CatchUpRequest;
import dev.sluice.server.proto.PeersGrpc;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.proto.WriteResponse;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** What the catalogue asks of the other servers. Thread-safe. */
final class CatalogPeers implements OtherServers {
    /** A job may wait for the writer's lock, and then for Kafka more than once. */
    private static final Duration WRITE_TIMEOUT = KafkaSettings.PATIENCE.multipliedBy(3);

    private final Supplier<Optional<Membership>> membership;

    /** @param membership is empty until the server begins to join */
    CatalogPeers(Supplier<Optional<Membership>> membership) {
        this.membership = membership;
    }

    @Override
    public OptionalLong writerTerm() {
        Optional<ShardTerm> term = membership
                .get()
                .flatMap(member -> member.term(Servers.WRITERS_SHARD).filter(member::isConfirmed));
        return term.isPresent() ? OptionalLong.of(term.get().number()) : OptionalLong.empty();
    }

    @Override
    public boolean isAlone() {
        return view().others().isEmpty();
    }

    @Override
    public WriteResponse forward(WriteRequest request) {
        Optional<PeerConnection> writer = view().holderElsewhere(Servers.WRITERS_SHARD);
        if (writer.isEmpty()) {
            return refusal("Kafka has not yet said which server writes the catalogue.");
        }
        try {
            return Failures.await(writer.get().ask(PeersGrpc.getWriteMethod(), request, WRITE_TIMEOUT));
        } catch (StatusRuntimeException e) {
            String silent =
                    "The server that writes the catalogue, at " + writer.get().address() + ", does not answer.";
            if (PeerConnection.neverArrived(e)) {
                return refusal(silent);
            }
            Status status = e.getStatus();
            throw PeerConnection.isAnswer(status) && status.getCode() != Status.Code.DEADLINE_EXCEEDED
                    ? PeerConnection.explain(status, Objects.requireNonNullElseGet(e.getTrailers(), Metadata::new))
                    : ApiException.unavailable(silent + " Try again.");
        }
    }

    /** One that fails the call may be alive behind a broken network, so it is given the time to notice that it is behind. */
    @Override
    public void announce(long offset) {
        var request = CatchUpRequest.newBuilder().setOffset(offset).build();
        CompletableFuture<?>[] answers = view().staying()
                .map(peer -> peer.link()
                        .ask(PeersGrpc.getCatchUpMethod(), request, KafkaSettings.PATIENCE)
                        .exceptionallyCompose(failure -> new CompletableFuture<>()))
                .toArray(CompletableFuture<?>[]::new);
        Failures.await(CompletableFuture.allOf(answers)
                .completeOnTimeout(null, Catalog.FRESH.toMillis(), TimeUnit.MILLISECONDS));
    }

    private GroupView view() {
        return membership.get().map(Membership::view).orElse(GroupView.EMPTY);
    }

    private static WriteResponse refusal(String reason) {
        return WriteResponse.newBuilder().setRefusal(reason).build();
    }
}
