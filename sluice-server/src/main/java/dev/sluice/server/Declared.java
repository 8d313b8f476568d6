package dev.sluice.server;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.FieldMask;
import com.google.protobuf.Message;
import com.google.pubsub.v1.GetSubscriptionRequest;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import com.google.pubsub.v1.UpdateTopicRequest;
import dev.sluice.SluiceException;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.admin.SubscriptionAdmin;
import dev.sluice.server.admin.TopicAdmin;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.kafka.Failures;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;

/** The topics and subscriptions that a server makes when it starts. Other servers may be making them at the same time. */
record Declared(List<Topic> topics, List<Subscription> subscriptions) {
    private static final int ATTEMPTS = 5;
    private static final List<String> FIXED = List.of("topic", "enable_message_ordering", "filter");

    /** Every subscription has these, declared or not. */
    private static final Set<String> FILLED_IN = Set.of(
            "ack_deadline_seconds",
            "message_retention_duration",
            "expiration_policy",
            "state",
            "topic_message_retention_duration");

    /** Refuses what is wrong whatever the cluster holds. */
    static void check(Subscription subscription) {
        ResourceName.subscription("name", subscription.getName());
        ResourceName.topic("topic", subscription.getTopic());
        SubscriptionRules.complete(subscription, Subscription.getDefaultInstance(), Fields.LONGEST_RETENTION);
    }

    void makeIn(Parts parts) {
        topics.forEach(topic -> persist(topic.getName(), () -> make(new TopicAdmin(parts), topic)));
        subscriptions.forEach(subscription ->
                persist(subscription.getName(), () -> make(new SubscriptionAdmin(parts), subscription)));
    }

    private static void make(TopicAdmin admin, Topic topic) {
        make(
                topic,
                () -> admin.create(topic),
                () -> admin.get(
                        GetTopicRequest.newBuilder().setTopic(topic.getName()).build()),
                mask -> admin.update(UpdateTopicRequest.newBuilder()
                        .setTopic(topic)
                        .setUpdateMask(mask)
                        .build()));
    }

    private static void make(SubscriptionAdmin admin, Subscription subscription) {
        make(
                subscription,
                () -> admin.create(subscription),
                () -> admin.get(GetSubscriptionRequest.newBuilder()
                        .setSubscription(subscription.getName())
                        .build()),
                mask -> admin.update(UpdateSubscriptionRequest.newBuilder()
                        .setSubscription(subscription)
                        .setUpdateMask(mask)
                        .build()));
    }

    private static void make(Message declared, Runnable create, Supplier<Message> get, Consumer<FieldMask> update) {
        try {
            create.run();
        } catch (ApiException e) {
            if (e.code() != Code.ALREADY_EXISTS) {
                throw e;
            }
            FieldMask outdated = outdated(declared, get.get());
            if (outdated.getPathsCount() > 0) {
                update.accept(outdated);
            }
        }
    }

    /** What the declaration leaves out stays as it is: putting a longer retention back to the default would lose messages. */
    private static FieldMask outdated(Message declared, Message found) {
        FieldMask.Builder outdated = FieldMask.newBuilder();
        for (FieldDescriptor field : declared.getDescriptorForType().getFields()) {
            Object wanted = declared.getField(field);
            Object actual = found.getField(field);
            if (same(wanted, actual)) {
                continue;
            }
            if (FIXED.contains(field.getName())) {
                throw ApiException.precondition("its " + field.getName() + " is '" + actual + "', is declared as '"
                        + wanted + "', and cannot be changed. Delete the subscription, or declare it as it is.");
            }
            if (declared.getAllFields().containsKey(field)) {
                outdated.addPaths(field.getName());
            } else if (!(declared instanceof Subscription && FILLED_IN.contains(field.getName()))) {
                LoggerFactory.getLogger(Declared.class)
                        .warn(
                                "{} keeps its {}, which the declaration leaves out. Use the API to clear it.",
                                found.getField(found.getDescriptorForType().findFieldByName("name")),
                                field.getName());
            }
        }
        return outdated.build();
    }

    /** The only lists here are the entries of maps, whose order means nothing. */
    private static boolean same(Object one, Object other) {
        return (one instanceof List<?> ones && other instanceof List<?> others)
                ? Set.copyOf(ones).equals(Set.copyOf(others))
                : one.equals(other);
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
