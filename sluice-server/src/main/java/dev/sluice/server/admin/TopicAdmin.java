package dev.sluice.server.admin;

import com.google.protobuf.Empty;
import com.google.protobuf.FieldMask;
import com.google.pubsub.v1.DeleteTopicRequest;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.ListTopicSnapshotsRequest;
import com.google.pubsub.v1.ListTopicSnapshotsResponse;
import com.google.pubsub.v1.ListTopicSubscriptionsRequest;
import com.google.pubsub.v1.ListTopicSubscriptionsResponse;
import com.google.pubsub.v1.ListTopicsRequest;
import com.google.pubsub.v1.ListTopicsResponse;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateTopicRequest;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.Masks;
import dev.sluice.server.api.Page;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.TopicRules;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Entry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SnapshotEntry;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.catalog.TopicEntry;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.TopicDirectory;

/** Serves the calls on topics, except Publish. */
public final class TopicAdmin {
    private static final int MOST_TOPICS = 10_000;

    private final Catalog catalog;
    private final TopicDirectory topics;
    private final KafkaTopics kafkaTopics;
    private final TopicAllocator allocator;
    private final SubscriberRegistry registry;
    private final Schemas schemas;

    public TopicAdmin(
            Catalog catalog,
            TopicDirectory topics,
            KafkaTopics kafkaTopics,
            TopicAllocator allocator,
            SubscriberRegistry registry,
            Schemas schemas) {
        this.catalog = catalog;
        this.topics = topics;
        this.kafkaTopics = kafkaTopics;
        this.allocator = allocator;
        this.registry = registry;
        this.schemas = schemas;
    }

    public Topic create(Topic request) {
        ResourceName name = ResourceName.topic("name", request.getName());
        Topic settings = TopicRules.complete(request, Fields.LONGEST_RETENTION);
        catalog.atWriter(WriteRequest.newBuilder().setCreateTopic(settings), () -> store(settings));
        updateDeadLetterSources(name);
        return settings;
    }

    /** For the catalogue's writer. */
    void store(Topic settings) {
        ResourceName name = ResourceName.topic("name", settings.getName());
        catalog.change(change -> {
            allocator.finishCreating(name);
            if (topics.find(name).isPresent()) {
                throw ApiException.alreadyExists(name);
            }
            Listing.checkRoom(catalog.countBeside(Kind.TOPIC, name), MOST_TOPICS, "project", name.collection());
            schemas.checkSettings(settings, Topic.getDefaultInstance());
            // Somebody may have deleted a Kafka topic of this name from under its subscriptions.
            orphan(name, change);
            change.put(new TopicEntry(
                    settings, allocator.allocate(name, Fields.toJava(settings.getMessageRetentionDuration()), change)));
        });
    }

    public Topic get(GetTopicRequest request) {
        return topics.require(ResourceName.topic("topic", request.getTopic()))
                .entry()
                .settings();
    }

    public Topic update(UpdateTopicRequest request) {
        ResourceName name = ResourceName.topic("topic.name", request.getTopic().getName());
        FieldMask mask = Masks.check(request.getUpdateMask(), Topic.getDescriptor(), TopicRules.FIXED);
        return catalog.exclusively(() -> {
            TopicDirectory.Found topic = topics.require(name);
            Topic.Builder merged = Masks.apply(mask, request.getTopic(), topic.entry().settings().toBuilder());
            TopicEntry changed = new TopicEntry(
                    TopicRules.complete(merged.build(), topic.limits().retention()), topic.source());
            schemas.checkSettings(changed.settings(), topic.entry().settings());
            kafkaTopics.keep(topic.source().kafkaTopic(), changed.retention());
            catalog.commit(new Change().put(changed));
            kafkaTopics.releaseUnlessNeeded(topic.source().kafkaTopic());
            return changed.settings();
        });
    }

    public Empty delete(DeleteTopicRequest request) {
        ResourceName name = ResourceName.topic("topic", request.getTopic());
        topics.known(name)
                .map(TopicDirectory.Found::source)
                .filter(Source::owned)
                .ifPresent(kafkaTopics::prepareDeletion);
        catalog.atWriter(WriteRequest.newBuilder().setDeleteTopic(name.toString()), () -> remove(name));
        updateDeadLetterSources(name);
        return Empty.getDefaultInstance();
    }

    /** For the catalogue's writer. */
    void remove(ResourceName name) {
        TopicEntry topic = topics.require(name).entry();
        String kafkaTopic = topic.source().kafkaTopic();
        if (!topic.source().owned()) {
            throw ApiException.precondition("Sluice did not create the Kafka topic " + kafkaTopic
                    + ", so it will not delete it. Use Kafka's own tools.");
        }
        catalog.change(change -> {
            orphan(name, change.remove(topic));
            kafkaTopics.doomIfUnread(kafkaTopic, change);
        });
        kafkaTopics.release(kafkaTopic);
    }

    public ListTopicsResponse list(ListTopicsRequest request) {
        String project = ResourceName.project("project", request.getProject());
        Page<Topic> page =
                Page.of(topics.list(project), request.getPageSize(), request.getPageToken(), Topic::getSerializedSize);
        return ListTopicsResponse.newBuilder()
                .addAllTopics(page.items())
                .setNextPageToken(page.nextToken())
                .build();
    }

    public ListTopicSubscriptionsResponse listSubscriptions(ListTopicSubscriptionsRequest request) {
        ResourceName name = ResourceName.topic("topic", request.getTopic());
        topics.require(name);
        Page<SubscriptionEntry> page = Listing.page(
                catalog.subscriptionsOf(name)
                        .filter(subscription -> !subscription.settings().getDetached()),
                request.getPageSize(),
                request.getPageToken());
        return ListTopicSubscriptionsResponse.newBuilder()
                .addAllSubscriptions(page.map(Entry::name))
                .setNextPageToken(page.nextToken())
                .build();
    }

    public ListTopicSnapshotsResponse listSnapshots(ListTopicSnapshotsRequest request) {
        ResourceName name = ResourceName.topic("topic", request.getTopic());
        topics.require(name);
        Page<SnapshotEntry> page =
                Listing.page(catalog.snapshotsOf(name), request.getPageSize(), request.getPageToken());
        return ListTopicSnapshotsResponse.newBuilder()
                .addAllSnapshots(page.map(Entry::name))
                .setNextPageToken(page.nextToken())
                .build();
    }

    /** Subscribers move messages to a dead-letter topic only while it exists. */
    private void updateDeadLetterSources(ResourceName topic) {
        registry.active().stream()
                .filter(active -> active.settings()
                        .getDeadLetterPolicy()
                        .getDeadLetterTopic()
                        .equals(topic.toString()))
                .forEach(active -> registry.follow(active.resource()));
    }

    private void orphan(ResourceName topic, Change change) {
        catalog.subscriptionsOf(topic).forEach(subscription -> {
            Subscription.Builder settings = subscription.settings().toBuilder().setTopic(ResourceName.DELETED_TOPIC);
            // The backlog was promised the topic's retention, and outlives the topic.
            catalog.topicOf(subscription)
                    .map(TopicEntry::settings)
                    .filter(Topic::hasMessageRetentionDuration)
                    .ifPresent(last -> settings.setTopicMessageRetentionDuration(last.getMessageRetentionDuration()));
            change.put(subscription.withSettings(settings.build()));
        });
        catalog.snapshotsOf(topic)
                .forEach(snapshot -> change.put(snapshot.withSettings(snapshot.settings().toBuilder()
                        .setTopic(ResourceName.DELETED_TOPIC)
                        .build())));
    }
}
