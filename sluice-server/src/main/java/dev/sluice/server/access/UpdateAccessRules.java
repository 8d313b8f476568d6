package dev.sluice.server.access;

import com.google.protobuf.FieldMask;
import com.google.protobuf.Message;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import com.google.pubsub.v1.UpdateTopicRequest;
import dev.sluice.server.api.Masks;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.api.TopicRules;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.catalog.TopicEntry;
import java.util.List;

/**
 * Says which permissions an update requires. Changing any part of a field requires permission for everything that the
 * field then names. Otherwise a caller could change only a push endpoint, and be sent the tokens of the identity that
 * is already there.
 *
 * <p>The update is aborted if the rest of such a field changes meanwhile, so that what is stored is what was checked.
 */
record UpdateAccessRules(Rights rights, Catalog catalog) {
    UpdateTopicRequest ofTopic(Principal who, UpdateTopicRequest request) {
        String name = request.getTopic().getName();
        rights.require(who, List.of(new RequiredPermission(Permission.TOPICS_UPDATE, name)));
        FieldMask mask = Masks.check(request.getUpdateMask(), Topic.getDescriptor(), TopicRules.FIXED);
        catalog.requireCurrent();
        Topic before = catalog.find(Kind.TOPIC, name).map(TopicEntry::settings).orElse(Topic.getDefaultInstance());
        rights.require(who, RequiredPermissions.toAttach(touched(mask, request.getTopic(), before)));
        return request.toBuilder()
                .setTopic(Masks.onlyOver(before, mask, request.getTopic()))
                .build();
    }

    UpdateSubscriptionRequest ofSubscription(Principal who, UpdateSubscriptionRequest request) {
        String name = request.getSubscription().getName();
        rights.require(who, List.of(new RequiredPermission(Permission.SUBSCRIPTIONS_UPDATE, name)));
        FieldMask mask = Masks.check(request.getUpdateMask(), Subscription.getDescriptor(), SubscriptionRules.FIXED);
        catalog.requireCurrent();
        Subscription before = catalog.find(Kind.SUBSCRIPTION, name)
                .map(SubscriptionEntry::settings)
                .orElse(Subscription.getDefaultInstance());
        rights.require(who, RequiredPermissions.toAttach(touched(mask, request.getSubscription(), before)));
        return request.toBuilder()
                .setSubscription(Masks.onlyOver(before, mask, request.getSubscription()))
                .build();
    }

    /** The fields that the update touches, as they will be after it. */
    @SuppressWarnings("unchecked") // A message's builder builds its own type.
    private static <M extends Message> M touched(FieldMask mask, M update, M before) {
        return Masks.wholeFields(mask.getPathsList().stream(), (M)
                Masks.apply(mask, Masks.onlyOver(before, mask, update), before.toBuilder())
                        .build());
    }
}
