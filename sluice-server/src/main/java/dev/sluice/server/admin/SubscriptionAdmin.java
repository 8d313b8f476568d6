package dev.sluice.server.admin;

import com.google.protobuf.Empty;
import com.google.protobuf.FieldMask;
import com.google.pubsub.v1.DeleteSubscriptionRequest;
import com.google.pubsub.v1.DetachSubscriptionRequest;
import com.google.pubsub.v1.DetachSubscriptionResponse;
import com.google.pubsub.v1.GetSubscriptionRequest;
import com.google.pubsub.v1.ListSubscriptionsRequest;
import com.google.pubsub.v1.ListSubscriptionsResponse;
import com.google.pubsub.v1.ModifyPushConfigRequest;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.Masks;
import dev.sluice.server.api.Page;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.StoredPosition;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.catalog.TopicEntry;
import dev.sluice.server.sink.SinkProviders;
import dev.sluice.server.subscriber.Ownership;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.spi.KafkaAdmin;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Serves the calls that create, read, change and delete subscriptions. */
public final class SubscriptionAdmin {
    private static final int MOST_SUBSCRIPTIONS = 10_000;

    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final TopicDirectory topics;
    private final KafkaTopics kafkaTopics;
    private final SinkProviders sinks;
    private final SubscriberRegistry registry;
    private final Ownership ownership;
    private final Clock clock;

    private final CreateBatcher creates;

    public SubscriptionAdmin(
            Catalog catalog,
            KafkaAdmin admin,
            TopicDirectory topics,
            KafkaTopics kafkaTopics,
            SinkProviders sinks,
            SubscriberRegistry registry,
            Ownership ownership,
            Clock clock) {
        this.catalog = catalog;
        this.admin = admin;
        this.topics = topics;
        this.kafkaTopics = kafkaTopics;
        this.sinks = sinks;
        this.registry = registry;
        this.ownership = ownership;
        this.clock = clock;
        this.creates = new CreateBatcher(catalog, MOST_SUBSCRIPTIONS);
    }

    public Subscription create(Subscription request) {
        Optional<ResourceName> given = Optional.of(request.getName())
                .filter(name -> !name.isEmpty())
                .map(name -> ResourceName.subscription("name", name));
        ResourceName topicName = ResourceName.topic("topic", request.getTopic());
        ResourceName name =
                given.orElseGet(() -> ResourceName.generated(topicName.project(), ResourceName.SUBSCRIPTIONS));
        Subscription named = request.toBuilder().setName(name.toString()).build();
        Subscription none = Subscription.getDefaultInstance();
        // A malformed request is refused before anything is looked up.
        complete(named, none, Fields.LONGEST_RETENTION);
        Listing.checkVacant(catalog, Kind.SUBSCRIPTION, name, MOST_SUBSCRIPTIONS);

        TopicDirectory.Found topic = topics.require(topicName);
        Subscription settings = complete(named, none, topic.limits().retention());
        SubscriptionRules.deadLetterTopic(settings).ifPresent(topics::require);
        SubscriptionEntry created = atEnd(settings, topic.source());
        creates.store(created, () -> {
            Listing.checkVacant(catalog, Kind.SUBSCRIPTION, name, MOST_SUBSCRIPTIONS);
            registry.requireRoomForOneMore();
            if (catalog.count(Kind.SUBSCRIPTION) >= MOST_SUBSCRIPTIONS) {
                Listing.checkRoom(
                        catalog.subscriptionsOf(topicName).count(), MOST_SUBSCRIPTIONS, "topic", name.collection());
            }
            if (!topics.require(topicName).source().equals(topic.source())) {
                throw ApiException.unavailable("The topic was replaced meanwhile. Try again.");
            }
            kafkaTopics.keep(created.source().kafkaTopic(), created.retention());
        });
        // The first pull then finds the commits ready, and Kafka's tools show the lag even if none comes.
        var unused = ownership.open(created);
        registry.follow(name);
        return view(created);
    }

    public Subscription get(GetSubscriptionRequest request) {
        return view(catalog.require(
                Kind.SUBSCRIPTION, ResourceName.subscription("subscription", request.getSubscription())));
    }

