package dev.sluice.server.access;

import com.google.iam.v1.IAMPolicyGrpc;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.proto.OperationsGrpc;
import io.grpc.MethodDescriptor;
import io.grpc.Status.Code;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** Says which permissions each call requires. A call that is not listed here is refused to everybody. */
public final class AccessRules {
    /** The name that {@code /metrics} goes by, as a call. */
    public static final String GET_METRICS = "sluice.v1.Server/GetMetrics";

    private final Map<String, Rule<?>> byMethod = new HashMap<>();
    private final Rights rights;

    /** Thread-safe, and never blocks. */
    @FunctionalInterface
    public interface Rule<Q> {
        /** Returns the request to serve, or throws the refusal. */
        Q admit(Principal who, Q request);
    }

    public AccessRules(Rights rights, Catalog catalog) {
        this.rights = rights;
        UpdateAccessRules updates = new UpdateAccessRules(rights, catalog);
        topics(updates);
        subscriptions(updates, catalog);
        snapshots();
        schemas();
        operations();
        needs(
                IAMPolicyGrpc.getGetIamPolicyMethod(),
                get -> RequiredPermissions.onAnyKind("GET_IAM_POLICY", get.getResource()));
        needs(
                IAMPolicyGrpc.getSetIamPolicyMethod(),
                set -> RequiredPermissions.onAnyKind("SET_IAM_POLICY", set.getResource()));
        needs(IAMPolicyGrpc.getTestIamPermissionsMethod(), test -> List.of());
    }

    @SuppressWarnings("unchecked") // Each rule was listed under its own method.
    public <Q> Rule<Q> of(MethodDescriptor<Q, ?> method) {
        return (Rule<Q>) byMethod.getOrDefault(method.getFullMethodName(), (who, request) -> {
            throw new ApiException(Code.PERMISSION_DENIED, "No role allows " + method.getFullMethodName() + ".");
        });
    }

    private void topics(UpdateAccessRules updates) {
        on(PublisherGrpc.getPublishMethod(), Permission.TOPICS_PUBLISH);
        on(PublisherGrpc.getGetTopicMethod(), Permission.TOPICS_GET);
        on(PublisherGrpc.getListTopicSubscriptionsMethod(), Permission.TOPICS_GET);
        on(PublisherGrpc.getListTopicSnapshotsMethod(), Permission.TOPICS_GET);
        on(PublisherGrpc.getListTopicsMethod(), Permission.TOPICS_LIST);
        on(PublisherGrpc.getDeleteTopicMethod(), Permission.TOPICS_DELETE);
        needs(PublisherGrpc.getCreateTopicMethod(), RequiredPermissions::toCreate);
        add(PublisherGrpc.getUpdateTopicMethod(), updates::ofTopic);
    }

