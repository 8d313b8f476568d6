package dev.sluice.server.access;

import static dev.sluice.server.access.Grant.EVERYTHING;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Multimaps;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.PolicyEntry;
import io.grpc.Status.Code;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Says whether a principal has a permission, by the operator's grants or by a policy. Thread-safe, and never blocks.
 */
public final class Rights {
    private final ImmutableListMultimap<String, Grant> grantsByResource;
    private final Policies policies;
    private final Catalog catalog;

    public Rights(AccessOptions options, Policies policies, Catalog catalog) {
        this.grantsByResource = Multimaps.index(options.grants(), Grant::resource);
        this.policies = policies;
        this.catalog = catalog;
    }

    /** Throws UNAVAILABLE if it turns on a policy that another server may have changed, whichever way. */
    boolean allows(Principal who, Permission permission, String resource) {
        if (granted(who, permission, EVERYTHING)
                || granted(who, permission, parent(resource))
                || granted(who, permission, resource)) {
            return true;
        }
        catalog.requireFresh();
        // A policy goes with its resource, so it cannot allow making another of that name.
        return !permission.creates()
                && policies.of(resource)
                        .filter(policy -> bound(who, permission, policy))
                        .isPresent();
    }

    /** The principal is empty on a server that has no tokens. */
    public boolean mayGetSubscription(Optional<Principal> who, String name) {
        return who.isEmpty() || allows(who.get(), Permission.SUBSCRIPTIONS_GET, name);
    }

    /** The names of the permissions that the principal has on the resource, or on the whole server for all projects. */
    public List<String> held(Optional<Principal> who, String resource) {
        return Arrays.stream(Permission.values())
                .filter(permission -> who.isEmpty()
                        || (resource.equals(ResourceName.ALL_PROJECTS)
                                ? granted(who.get(), permission, EVERYTHING)
                                : allows(who.get(), permission, resource)))
                .map(Permission::toString)
                .toList();
    }

    void require(Principal who, List<RequiredPermission> needs) {
        for (RequiredPermission need : needs) {
            if (!allows(who, need.permission(), need.resource())) {
                throw new ApiException(
                        Code.PERMISSION_DENIED,
                        "User not authorized to perform this action: " + who.name() + " lacks " + need.permission()
                                + " on " + need.shown() + ".");
            }
        }
    }

    /** A table's dataset, or the project of a resource. Export targets are not their project's: projects can share one. */
    private static String parent(String resource) {
        if (resource.startsWith("tables/") && resource.contains(".")) {
            return "datasets/" + resource.substring("tables/".length(), resource.lastIndexOf('.'));
        }
        int end = resource.startsWith("projects/") ? resource.indexOf('/', "projects/".length()) : -1;
        return end < 0 ? resource : resource.substring(0, end);
    }

    private boolean granted(Principal who, Permission permission, String resource) {
        for (Grant grant : grantsByResource.get(resource)) {
            if (grant.role().includes(permission) && who.members().contains(grant.member())) {
                return true;
            }
        }
        return false;
    }

    private static boolean bound(Principal who, Permission permission, PolicyEntry policy) {
        for (String member : who.members()) {
            for (String role : policy.rolesOf(member)) {
                if (Role.bindable(role)
                        .filter(known -> known.includes(permission))
                        .isPresent()) {
                    return true;
                }
            }
        }
        return false;
    }
}
