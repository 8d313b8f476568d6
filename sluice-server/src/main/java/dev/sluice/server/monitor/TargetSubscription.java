package dev.sluice.server.monitor;

import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.proto.SubscriptionKind;
import dev.sluice.server.proto.Summary;
import java.util.Optional;

/**
 * A subscription that an operator looks at or commands.
 *
 * @param id for people to read
 * @param entry empty for a library subscription
 */
record TargetSubscription(String name, String project, String id, Optional<SubscriptionEntry> entry) {
    static TargetSubscription of(SubscriptionEntry entry) {
        ResourceName name = entry.resource();
        return new TargetSubscription(entry.name(), name.project(), name.id(), Optional.of(entry));
    }

    String group() {
        return entry.map(SubscriptionEntry::group).orElse(id);
    }

    SubscriptionKind kind() {
        return entry.map(SubscriptionEntry::settings)
                .map(TargetSubscription::kind)
                .orElse(SubscriptionKind.LIBRARY);
    }

    private static SubscriptionKind kind(com.google.pubsub.v1.Subscription settings) {
        if (!settings.getPushConfig().getPushEndpoint().isEmpty()) {
            return SubscriptionKind.PUSH;
        }
        return SubscriptionRules.isExport(settings) ? SubscriptionKind.EXPORT : SubscriptionKind.PULL;
    }

    boolean isDetached() {
        return entry.filter(found -> found.settings().getDetached()).isPresent();
    }

    /** The part of its row in the overview that takes no look at Kafka. */
    Summary.Builder summary() {
        Summary.Builder summary =
                Summary.newBuilder().setName(name).setProject(project).setId(id).setKind(kind());
        entry.filter(found -> !found.topicDeleted())
                .ifPresent(found -> summary.addTopics(found.settings().getTopic()));
        return summary;
    }
}
