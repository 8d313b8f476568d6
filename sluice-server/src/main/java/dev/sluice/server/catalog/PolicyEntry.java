package dev.sluice.server.catalog;

import com.google.common.collect.ImmutableSetMultimap;
import com.google.iam.v1.Policy;
import java.util.Set;

/** The IAM policy of the resource of the same name. The change that removes the resource removes this too. */
public final class PolicyEntry implements Entry {
    private final String name;
    private final Policy policy;
    private final String foreignLogId;
    private final ImmutableSetMultimap<String, String> rolesByMember;

    /** @param foreignLogId Kafka's id of a topic that Sluice did not create and so does not see deleted, or else empty */
    public PolicyEntry(String name, Policy policy, String foreignLogId) {
        this.name = name;
        this.policy = policy;
        this.foreignLogId = foreignLogId;
        ImmutableSetMultimap.Builder<String, String> roles = ImmutableSetMultimap.builder();
        policy.getBindingsList()
                .forEach(binding -> binding.getMembersList().forEach(member -> roles.put(member, binding.getRole())));
        rolesByMember = roles.build();
    }

    @Override
    public String name() {
        return name;
    }

    public Policy policy() {
        return policy;
    }

    public String foreignLogId() {
        return foreignLogId;
    }

    public Set<String> rolesOf(String member) {
        return rolesByMember.get(member);
    }
}
