package dev.sluice.server.monitor;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.ServerGroups;
import io.grpc.Status.Code;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the subscriptions of the server, and the library subscriptions in its cluster. */
public final class SubscriptionLookup {
    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final GroupNames names;

    public SubscriptionLookup(Catalog catalog, KafkaAdmin admin, String homeProject) {
        this.catalog = catalog;
        this.admin = admin;
        this.names = new GroupNames(homeProject);
    }

    String homeProject() {
        return names.homeProject();
    }

    /** Only a look at Kafka tells whether a library subscription exists. */
    TargetSubscription named(String name) {
        if (GroupNames.isOfGroup(name)) {
            return names.group(name)
                    .filter(group -> !ServerGroups.isOfServer(group))
                    .map(this::library)
                    .orElseThrow(() -> notFound(name));
        }
        return TargetSubscription.of(
                catalog.require(Kind.SUBSCRIPTION, ResourceName.subscription("subscription", name)));
    }

    static ApiException notFound(String name) {
        return new ApiException(Code.NOT_FOUND, "There is no library subscription named " + name + ".");
    }

    /** Never blocks. */
    Stream<TargetSubscription> hosted(Predicate<String> byName) {
        return catalog.all(Kind.SUBSCRIPTION)
                .filter(entry -> byName.test(entry.name()))
                .map(TargetSubscription::of);
    }

    /** The consumer groups that are not a server's, whether or not they are the library's. It asks Kafka. */
    Stream<TargetSubscription> groups(Predicate<String> byName) {
        return admin.groups().stream()
                .filter(group -> !group.isEmpty() && !ServerGroups.isOfServer(group))
                .map(this::library)
                .filter(target -> byName.test(target.name()));
    }

    /** Such topics hold Sluice's own state and other projects' messages, so no role in the home project reaches them. */
    static boolean isHidden(String kafkaTopic) {
        return kafkaTopic.startsWith("_");
    }

    private TargetSubscription library(String group) {
        return new TargetSubscription(names.name(group), names.homeProject(), group, Optional.empty());
    }
}
