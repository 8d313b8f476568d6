package dev.sluice.server.access;

import static com.google.common.base.Preconditions.checkArgument;

import dev.sluice.server.api.ResourceName;
import dev.sluice.spi.SettingException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A role that the operator has given to a member, on a resource and all that lies under it. */
record Grant(String member, Role role, String resource) {
    static final String EVERYTHING = "*";

    private static final Pattern PUBSUB =
            Pattern.compile("projects/([^/]+)(?:/(?:topics|subscriptions|snapshots|schemas)/([^/]+))?");
    private static final Pattern TARGET =
            Pattern.compile("(serviceAccounts|buckets)/[^/*]+|datasets/[^/*]+\\.\\w+|tables/[^/*]+\\.\\w+\\.[^/*.]+");

    static Grant of(String principal, String roleName, String resource) {
        Role role = Role.named(roleName)
                .orElseThrow(() -> new SettingException(
                        "role",
                        "grant role must be publisher, subscriber, viewer, editor, admin or user, but is '" + roleName
                                + "'",
                        null));
        boolean target = TARGET.matcher(resource).matches();
        checkArgument(
                target || isPubsub(resource) || resource.equals(EVERYTHING),
                "grant resource must be *, projects/PROJECT, the full name of a topic, subscription, snapshot or schema,"
                        + " serviceAccounts/EMAIL, datasets/PROJECT.DATASET, tables/PROJECT.DATASET.TABLE or"
                        + " buckets/BUCKET, but is '%s'",
                resource);
        checkArgument(
                resource.equals(EVERYTHING) || target == (role == Role.USER),
                "grant of %s on %s would allow nothing: push identities and export targets take the role user, and"
                        + " nothing else does",
                roleName,
                resource);
        return new Grant(
                Principal.isMember(principal)
                        ? principal
                        : Principal.named(principal).name(),
                role,
                resource);
    }

    private static boolean isPubsub(String resource) {
        Matcher name = PUBSUB.matcher(resource);
        return name.matches()
                && ResourceName.isProject(name.group(1))
                && (name.group(2) == null || ResourceName.isId(name.group(2)));
    }
}
