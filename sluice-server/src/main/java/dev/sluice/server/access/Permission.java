package dev.sluice.server.access;

import com.google.common.base.CaseFormat;
import java.util.Arrays;
import java.util.Optional;

/** One thing that a caller may do, under the name that Google gives it. */
enum Permission {
    TOPICS_GET,
    TOPICS_LIST,
    TOPICS_CREATE,
    TOPICS_UPDATE,
    TOPICS_DELETE,
    TOPICS_PUBLISH,
    TOPICS_ATTACH_SUBSCRIPTION,
    TOPICS_DETACH_SUBSCRIPTION,
    TOPICS_GET_IAM_POLICY,
    TOPICS_SET_IAM_POLICY,

    SUBSCRIPTIONS_GET,
    SUBSCRIPTIONS_LIST,
    SUBSCRIPTIONS_CREATE,
    SUBSCRIPTIONS_UPDATE,
    SUBSCRIPTIONS_DELETE,
    SUBSCRIPTIONS_CONSUME,
    SUBSCRIPTIONS_GET_IAM_POLICY,
    SUBSCRIPTIONS_SET_IAM_POLICY,

    SNAPSHOTS_GET,
    SNAPSHOTS_LIST,
    SNAPSHOTS_CREATE,
    SNAPSHOTS_UPDATE,
    SNAPSHOTS_DELETE,
    SNAPSHOTS_SEEK,
    SNAPSHOTS_GET_IAM_POLICY,
    SNAPSHOTS_SET_IAM_POLICY,

    SCHEMAS_GET,
    SCHEMAS_LIST,
    SCHEMAS_LIST_REVISIONS,
    SCHEMAS_VALIDATE,
    SCHEMAS_CREATE,
    SCHEMAS_COMMIT,
    SCHEMAS_ROLLBACK,
    SCHEMAS_DELETE,
    SCHEMAS_ATTACH,
    SCHEMAS_GET_IAM_POLICY,
    SCHEMAS_SET_IAM_POLICY,

    METRICS_GET("sluice.metrics.get"),
    ACT_AS("iam.serviceAccounts.actAs"),
    WRITE_ROWS("bigquery.tables.updateData"),
    WRITE_FILES("storage.objects.create");

    private final String id;

    Permission() {
        String[] parts = name().split("_", 2);
        id = "pubsub." + camel(parts[0]) + "." + camel(parts[1]);
    }

    Permission(String id) {
        this.id = id;
    }

    static Optional<Permission> named(String id) {
        return Arrays.stream(values()).filter(known -> known.id.equals(id)).findFirst();
    }

    boolean creates() {
        return name().endsWith("_CREATE");
    }

    private static String camel(String words) {
        return CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.LOWER_CAMEL, words);
    }

    @Override
    public String toString() {
        return id;
    }
}