    public ListSubscriptionsResponse list(ListSubscriptionsRequest request) {
        String prefix =
                ResourceName.prefix(ResourceName.project("project", request.getProject()), ResourceName.SUBSCRIPTIONS);
        Page<SubscriptionEntry> page =
                Listing.page(catalog.byName(Kind.SUBSCRIPTION, prefix), request.getPageSize(), request.getPageToken());
        return ListSubscriptionsResponse.newBuilder()
                .addAllSubscriptions(page.map(this::view))
                .setNextPageToken(page.nextToken())
                .build();
    }

    public Subscription update(UpdateSubscriptionRequest request) {
        ResourceName name = ResourceName.subscription(
                "subscription.name", request.getSubscription().getName());
        FieldMask mask = Masks.check(request.getUpdateMask(), Subscription.getDescriptor(), SubscriptionRules.FIXED);
        return view(update(name, settings -> Masks.apply(mask, request.getSubscription(), settings)));
    }

    public Empty modifyPushConfig(ModifyPushConfigRequest request) {
        update(
                ResourceName.subscription("subscription", request.getSubscription()),
                settings -> settings.setPushConfig(request.getPushConfig()));
        return Empty.getDefaultInstance();
    }

    public Empty delete(DeleteSubscriptionRequest request) {
        dropBacklog(ResourceName.subscription("subscription", request.getSubscription()), Change::remove);
        return Empty.getDefaultInstance();
    }

    public DetachSubscriptionResponse detach(DetachSubscriptionRequest request) {
        dropBacklog(
                ResourceName.subscription("subscription", request.getSubscription()),
                (change, subscription) -> change.put(subscription.withSettings(
                        subscription.settings().toBuilder().setDetached(true).build())));
        return DetachSubscriptionResponse.getDefaultInstance();
    }

    /** Deletes the subscription if it still passes the test once nothing else can change it. */
    void deleteIf(ResourceName name, Predicate<SubscriptionEntry> test) {
        dropBacklog(name, (change, subscription) -> {
            if (!test.test(subscription)) {
                throw ApiException.precondition(name + " was used meanwhile.");
            }
            change.remove(subscription);
        });
    }

    private Subscription complete(Subscription requested, Subscription before, Duration kept) {
        return sinks.complete(SubscriptionRules.complete(requested, before, kept), before);
    }

    private SubscriptionEntry atEnd(Subscription settings, Source source) {
        dev.sluice.Snapshot end = KafkaTopicRequests.end(admin, source.kafkaTopic());
        Instant now = clock.instant();
        return new SubscriptionEntry(
                settings,
                ThreadLocalRandom.current().nextInt(),
                source,
                end.offsets(),
                Map.of(),
                new StoredPosition(1, end, now, Instant.EPOCH),
                now);
    }

    private SubscriptionEntry update(ResourceName name, UnaryOperator<Subscription.Builder> edit) {
        SubscriptionEntry updated = catalog.exclusively(() -> {
            SubscriptionEntry before = catalog.require(Kind.SUBSCRIPTION, name);
            Subscription settings = complete(
                    edit.apply(before.settings().toBuilder()).build(), before.settings(), topics.kept(before.source()));
            SubscriptionRules.deadLetterTopic(settings)
                    .filter(topic -> !SubscriptionRules.deadLetterTopic(before.settings())
                            .equals(Optional.of(topic)))
                    .ifPresent(topics::require);
            SubscriptionEntry after = before.withSettings(settings).usedAt(clock.instant());
            kafkaTopics.keep(after.source().kafkaTopic(), after.retention());
            catalog.commit(new Change().put(after));
            kafkaTopics.releaseUnlessNeeded(after.source().kafkaTopic());
            return after;
        });
        registry.follow(name);
        return updated;
    }

    private void dropBacklog(ResourceName name, BiConsumer<Change, SubscriptionEntry> write) {
        SubscriptionEntry dropped = registry.whileStopped(
                name,
                () -> catalog.exclusively(() -> {
                    SubscriptionEntry subscription = catalog.require(Kind.SUBSCRIPTION, name);
                    catalog.change(change -> write.accept(change, subscription));
                    kafkaTopics.releaseUnlessNeeded(subscription.source().kafkaTopic());
                    return subscription;
                }));
        ownership.drop(dropped);
    }

    private Subscription view(SubscriptionEntry subscription) {
        Subscription.Builder view = registry.view(subscription);
        catalog.topicOf(subscription)
                .map(TopicEntry::settings)
                .filter(Topic::hasMessageRetentionDuration)
                .ifPresent(topic -> view.setTopicMessageRetentionDuration(topic.getMessageRetentionDuration()));
        return view.build();
    }
}
