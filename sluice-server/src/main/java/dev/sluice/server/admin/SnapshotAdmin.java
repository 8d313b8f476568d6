package dev.sluice.server.admin;

import com.google.common.collect.Comparators;
import com.google.protobuf.Empty;
import com.google.protobuf.FieldMask;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.CreateSnapshotRequest;
import com.google.pubsub.v1.DeleteSnapshotRequest;
import com.google.pubsub.v1.GetSnapshotRequest;
import com.google.pubsub.v1.ListSnapshotsRequest;
import com.google.pubsub.v1.ListSnapshotsResponse;
import com.google.pubsub.v1.Snapshot;
import com.google.pubsub.v1.UpdateSnapshotRequest;
import dev.sluice.Position;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.Masks;
import dev.sluice.server.api.Page;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Fence;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SnapshotEntry;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.subscriber.Ownership;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.spi.RangeReader;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves the calls on snapshots. */
public final class SnapshotAdmin {
    private static final Logger LOG = LoggerFactory.getLogger(SnapshotAdmin.class);
    private static final int MOST_SNAPSHOTS = 5000;
    private static final Duration LONGEST_LIFE = Duration.ofDays(7);
    private static final Duration SHORTEST_LIFE = Duration.ofHours(1);
    private static final Set<String> FIXED = Set.of("name", "topic", "expire_time");

    private final Catalog catalog;
    private final KafkaSettings kafka;
    private final TopicDirectory topics;
    private final KafkaTopics kafkaTopics;
    private final SubscriberFactory factory;
    private final SubscriberRegistry registry;
    private final Ownership ownership;
    private final Clock clock;

    public SnapshotAdmin(
            Catalog catalog,
            KafkaSettings kafka,
            TopicDirectory topics,
            KafkaTopics kafkaTopics,
            SubscriberFactory factory,
            SubscriberRegistry registry,
            Ownership ownership,
            Clock clock) {
        this.catalog = catalog;
        this.kafka = kafka;
        this.topics = topics;
        this.kafkaTopics = kafkaTopics;
        this.factory = factory;
        this.registry = registry;
        this.ownership = ownership;
        this.clock = clock;
    }

    public Snapshot create(CreateSnapshotRequest request) {
        ResourceName subscriptionName = ResourceName.subscription("subscription", request.getSubscription());
        ResourceName name = request.getName().isEmpty()
                ? ResourceName.generated(subscriptionName.project(), ResourceName.SNAPSHOTS)
                : ResourceName.snapshot("name", request.getName());
        Fields.only(request, Set.of("name", "subscription", "labels"));
        Fields.labels(request.getLabelsMap());

        SubscriptionEntry subscription = registry.attached(subscriptionName);
        if (subscription.topicDeleted()) {
            throw topicDeleted();
        }
        // A server that has lost the subscription knows only old commits.
        Fence fence = ownership.fence(subscriptionName);
        registry.commit(subscriptionName);
        dev.sluice.Snapshot unacked = withoutExpired(subscription, factory.committed(subscription));
        Snapshot settings = Snapshot.newBuilder()
                .setName(name.toString())
                .setTopic(subscription.settings().getTopic())
                .setExpireTime(Timestamps.fromMillis(
                        expiry(subscription.source(), unacked).toEpochMilli()))
                .putAllLabels(request.getLabelsMap())
                .build();
        catalog.change(change -> {
            ResourceName topic = ResourceName.topic("topic", settings.getTopic());
            Listing.checkVacant(catalog, Kind.SNAPSHOT, name, MOST_SNAPSHOTS);
            if (catalog.count(Kind.SNAPSHOT) >= MOST_SNAPSHOTS) {
                Listing.checkRoom(catalog.snapshotsOf(topic).count(), MOST_SNAPSHOTS, "topic", name.collection());
            }
            if (!topics.require(topic).source().equals(subscription.source())) {
                throw topicDeleted();
            }
            change.put(new SnapshotEntry(settings, subscription.source(), unacked))
                    .fencedBy(fence);
        });
        return settings;
    }

    public Snapshot get(GetSnapshotRequest request) {
        return catalog.require(Kind.SNAPSHOT, ResourceName.snapshot("snapshot", request.getSnapshot()))
                .settings();
    }

