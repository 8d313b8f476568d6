package dev.sluice.server.access;

import static dev.sluice.server.access.Permission.ACT_AS;
import static dev.sluice.server.access.Permission.METRICS_GET;
import static dev.sluice.server.access.Permission.SCHEMAS_VALIDATE;
import static dev.sluice.server.access.Permission.SNAPSHOTS_SEEK;
import static dev.sluice.server.access.Permission.SUBSCRIPTIONS_CONSUME;
import static dev.sluice.server.access.Permission.TOPICS_ATTACH_SUBSCRIPTION;
import static dev.sluice.server.access.Permission.TOPICS_PUBLISH;
import static dev.sluice.server.access.Permission.WRITE_FILES;
import static dev.sluice.server.access.Permission.WRITE_ROWS;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** A named set of permissions. */
enum Role {
    PUBLISHER(may -> may == TOPICS_PUBLISH),
    SUBSCRIBER(may -> may == SUBSCRIPTIONS_CONSUME || may == TOPICS_ATTACH_SUBSCRIPTION || may == SNAPSHOTS_SEEK),
    VIEWER(may -> may.name().matches("[A-Z]+_(GET|LIST|LIST_REVISIONS)") || may == SCHEMAS_VALIDATE),
    EDITOR(may -> may == METRICS_GET
            || (may.toString().startsWith("pubsub.") && !may.name().endsWith("_IAM_POLICY"))),
    ADMIN(may -> true),
    /** Of a push identity or an export target. Only the operator grants it. */
    USER(may -> may == ACT_AS || may == WRITE_ROWS || may == WRITE_FILES);

    private static final Map<String, Role> BINDABLE = Map.of(
            "roles/pubsub.publisher", PUBLISHER,
            "roles/pubsub.subscriber", SUBSCRIBER,
            "roles/pubsub.viewer", VIEWER,
            "roles/pubsub.editor", EDITOR,
            "roles/pubsub.admin", ADMIN,
            "roles/viewer", VIEWER,
            "roles/editor", EDITOR,
            "roles/owner", ADMIN);

    private final ImmutableSet<Permission> permissions;

    Role(Predicate<Permission> includes) {
        permissions = Arrays.stream(Permission.values()).filter(includes).collect(Sets.toImmutableEnumSet());
    }

    /** By the name that a policy has for it. Google's three basic roles stand for those of Pub/Sub that they include. */
    static Optional<Role> bindable(String name) {
        return Optional.ofNullable(BINDABLE.get(name));
    }

    /** By that, or by a name such as {@code viewer}. */
    static Optional<Role> named(String name) {
        return name.equals("user") ? Optional.of(USER) : bindable(name).or(() -> bindable("roles/pubsub." + name));
    }

    boolean includes(Permission permission) {
        return permissions.contains(permission);
    }
}
