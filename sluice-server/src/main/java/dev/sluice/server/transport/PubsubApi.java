package dev.sluice.server.transport;

import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.admin.SchemaAdmin;
import dev.sluice.server.admin.Seeks;
import dev.sluice.server.admin.SnapshotAdmin;
import dev.sluice.server.admin.SubscriptionAdmin;
import dev.sluice.server.admin.TopicAdmin;
import dev.sluice.server.api.CallPools;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.TraceContext;
import dev.sluice.server.cluster.PeerCalls;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.monitor.Monitor;
import dev.sluice.server.proto.PeersGrpc;
import dev.sluice.server.pull.Acks;
import dev.sluice.server.pull.PullStream;
import dev.sluice.server.pull.StreamTarget;
import dev.sluice.server.pull.WaitingPull;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.Publishing;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Which code serves which call. */
public final class PubsubApi {
    private final List<Rpc<?, ?>> rpcs = new ArrayList<>();
    final OperationsApi operations;
    final Readiness readiness;
    final CatalogReads catalogReads;
    private final SubscriberRegistry registry;
    private final Acks acks;
    private final Servers servers;
    private final Forwarding forwarding;

    public PubsubApi(
            Parts parts,
            Publishing publishing,
            KafkaHealth kafka,
            Servers servers,
            PeerCalls peers,
            Monitor monitor,
            CallPools pools) {
        this.servers = servers;
        this.catalogReads = new CatalogReads(parts.catalog());
        this.forwarding = new Forwarding(servers);
        this.registry = parts.registry();
        this.acks = new Acks(parts.catalog(), registry, kafka);
        this.readiness = new Readiness(kafka, servers, registry);

        needingKafka(
                PublisherGrpc.getPublishMethod(),
                (request, caller) -> publishing.publish(TraceContext.stamp(
                        request, ServiceRequestContext.current().request().headers()::get)));
        needingKafka(SubscriberGrpc.getPullMethod(), (request, caller) -> WaitingPull.start(registry, request, caller));
        settling(SubscriberGrpc.getAcknowledgeMethod(), acks::acknowledge);
        settling(SubscriberGrpc.getModifyAckDeadlineMethod(), acks::modifyAckDeadline);

        TopicAdmin topics = new TopicAdmin(parts);
        admin(pools.changes(), PublisherGrpc.getCreateTopicMethod(), topics::create);
        admin(pools.reads(), PublisherGrpc.getGetTopicMethod(), topics::get);
        admin(pools.changes(), PublisherGrpc.getUpdateTopicMethod(), topics::update);
        admin(pools.changes(), PublisherGrpc.getDeleteTopicMethod(), topics::delete);
        admin(pools.reads(), PublisherGrpc.getListTopicsMethod(), topics::list);
        admin(pools.reads(), PublisherGrpc.getListTopicSubscriptionsMethod(), topics::listSubscriptions);
        admin(pools.reads(), PublisherGrpc.getListTopicSnapshotsMethod(), topics::listSnapshots);

        SubscriptionAdmin subscriptions = new SubscriptionAdmin(parts);
        admin(pools.changes(), SubscriberGrpc.getCreateSubscriptionMethod(), subscriptions::create);
        admin(pools.reads(), SubscriberGrpc.getGetSubscriptionMethod(), subscriptions::get);
        admin(pools.changes(), SubscriberGrpc.getUpdateSubscriptionMethod(), subscriptions::update);
        admin(pools.changes(), SubscriberGrpc.getDeleteSubscriptionMethod(), subscriptions::delete);
        admin(pools.reads(), SubscriberGrpc.getListSubscriptionsMethod(), subscriptions::list);
        admin(pools.changes(), SubscriberGrpc.getModifyPushConfigMethod(), subscriptions::modifyPushConfig);
        admin(pools.changes(), PublisherGrpc.getDetachSubscriptionMethod(), subscriptions::detach);
        admin(pools.changes(), SubscriberGrpc.getSeekMethod(), new Seeks(parts)::seek);

        SnapshotAdmin snapshots = new SnapshotAdmin(parts);
        admin(pools.changes(), SubscriberGrpc.getCreateSnapshotMethod(), snapshots::create);
        admin(pools.reads(), SubscriberGrpc.getGetSnapshotMethod(), snapshots::get);
        admin(pools.changes(), SubscriberGrpc.getUpdateSnapshotMethod(), snapshots::update);
        admin(pools.changes(), SubscriberGrpc.getDeleteSnapshotMethod(), snapshots::delete);
        admin(pools.reads(), SubscriberGrpc.getListSnapshotsMethod(), snapshots::list);

        SchemaAdmin schemas = new SchemaAdmin(parts);
        admin(pools.changes(), SchemaServiceGrpc.getCreateSchemaMethod(), schemas::create);
        admin(pools.reads(), SchemaServiceGrpc.getGetSchemaMethod(), schemas::get);
        admin(pools.reads(), SchemaServiceGrpc.getListSchemasMethod(), schemas::list);
        admin(pools.reads(), SchemaServiceGrpc.getListSchemaRevisionsMethod(), schemas::listRevisions);
        admin(pools.changes(), SchemaServiceGrpc.getCommitSchemaMethod(), schemas::commit);
        admin(pools.changes(), SchemaServiceGrpc.getRollbackSchemaMethod(), schemas::rollback);
        admin(pools.changes(), SchemaServiceGrpc.getDeleteSchemaRevisionMethod(), schemas::deleteRevision);
        admin(pools.changes(), SchemaServiceGrpc.getDeleteSchemaMethod(), schemas::delete);
        admin(pools.inspections(), SchemaServiceGrpc.getValidateSchemaMethod(), schemas::validate);
        admin(pools.inspections(), SchemaServiceGrpc.getValidateMessageMethod(), schemas::validateMessage);

        operations = new OperationsApi(monitor, readiness, pools);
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

    ServerCall.Listener<StreamingPullRequest> streamingPull(
            ServerCall<StreamingPullRequest, StreamingPullResponse> call) {
        return new StreamCall(this, call);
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

    private <Q extends Message, R extends Message> void admin(
            Executor pool, MethodDescriptor<Q, R> method, Function<Q, R> call) {
        // One whose caller has left while it was queued is cancelled, and so never runs.
        needingKafka(method, (request, caller) -> Futures.supply(() -> call.apply(request), pool));
    }

    private <Q extends Message, R extends Message> void needingKafka(
            MethodDescriptor<Q, R> method, Rpc.Handler<Q, R> handler) {
        rpcs.add(new Rpc<>(method, (request, caller) -> {
            readiness.require();
            return handler.handle(request, caller);
        }));
    }
}