    public ListSnapshotsResponse list(ListSnapshotsRequest request) {
        String prefix =
                ResourceName.prefix(ResourceName.project("project", request.getProject()), ResourceName.SNAPSHOTS);
        Page<SnapshotEntry> page =
                Listing.page(catalog.byName(Kind.SNAPSHOT, prefix), request.getPageSize(), request.getPageToken());
        return ListSnapshotsResponse.newBuilder()
                .addAllSnapshots(page.map(SnapshotEntry::settings))
                .setNextPageToken(page.nextToken())
                .build();
    }

    public Snapshot update(UpdateSnapshotRequest request) {
        ResourceName name =
                ResourceName.snapshot("snapshot.name", request.getSnapshot().getName());
        FieldMask mask = Masks.check(request.getUpdateMask(), Snapshot.getDescriptor(), FIXED);
        return catalog.exclusively(() -> {
            SnapshotEntry snapshot = catalog.require(Kind.SNAPSHOT, name);
            Snapshot settings = Masks.apply(mask, request.getSnapshot(), snapshot.settings().toBuilder())
                    .build();
            Fields.labels(settings.getLabelsMap());
            catalog.commit(new Change().put(snapshot.withSettings(settings)));
            return settings;
        });
    }

    public Empty delete(DeleteSnapshotRequest request) {
        ResourceName name = ResourceName.snapshot("snapshot", request.getSnapshot());
        return catalog.exclusively(() -> {
            SnapshotEntry snapshot = catalog.require(Kind.SNAPSHOT, name);
            catalog.commit(new Change().remove(snapshot));
            kafkaTopics.releaseUnlessNeeded(snapshot.source().kafkaTopic());
            return Empty.getDefaultInstance();
        });
    }

    boolean isExpired(SnapshotEntry snapshot) {
        return snapshot.expiresAt().isBefore(clock.instant());
    }

    /** Deletes it, unless it is gone or another has taken its name. */
    void expire(SnapshotEntry snapshot) {
        catalog.exclusively(() -> catalog.find(Kind.SNAPSHOT, snapshot.name())
                        .filter(latest -> latest.expiresAt().equals(snapshot.expiresAt()))
                        .map(latest -> delete(DeleteSnapshotRequest.newBuilder()
                                .setSnapshot(latest.name())
                                .build())))
                .ifPresent(
                        deleted -> LOG.warn("Deleted {}, which expired at {}", snapshot.name(), snapshot.expiresAt()));
    }

    private dev.sluice.Snapshot withoutExpired(SubscriptionEntry subscription, dev.sluice.Snapshot unacked) {
        Instant now = clock.instant();
        if (!subscription.source().owned()
                || now.isBefore(subscription.position().heldUntil())) {
            return unacked;
        }
        Position oldest = Position.time(now.minus(catalog.retention(subscription)));
        return unacked.ackedBefore(factory.locate(subscription.source(), oldest).offsets());
    }

    /** A snapshot lives until its oldest message is a week old, or is due to leave a Kafka topic that is not Sluice's. */
    private Instant expiry(Source source, dev.sluice.Snapshot unacked) {
        Instant now = clock.instant();
        Instant oldest = oldestTimestamp(unacked.offsets()).orElse(now);
        Duration kept = source.owned() ? LONGEST_LIFE : topics.kept(source);
        Instant expiry = Comparators.min(Comparators.min(oldest, now).plus(kept), now.plus(LONGEST_LIFE));
        if (expiry.isBefore(now.plus(SHORTEST_LIFE))) {
            throw ApiException.precondition("The snapshot would expire in less than an hour, at " + expiry
                    + ", because the subscription's oldest unacked message is kept no longer.");
        }
        return expiry;
    }

    /** The earliest timestamp among the first records at or after these offsets. Empty if there are none. */
    private Optional<Instant> oldestTimestamp(Map<TopicPartition, Long> offsets) {
        try (RangeReader reader = kafka.newReader()) {
            return offsets.entrySet().stream()
                    .flatMap(from -> reader.first(from.getKey(), from.getValue(), Long.MAX_VALUE).stream())
                    .map(record -> Instant.ofEpochMilli(record.timestamp()))
                    .min(Comparator.naturalOrder());
        }
    }

    private static ApiException topicDeleted() {
        return ApiException.precondition("The subscription's topic is deleted.");
    }
}
