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
import java.util.Optional;
import java.util.function.Predicate;

/** A named set of permissions. */
enum Role {
    PUBLISHER("publisher", may -> may == TOPICS_PUBLISH),
    SUBSCRIBER(
            "subscriber",
            may -> may == SUBSCRIPTIONS_CONSUME || may == TOPICS_ATTACH_SUBSCRIPTION || may == SNAPSHOTS_SEEK),
    VIEWER("viewer", may -> may.name().matches("[A-Z]+_(GET|LIST|LIST_REVISIONS)") || may == SCHEMAS_VALIDATE),
    EDITOR(
            "editor",
            may -> may == METRICS_GET
                    || (may.toString().startsWith("pubsub.") && !may.name().endsWith("_IAM_POLICY"))),
    ADMIN("admin", may -> true),
    /** Of a push identity or an export target. Only the operator grants it. */
    USER("user", may -> may == ACT_AS || may == WRITE_ROWS || may == WRITE_FILES);

    static final String PREFIX = "roles/pubsub.";

    private final String id;
    private final ImmutableSet<Permission> permissions;

    Role(String id, Predicate<Permission> includes) {
        this.id = id;
        permissions = Arrays.stream(Permission.values()).filter(includes).collect(Sets.toImmutableEnumSet());
    }

    /** By a name such as {@code viewer} or {@code roles/pubsub.viewer}. */
    static Optional<Role> named(String name) {
        return Arrays.stream(values())
                .filter(role -> role.id.equals(name) || (role != USER && name.equals(PREFIX + role.id)))
                .findFirst();
    }

    ImmutableSet<Permission> permissions() {
        return permissions;
    }
}
