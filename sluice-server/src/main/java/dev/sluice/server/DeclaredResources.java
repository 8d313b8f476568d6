package dev.sluice.server;

import com.google.pubsub.v1.GetSubscriptionRequest;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import com.google.pubsub.v1.UpdateTopicRequest;
import dev.sluice.SluiceException;
import dev.sluice.server.admin.SubscriptionAdmin;
import dev.sluice.server.admin.TopicAdmin;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.sink.SinkProviders;
import dev.sluice.server.sink.SinkRules;
import dev.sluice.server.sink.file.FileProvider;
import dev.sluice.server.sink.push.PushProvider;
import dev.sluice.server.sink.table.TableProvider;
import io.grpc.Status.Code;
import java.util.List;

/**
 * The topics and subscriptions that a server creates or updates when it starts. Other servers may be doing the same at
 * that moment, so a resource that exists already is not an error.
 */
record DeclaredResources(List<Topic> topics, List<Subscription> subscriptions) {
    private static final int ATTEMPTS = 5;
    private static final List<SinkRules> DESTINATIONS =
            List.of(PushProvider.RULES, TableProvider.RULES, FileProvider.RULES);

    /** Refuses what is wrong whatever the cluster holds. */
    static void check(Subscription subscription) {
        ResourceName.subscription("name", subscription.getName());
        ResourceName.topic("topic", subscription.getTopic());
        Subscription none = Subscription.getDefaultInstance();
        SinkProviders.complete(
                DESTINATIONS, SubscriptionRules.complete(subscription, none, Fields.LONGEST_RETENTION), none);
    }

    void make(TopicAdmin topicAdmin, SubscriptionAdmin subscriptionAdmin) {
        topics.forEach(topic -> persist(topic.getName(), () -> make(topicAdmin, topic)));
        subscriptions.forEach(
                subscription -> persist(subscription.getName(), () -> make(subscriptionAdmin, subscription)));
    }

    private static void make(TopicAdmin admin, Topic topic) {
        if (exists(() -> admin.create(topic))) {
            Topic found = admin.get(
                    GetTopicRequest.newBuilder().setTopic(topic.getName()).build());
            Topic wanted = topic.toBuilder()
                    .putAllLabels(found.getLabelsMap())
                    .putAllLabels(topic.getLabelsMap())
                    .build();
            SettingsDiff.fields(topic.getName(), wanted, found)
                    .ifPresent(mask -> admin.update(UpdateTopicRequest.newBuilder()
                            .setTopic(wanted)
                            .setUpdateMask(mask)
                            .build()));
        }
    }

    private static void make(SubscriptionAdmin admin, Subscription declared) {
        // One that expired would come back empty at the next start, so only a declared ttl counts. An empty policy is
        // "never".
        Subscription subscription = declared.toBuilder()
                .setExpirationPolicy(declared.getExpirationPolicy())
                .build();
        if (exists(() -> admin.create(subscription))) {
            String name = subscription.getName();
            Subscription found = admin.get(
                    GetSubscriptionRequest.newBuilder().setSubscription(name).build());
            Subscription wanted = subscription.toBuilder()
                    .putAllLabels(found.getLabelsMap())
                    .putAllLabels(subscription.getLabelsMap())
                    .build();
            SettingsDiff.fields(name, wanted, found)
                    .ifPresent(mask -> admin.update(UpdateSubscriptionRequest.newBuilder()
                            .setSubscription(wanted)
                            .setUpdateMask(mask)
                            .build()));
        }
    }

    /** True if it was there already. */
    private static boolean exists(Runnable create) {
        try {
            create.run();
            return false;
        } catch (ApiException e) {
            if (e.code() != Code.ALREADY_EXISTS) {
                throw e;
            }
            return true;
        }
    }

    private static void persist(String name, Runnable step) {
        for (int attempt = 1; ; attempt++) {
            try {
                step.run();
                return;
            } catch (RuntimeException e) {
                ApiException reason = Failures.explain(e);
                if (reason.code() != Code.UNAVAILABLE || attempt == ATTEMPTS) {
                    throw new SluiceException("Cannot make " + name + " as declared: " + reason.getMessage(), e);
                }
            }
        }
    }
}
