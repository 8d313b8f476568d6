package dev.sluice.server.transport;

import com.google.protobuf.Message;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SubscriberGrpc;
import dev.sluice.server.admin.SchemaAdmin;
import dev.sluice.server.admin.Seeks;
import dev.sluice.server.admin.SnapshotAdmin;
import dev.sluice.server.admin.SubscriptionAdmin;
import dev.sluice.server.admin.TopicAdmin;
import dev.sluice.server.api.CallPools;
import dev.sluice.server.api.Futures;
import io.grpc.MethodDescriptor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Function;

/**
 * Says which code serves each of Pub/Sub's calls on topics, subscriptions, snapshots and schemas. These calls block, so
 * each runs in a pool.
 */
public final class AdminApi {
    final List<Rpc<?, ?>> rpcs = new ArrayList<>();

    private final Readiness readiness;

    public AdminApi(
            TopicAdmin topics,
            SubscriptionAdmin subscriptions,
            Seeks seeks,
            SnapshotAdmin snapshots,
            SchemaAdmin schemas,
            Readiness readiness,
            CallPools pools) {
        this.readiness = readiness;

        add(pools.changes(), PublisherGrpc.getCreateTopicMethod(), topics::create);
        add(pools.reads(), PublisherGrpc.getGetTopicMethod(), topics::get);
        add(pools.changes(), PublisherGrpc.getUpdateTopicMethod(), topics::update);
        add(pools.changes(), PublisherGrpc.getDeleteTopicMethod(), topics::delete);
        add(pools.reads(), PublisherGrpc.getListTopicsMethod(), topics::list);
        add(pools.reads(), PublisherGrpc.getListTopicSubscriptionsMethod(), topics::listSubscriptions);
        add(pools.reads(), PublisherGrpc.getListTopicSnapshotsMethod(), topics::listSnapshots);

        add(pools.changes(), SubscriberGrpc.getCreateSubscriptionMethod(), subscriptions::create);
        add(pools.reads(), SubscriberGrpc.getGetSubscriptionMethod(), subscriptions::get);
        add(pools.changes(), SubscriberGrpc.getUpdateSubscriptionMethod(), subscriptions::update);
        add(pools.changes(), SubscriberGrpc.getDeleteSubscriptionMethod(), subscriptions::delete);
        add(pools.reads(), SubscriberGrpc.getListSubscriptionsMethod(), subscriptions::list);
        add(pools.changes(), SubscriberGrpc.getModifyPushConfigMethod(), subscriptions::modifyPushConfig);
        add(pools.changes(), PublisherGrpc.getDetachSubscriptionMethod(), subscriptions::detach);
        add(pools.changes(), SubscriberGrpc.getSeekMethod(), seeks::seek);

        add(pools.changes(), SubscriberGrpc.getCreateSnapshotMethod(), snapshots::create);
        add(pools.reads(), SubscriberGrpc.getGetSnapshotMethod(), snapshots::get);
        add(pools.changes(), SubscriberGrpc.getUpdateSnapshotMethod(), snapshots::update);
        add(pools.changes(), SubscriberGrpc.getDeleteSnapshotMethod(), snapshots::delete);
        add(pools.reads(), SubscriberGrpc.getListSnapshotsMethod(), snapshots::list);

        add(pools.changes(), SchemaServiceGrpc.getCreateSchemaMethod(), schemas::create);
        add(pools.reads(), SchemaServiceGrpc.getGetSchemaMethod(), schemas::get);
        add(pools.reads(), SchemaServiceGrpc.getListSchemasMethod(), schemas::list);
        add(pools.reads(), SchemaServiceGrpc.getListSchemaRevisionsMethod(), schemas::listRevisions);
        add(pools.changes(), SchemaServiceGrpc.getCommitSchemaMethod(), schemas::commit);
        add(pools.changes(), SchemaServiceGrpc.getRollbackSchemaMethod(), schemas::rollback);
        add(pools.changes(), SchemaServiceGrpc.getDeleteSchemaRevisionMethod(), schemas::deleteRevision);
        add(pools.changes(), SchemaServiceGrpc.getDeleteSchemaMethod(), schemas::delete);
        add(pools.inspections(), SchemaServiceGrpc.getValidateSchemaMethod(), schemas::validate);
        add(pools.inspections(), SchemaServiceGrpc.getValidateMessageMethod(), schemas::validateMessage);
    }

    private <Q extends Message, R extends Message> void add(
            Executor pool, MethodDescriptor<Q, R> method, Function<Q, R> call) {
        rpcs.add(new Rpc<>(method, (request, caller) -> {
            readiness.require();
            // A call whose caller has left while it was queued is cancelled, and so never runs.
            return Futures.supply(() -> call.apply(request), pool);
        }));
    }
}