    private void subscriptions(UpdateAccessRules updates, Catalog catalog) {
        on(SubscriberGrpc.getPullMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(SubscriberGrpc.getStreamingPullMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(SubscriberGrpc.getAcknowledgeMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(SubscriberGrpc.getModifyAckDeadlineMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(SubscriberGrpc.getGetSubscriptionMethod(), Permission.SUBSCRIPTIONS_GET);
        on(SubscriberGrpc.getListSubscriptionsMethod(), Permission.SUBSCRIPTIONS_LIST);
        on(SubscriberGrpc.getDeleteSubscriptionMethod(), Permission.SUBSCRIPTIONS_DELETE);
        needs(SubscriberGrpc.getCreateSubscriptionMethod(), RequiredPermissions::toCreate);
        needs(SubscriberGrpc.getSeekMethod(), RequiredPermissions::toSeek);
        needs(PublisherGrpc.getDetachSubscriptionMethod(), detach -> RequiredPermissions.toDetach(detach, catalog));
        add(SubscriberGrpc.getUpdateSubscriptionMethod(), updates::ofSubscription);
        needs(
                SubscriberGrpc.getModifyPushConfigMethod(),
                modify -> RequiredPermissions.with(
                        new RequiredPermission(Permission.SUBSCRIPTIONS_UPDATE, modify.getSubscription()),
                        RequiredPermissions.toAttach(Subscription.newBuilder()
                                .setPushConfig(modify.getPushConfig())
                                .build())));
    }

    private void snapshots() {
        on(SubscriberGrpc.getGetSnapshotMethod(), Permission.SNAPSHOTS_GET);
        on(SubscriberGrpc.getListSnapshotsMethod(), Permission.SNAPSHOTS_LIST);
        on(SubscriberGrpc.getDeleteSnapshotMethod(), Permission.SNAPSHOTS_DELETE);
        needs(SubscriberGrpc.getCreateSnapshotMethod(), RequiredPermissions::toCreate);
        needs(
                SubscriberGrpc.getUpdateSnapshotMethod(),
                update -> List.of(new RequiredPermission(
                        Permission.SNAPSHOTS_UPDATE, update.getSnapshot().getName())));
    }

    private void schemas() {
        on(SchemaServiceGrpc.getListSchemasMethod(), Permission.SCHEMAS_LIST);
        on(SchemaServiceGrpc.getListSchemaRevisionsMethod(), Permission.SCHEMAS_LIST_REVISIONS);
        on(SchemaServiceGrpc.getCommitSchemaMethod(), Permission.SCHEMAS_COMMIT);
        on(SchemaServiceGrpc.getRollbackSchemaMethod(), Permission.SCHEMAS_ROLLBACK);
        on(SchemaServiceGrpc.getDeleteSchemaMethod(), Permission.SCHEMAS_DELETE);
        on(SchemaServiceGrpc.getValidateSchemaMethod(), Permission.SCHEMAS_VALIDATE);
        needs(SchemaServiceGrpc.getValidateMessageMethod(), RequiredPermissions::toValidate);
        needs(
                SchemaServiceGrpc.getCreateSchemaMethod(),
                create -> List.of(new RequiredPermission(
                        Permission.SCHEMAS_CREATE, create.getParent() + "/schemas/" + create.getSchemaId())));
        needs(
                SchemaServiceGrpc.getGetSchemaMethod(),
                get -> List.of(RequiredPermissions.onSchema(Permission.SCHEMAS_GET, get.getName())));
        needs(
                SchemaServiceGrpc.getDeleteSchemaRevisionMethod(),
                delete -> List.of(RequiredPermissions.onSchema(Permission.SCHEMAS_DELETE, delete.getName())));
    }

    /** Those that show messages, or change which are unacked, need what Pull and Seek do. */
    private void operations() {
        on(OperationsGrpc.getGetStatusMethod(), Permission.SUBSCRIPTIONS_GET);
        on(OperationsGrpc.getDiagnoseMethod(), Permission.SUBSCRIPTIONS_GET);
        on(OperationsGrpc.getPeekMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(OperationsGrpc.getListDeadLettersMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(OperationsGrpc.getRedriveMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(OperationsGrpc.getDeadLetterMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(OperationsGrpc.getPauseMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        on(OperationsGrpc.getResumeMethod(), Permission.SUBSCRIPTIONS_CONSUME);
        needs(OperationsGrpc.getPreviewSeekMethod(), RequiredPermissions::toMove);
        needs(OperationsGrpc.getMoveMethod(), RequiredPermissions::toMove);
        // These two show each caller only what that caller may see.
        needs(OperationsGrpc.getGetOverviewMethod(), overview -> List.of());
        needs(OperationsGrpc.getGetCallerMethod(), caller -> List.of());
        byMethod.put(GET_METRICS, (who, request) -> {
            rights.require(who, List.of(new RequiredPermission(Permission.METRICS_GET, Grant.EVERYTHING)));
            return request;
        });
    }

    /** For a call about one resource, which field 1 of its request names. */
    private <Q extends Message> void on(MethodDescriptor<Q, ?> method, Permission permission) {
        Q prototype = ((MethodDescriptor.PrototypeMarshaller<Q>) method.getRequestMarshaller()).getMessagePrototype();
        FieldDescriptor name =
                Objects.requireNonNull(prototype).getDescriptorForType().findFieldByNumber(1);
        needs(method, request -> List.of(new RequiredPermission(permission, (String) request.getField(name))));
    }

    private <Q> void needs(MethodDescriptor<Q, ?> method, Function<Q, List<RequiredPermission>> needs) {
        add(method, (who, request) -> {
            rights.require(who, needs.apply(request));
            return request;
        });
    }

    private <Q> void add(MethodDescriptor<Q, ?> method, Rule<Q> rule) {
        byMethod.put(method.getFullMethodName(), rule);
    }
}
