package dev.sluice.server.transport;

import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.TraceContext;
import dev.sluice.server.cluster.PeerCalls;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.proto.PeersGrpc;
import dev.sluice.server.pull.Acks;
import dev.sluice.server.pull.PullStream;
import dev.sluice.server.pull.StreamTarget;
import dev.sluice.server.pull.WaitingPull;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.Publishing;
import io.grpc.MethodDescriptor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Says which code serves each call. It adds the calls on messages to those of {@link AdminApi} and {@link
 * OperationsApi}, and routes a call about a subscription to the server that owns it.
 */
public final class PubsubApi {
    private final List<Rpc<?, ?>> rpcs = new ArrayList<>();
    final OperationsApi operations;
    final Readiness readiness;
    private final SubscriberRegistry registry;
    private final Acks acks;
    private final Servers servers;
    private final Forwarding forwarding;

    public PubsubApi(
            Publishing publishing,
            SubscriberRegistry registry,
            Acks acks,
            AdminApi admin,
            OperationsApi operations,
            Servers servers,
            PeerCalls peers,
            Readiness readiness) {
        this.registry = registry;
        this.acks = acks;
        this.operations = operations;
        this.servers = servers;
        this.readiness = readiness;
        this.forwarding = new Forwarding(servers);

        needingKafka(
                PublisherGrpc.getPublishMethod(),
                (request, caller) -> publishing.publish(TraceContext.stamp(
                        request, ServiceRequestContext.current().request().headers()::get)));
        needingKafka(SubscriberGrpc.getPullMethod(), (request, caller) -> WaitingPull.start(registry, request, caller));
        settling(SubscriberGrpc.getAcknowledgeMethod(), acks::acknowledge);
        settling(SubscriberGrpc.getModifyAckDeadlineMethod(), acks::modifyAckDeadline);

        rpcs.addAll(admin.rpcs);
        rpcs.addAll(operations.rpcs);
        rpcs.replaceAll(rpc -> forwarding.route(rpc));
        rpcs.add(new Rpc<>(PeersGrpc.getCompareSettingsMethod(), (request, caller) -> peers.compareSettings(request)));
        rpcs.add(new Rpc<>(PeersGrpc.getCatchUpMethod(), (request, caller) -> peers.catchUp(request)));
        rpcs.add(new Rpc<>(PeersGrpc.getWriteMethod(), (request, caller) -> peers.write(request)));
    }

    /** Ends the streams that pass through to other servers. */
    public void stopForwarding() {
        forwarding.stop();
    }

    List<Rpc<?, ?>> rpcs() {
        return List.copyOf(rpcs);
    }

    StreamTarget streamingPull(StreamingPullRequest first, ServiceRequestContext context, PullStream.Outlet outlet) {
        readiness.require();
        return forwarding
                .relay(first, context, outlet)
                .orElseGet(() -> PullStream.start(registry, acks, first, Rpc.callerOf(context), outlet));
    }

    /** An ack is worth taking during an outage, and is stored when Kafka is back, unless another server may have taken over. */
    private <Q extends Message> void settling(
            MethodDescriptor<Q, Empty> method, Function<Q, CompletableFuture<Empty>> call) {
        rpcs.add(new Rpc<>(method, (request, caller) -> {
            if (!servers.isAlone()) {
                servers.requireServing();
            }
            return call.apply(request);
        }));
    }

    private <Q extends Message, R extends Message> void needingKafka(
            MethodDescriptor<Q, R> method, Rpc.Handler<Q, R> handler) {
        rpcs.add(new Rpc<>(method, (request, caller) -> {
            readiness.require();
            return handler.handle(request, caller);
        }));
    }
}
