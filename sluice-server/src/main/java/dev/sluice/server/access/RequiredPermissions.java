package dev.sluice.server.access;

import static dev.sluice.server.access.Permission.ACT_AS;
import static dev.sluice.server.access.Permission.SCHEMAS_ATTACH;
import static dev.sluice.server.access.Permission.SCHEMAS_VALIDATE;
import static dev.sluice.server.access.Permission.SNAPSHOTS_CREATE;
import static dev.sluice.server.access.Permission.SNAPSHOTS_SEEK;
import static dev.sluice.server.access.Permission.SUBSCRIPTIONS_CONSUME;
import static dev.sluice.server.access.Permission.SUBSCRIPTIONS_CREATE;
import static dev.sluice.server.access.Permission.TOPICS_ATTACH_SUBSCRIPTION;
import static dev.sluice.server.access.Permission.TOPICS_CREATE;
import static dev.sluice.server.access.Permission.TOPICS_DETACH_SUBSCRIPTION;
import static dev.sluice.server.access.Permission.TOPICS_PUBLISH;
import static dev.sluice.server.access.Permission.WRITE_FILES;
import static dev.sluice.server.access.Permission.WRITE_ROWS;

import com.google.common.base.Ascii;
import com.google.pubsub.v1.CreateSnapshotRequest;
import com.google.pubsub.v1.DetachSubscriptionRequest;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.ValidateMessageRequest;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.TableName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.proto.MoveRequest;
import java.util.ArrayList;
import java.util.List;

/** Lists the permissions for the calls that touch more than one resource. */
final class RequiredPermissions {
    private RequiredPermissions() {}

    static List<RequiredPermission> toCreate(Topic topic) {
        return with(new RequiredPermission(TOPICS_CREATE, topic.getName()), toAttach(topic));
    }

    static List<RequiredPermission> toAttach(Topic topic) {
        String schema = topic.getSchemaSettings().getSchema();
        return schema.isEmpty() ? List.of() : List.of(onSchema(SCHEMAS_ATTACH, schema));
    }

    static List<RequiredPermission> toCreate(Subscription subscription) {
        return with(
                new RequiredPermission(
                        SUBSCRIPTIONS_CREATE, nameOrProjectOf(subscription.getName(), subscription.getTopic())),
                with(
                        new RequiredPermission(TOPICS_ATTACH_SUBSCRIPTION, subscription.getTopic()),
                        toAttach(subscription)));
    }

    /** The server writes to these on the caller's behalf. */
    static List<RequiredPermission> toAttach(Subscription subscription) {
        List<RequiredPermission> needs = new ArrayList<>();
        String deadLetters = subscription.getDeadLetterPolicy().getDeadLetterTopic();
        if (!deadLetters.isEmpty()) {
            needs.add(new RequiredPermission(TOPICS_PUBLISH, deadLetters));
        }
        if (subscription.getPushConfig().hasOidcToken()) {
            String email = subscription.getPushConfig().getOidcToken().getServiceAccountEmail();
            needs.add(new RequiredPermission(ACT_AS, "serviceAccounts/" + email));
        }
        String table = subscription.getBigqueryConfig().getTable();
        if (!table.isEmpty()) {
            TableName name = TableName.parse(table);
            needs.add(new RequiredPermission(
                    WRITE_ROWS, "tables/" + String.join(".", name.project(), name.dataset(), name.table())));
        }
        String bucket = subscription.getCloudStorageConfig().getBucket();
        if (!bucket.isEmpty()) {
            needs.add(new RequiredPermission(WRITE_FILES, "buckets/" + bucket));
        }
        return needs;
    }

    static List<RequiredPermission> toCreate(CreateSnapshotRequest request) {
        return List.of(
                new RequiredPermission(SNAPSHOTS_CREATE, nameOrProjectOf(request.getName(), request.getSubscription())),
                new RequiredPermission(SUBSCRIPTIONS_CONSUME, request.getSubscription()));
    }

    static List<RequiredPermission> toSeek(SeekRequest request) {
        return with(
                new RequiredPermission(SUBSCRIPTIONS_CONSUME, request.getSubscription()),
                request.hasSnapshot()
                        ? List.of(new RequiredPermission(SNAPSHOTS_SEEK, request.getSnapshot()))
                        : List.of());
    }

    static List<RequiredPermission> toMove(MoveRequest request) {
        SeekRequest.Builder seek = SeekRequest.newBuilder().setSubscription(request.getSubscription());
        return toSeek((request.hasSnapshot() ? seek.setSnapshot(request.getSnapshot()) : seek).build());
    }

    /** It is the right of the topic's owner. With no topic to ask about, it falls to the subscription's project. */
    static List<RequiredPermission> toDetach(DetachSubscriptionRequest request, Catalog catalog) {
        String name = request.getSubscription();
        String resource = catalog.find(Kind.SUBSCRIPTION, name)
                .filter(subscription -> !subscription.topicDeleted())
                .map(subscription -> subscription.settings().getTopic())
                .orElseGet(() -> projectOf(name));
        return List.of(new RequiredPermission(TOPICS_DETACH_SUBSCRIPTION, resource, name));
    }

    static List<RequiredPermission> toValidate(ValidateMessageRequest request) {
        return List.of(
                request.hasName()
                        ? onSchema(SCHEMAS_VALIDATE, request.getName())
                        : new RequiredPermission(SCHEMAS_VALIDATE, request.getParent()));
    }

    /** All revisions have the schema's policy. */
    static RequiredPermission onSchema(Permission permission, String name) {
        return new RequiredPermission(permission, name.split("@", 2)[0]);
    }

    /** @param action such as {@code GET_IAM_POLICY} */
    static List<RequiredPermission> onAnyKind(String action, String resource) {
        ResourceName name = ResourceName.any("resource", resource);
        return List.of(new RequiredPermission(
                Permission.valueOf(Ascii.toUpperCase(name.collection()) + "_" + action), resource));
    }

    static List<RequiredPermission> with(RequiredPermission first, List<RequiredPermission> rest) {
        List<RequiredPermission> all = new ArrayList<>(rest);
        all.add(0, first);
        return all;
    }

    /** A resource with no name gets one in the project of what it is made from. */
    private static String nameOrProjectOf(String name, String origin) {
        return name.isEmpty() ? projectOf(origin) : name;
    }

    private static String projectOf(String name) {
        return "projects/" + ResourceName.any("name", name).project();
    }
}
