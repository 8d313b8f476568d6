package dev.sluice.server.access;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.primitives.Longs;
import com.google.iam.v1.Binding;
import com.google.iam.v1.GetIamPolicyRequest;
import com.google.iam.v1.Policy;
import com.google.iam.v1.SetIamPolicyRequest;
import com.google.iam.v1.TestIamPermissionsRequest;
import com.google.iam.v1.TestIamPermissionsResponse;
import com.google.protobuf.ByteString;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.Masks;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.PolicyEntry;
import dev.sluice.server.topic.TopicDirectory;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/** Serves the IAM calls, which block. The principal is empty on a server that has no tokens. */
public final class PolicyAdmin {
    private static final int MOST_MEMBERS = 1500;
    private static final Set<Integer> VERSIONS = Set.of(0, 1, 3);

    /** With the etag that Google gives it, {@code ACAB}. */
    private static final Policy NEVER_SET = Policy.newBuilder()
            .setEtag(ByteString.copyFrom(new byte[] {0, 32, 1}))
            .build();

    private final Catalog catalog;
    private final TopicDirectory topics;
    private final Policies policies;
    private final Rights rights;

    public PolicyAdmin(Catalog catalog, TopicDirectory topics, Policies policies, Rights rights) {
        this.catalog = catalog;
        this.topics = topics;
        this.policies = policies;
        this.rights = rights;
    }

    public Policy get(GetIamPolicyRequest request) {
        ResourceName name = ResourceName.any("resource", request.getResource());
        checkVersion("options.requested_policy_version", request.getOptions().getRequestedPolicyVersion());
        return current(name).orElseThrow(() -> ApiException.notFound(name)).policy();
    }

    public Policy set(SetIamPolicyRequest request, Optional<Principal> who) {
        ResourceName name = ResourceName.any("resource", request.getResource());
        if (!request.hasPolicy()) {
            throw invalid("policy", "must be given");
        }
        Policy asked = request.getPolicy();
        check(asked);
        boolean keepsBindings = request.getUpdateMask().getPathsCount() > 0
                && !Masks.check(request.getUpdateMask(), Policy.getDescriptor(), Set.of())
                        .getPathsList()
                        .contains("bindings");
        return catalog.exclusively(() -> {
            // The right may have gone while this call waited, and with this one the caller could take it back for good.
            who.ifPresent(
                    caller -> rights.require(caller, RequiredPermissions.onAnyKind("SET_IAM_POLICY", name.toString())));
            PolicyEntry before = current(name).orElseThrow(() -> ApiException.notFound(name));
            if (!asked.getEtag().isEmpty()
                    && !asked.getEtag().equals(before.policy().getEtag())) {
                throw new ApiException(
                        Code.ABORTED, "The policy has changed since that etag was read. Get it again, and retry.");
            }
            Policy after = (keepsBindings ? before.policy() : asked)
                    .toBuilder()
                            .setVersion(1)
                            .setEtag(ByteString.copyFrom(Longs.toByteArray(
                                    ThreadLocalRandom.current().nextLong())))
                            .build();
            catalog.commit(new Change().put(new PolicyEntry(name.toString(), after, before.foreignLogId())));
            return after;
        });
    }

    /** Nobody has a permission on a resource that does not exist. */
    public TestIamPermissionsResponse test(TestIamPermissionsRequest request, Optional<Principal> who) {
        ResourceName name = ResourceName.any("resource", request.getResource());
        List<String> held = request.getPermissionsList().stream()
                .distinct()
                .filter(id -> {
                    Permission permission = Permission.named(id)
                            .orElseThrow(() -> invalid("permissions", "names '" + id + "', which is not a permission"));
                    return who.map(caller -> rights.allows(caller, permission, name.toString()))
                            .orElse(true);
                })
                .toList();
        return TestIamPermissionsResponse.newBuilder()
                .addAllPermissions(held.isEmpty() || current(name).isEmpty() ? List.of() : held)
                .build();
    }

    /** Empty if there is no such resource. */
    private Optional<PolicyEntry> current(ResourceName name) {
        return foreignLogId(name)
                .map(id -> catalog.find(Kind.POLICY, name.toString())
                        .filter(stored -> stored.foreignLogId().equals(id))
                        .orElseGet(() -> new PolicyEntry(name.toString(), NEVER_SET, id)));
    }

    private Optional<String> foreignLogId(ResourceName name) {
        return switch (name.collection()) {
            case ResourceName.TOPICS ->
                topics.find(name).flatMap(topic -> topic.source().owned() ? Optional.of("") : policies.logId(name));
            case ResourceName.SUBSCRIPTIONS ->
                catalog.find(Kind.SUBSCRIPTION, name.toString()).map(found -> "");
            case ResourceName.SNAPSHOTS ->
                catalog.find(Kind.SNAPSHOT, name.toString()).map(found -> "");
            default -> catalog.withPrefix(Kind.SCHEMA, name + "@").findAny().map(found -> "");
        };
    }

    private static void check(Policy policy) {
        Fields.only(policy, Set.of("version", "bindings", "etag"));
        checkVersion("policy.version", policy.getVersion());
        int members = 0;
        for (Binding binding : policy.getBindingsList()) {
            Fields.only(binding, Set.of("role", "members"));
            if (Role.bindable(binding.getRole()).isEmpty()) {
                throw invalid(
                        "policy.bindings.role",
                        "must be roles/pubsub.publisher, .subscriber, .viewer, .editor or .admin, but is '"
                                + binding.getRole() + "'");
            }
            members += Math.max(1, binding.getMembersCount());
            if (members > MOST_MEMBERS) {
                throw invalid("policy.bindings", "may name at most " + MOST_MEMBERS + " members");
            }
            for (String member : binding.getMembersList()) {
                if (!Principal.isMember(member)) {
                    throw invalid(
                            "policy.bindings.members",
                            "must be user:NAME, serviceAccount:NAME, group:NAME, domain:NAME, allAuthenticatedUsers"
                                    + " or allUsers, but has '" + member + "'");
                }
            }
        }
    }

    private static void checkVersion(String field, int version) {
        if (!VERSIONS.contains(version)) {
            throw invalid(field, "must be 0, 1 or 3, but is " + version);
        }
    }
}
