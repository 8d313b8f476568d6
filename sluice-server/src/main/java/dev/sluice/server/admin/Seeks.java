package dev.sluice.server.admin;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.collect.Comparators;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.SeekResponse;
import dev.sluice.Position;
import dev.sluice.SeekEffect;
import dev.sluice.Snapshot;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Fence;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SnapshotEntry;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.StoredPosition;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.subscriber.Ownership;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.spi.KafkaAdmin;
import java.time.Clock;
import java.time.Instant;
import java.util.function.BiFunction;
import org.apache.kafka.clients.admin.OffsetSpec;

/**
 * Serves seeks. A seek is one write to the catalogue, of a position with the next epoch, so it happens entirely or not
 * at all.
 */
public final class Seeks {
    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final SubscriberFactory factory;
    private final SubscriberRegistry registry;
    private final Ownership ownership;
    private final Clock clock;

    private record Target(Snapshot unacked, Instant heldUntil) {}

    public Seeks(
            Catalog catalog,
            KafkaAdmin admin,
            SubscriberFactory factory,
            SubscriberRegistry registry,
            Ownership ownership,
            Clock clock) {
        this.catalog = catalog;
        this.admin = admin;
        this.factory = factory;
        this.registry = registry;
        this.ownership = ownership;
        this.clock = clock;
    }

    public SeekResponse seek(SeekRequest request) {
        ResourceName name = ResourceName.subscription("subscription", request.getSubscription());
        if (request.getTargetCase() == SeekRequest.TargetCase.TARGET_NOT_SET) {
            throw invalid("time or snapshot", "must be given");
        }
        if (request.hasTime() && !Timestamps.isValid(request.getTime())) {
            throw invalid("time", "is not a valid timestamp");
        }
        seek(request, name, (subscription, target) -> SeekEffect.NONE);
        return SeekResponse.getDefaultInstance();
    }

    /** Says what a seek changes, and makes that change if told to. The request's target must be valid. */
    public SeekEffect count(SeekRequest request, boolean apply) {
        ResourceName name = ResourceName.subscription("subscription", request.getSubscription());
        if (apply) {
            return seek(request, name, this::effect);
        }
        SubscriptionEntry subscription = registry.attached(name);
        registry.commit(name);
        return effect(subscription, target(request, subscription));
    }

    /** Whether a seek to a time can bring back an acked message. */
    public boolean keepsAcked(SubscriptionEntry subscription) {
        return topicRetains(subscription) || subscription.settings().getRetainAckedMessages();
    }

    private SeekEffect seek(
            SeekRequest request, ResourceName name, BiFunction<SubscriptionEntry, Target, SeekEffect> count) {
        if (request.hasSnapshot()) {
            // A seek that is refused must not disturb the subscriber.
            toSnapshot(ResourceName.snapshot("snapshot", request.getSnapshot()), name);
        }
        return registry.whileStopped(name, () -> {
            Fence fence = ownership.fence(name);
            SubscriptionEntry subscription = registry.attached(name);
            Target target = target(request, subscription);
            SeekEffect effect = count.apply(subscription, target);
            move(subscription, target, fence);
            return effect;
        });
    }

    private Target target(SeekRequest request, SubscriptionEntry subscription) {
        return request.hasTime()
                ? toTime(Fields.toJava(request.getTime()), subscription)
                : toSnapshot(ResourceName.snapshot("snapshot", request.getSnapshot()), subscription.resource());
    }

    private SeekEffect effect(SubscriptionEntry subscription, Target target) {
        Snapshot before = factory.committed(subscription);
        return SeekEffect.between(
                before, target.unacked(), admin.offsets(before.offsets().keySet(), OffsetSpec.earliest()));
    }

    private boolean topicRetains(SubscriptionEntry subscription) {
        return !subscription.source().owned()
                || catalog.topicOf(subscription)
                        .filter(topic -> !topic.retention().isZero())
                        .isPresent();
    }

    private Target toSnapshot(ResourceName snapshotName, ResourceName name) {
        SubscriptionEntry subscription = registry.attached(name);
        SnapshotEntry snapshot = catalog.require(Kind.SNAPSHOT, snapshotName);
        if (!snapshot.source().equals(subscription.source())) {
            throw ApiException.precondition("The snapshot is of another topic than the subscription: "
                    + snapshot.settings().getTopic() + ".");
        }
        return new Target(snapshot.unacked(), snapshot.expiresAt());
    }

    private Target toTime(Instant time, SubscriptionEntry subscription) {
        Source source = subscription.source();
        Instant retained = source.owned() ? clock.instant().minus(catalog.retention(subscription)) : Instant.EPOCH;
        Snapshot atTime = factory.locate(source, Position.time(Comparators.max(time, retained)));
        Snapshot unacked;
        if (topicRetains(subscription)) {
            unacked = atTime.ackedBefore(source.starts());
        } else if (subscription.settings().getRetainAckedMessages()) {
            unacked = atTime.ackedBefore(subscription.createdAt());
        } else {
            unacked = factory.committed(subscription).ackedBefore(atTime.offsets());
        }
        return new Target(unacked, Instant.EPOCH);
    }

    /** The target may rest on the commits, and a server that has lost the subscription knows only old ones. */
    private void move(SubscriptionEntry subscription, Target target, Fence fence) {
        Instant now = clock.instant();
        catalog.change(change -> {
            SubscriptionEntry latest = catalog.require(Kind.SUBSCRIPTION, subscription.resource());
            if (!latest.sameEpoch(subscription)) {
                throw ApiException.unavailable("The subscription changed meanwhile. Try again.");
            }
            StoredPosition moved =
                    new StoredPosition(latest.position().epoch() + 1, target.unacked(), now, target.heldUntil());
            change.put(latest.withPosition(moved).usedAt(now)).fencedBy(fence);
        });
        // So that Kafka's tools show the new lag. Only a member may commit it: nothing fences a commit from outside.
        registry.startSoon(subscription.resource());
    }
}
