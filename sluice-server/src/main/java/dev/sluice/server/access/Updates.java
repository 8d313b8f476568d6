package dev.sluice.server.access;

import com.google.protobuf.FieldMask;
import com.google.protobuf.Message;
import com.google.protobuf.util.FieldMaskUtil;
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
 * The rules for updates. Changing any part of a field needs the right to all that the field then names: a new endpoint
 * alone would be sent the tokens of the identity that is there already.
 *
 * <p>The request is widened to whole fields, so that what is stored is what was checked, whatever changes meanwhile.
 */
record Updates(Rights rights, Catalog catalog) {
    UpdateTopicRequest ofTopic(Principal who, UpdateTopicRequest request) {
        String name = request.getTopic().getName();
        rights.require(who, List.of(new Need(Permission.TOPICS_UPDATE, name)));
        FieldMask mask = Masks.check(request.getUpdateMask(), Topic.getDescriptor(), TopicRules.FIXED);
        catalog.requireCurrent();
        Topic before = catalog.find(Kind.TOPIC, name).map(TopicEntry::settings).orElse(Topic.getDefaultInstance());
        Topic touched = touched(mask, request.getTopic(), before);
        rights.require(who, Needs.toAttach(touched));
        return request.toBuilder()
                .setTopic(touched.toBuilder().setName(name))
                .setUpdateMask(wholeFields(mask))
                .build();
    }

    UpdateSubscriptionRequest ofSubscription(Principal who, UpdateSubscriptionRequest request) {
        String name = request.getSubscription().getName();
        rights.require(who, List.of(new Need(Permission.SUBSCRIPTIONS_UPDATE, name)));
        FieldMask mask = Masks.check(request.getUpdateMask(), Subscription.getDescriptor(), SubscriptionRules.FIXED);
        catalog.requireCurrent();
        Subscription before = catalog.find(Kind.SUBSCRIPTION, name)
                .map(SubscriptionEntry::settings)
                .orElse(Subscription.getDefaultInstance());
        Subscription touched = touched(mask, request.getSubscription(), before);
        rights.require(who, Needs.toAttach(touched));
        return request.toBuilder()
                .setSubscription(touched.toBuilder().setName(name))
                .setUpdateMask(wholeFields(mask))
                .build();
    }

    /** The fields that the update touches, as they will be after it. */
    @SuppressWarnings("unchecked") // A message's builder builds its own type.
    private static <M extends Message> M touched(FieldMask mask, M update, M before) {
        return FieldMaskUtil.trim(wholeFields(mask), (M)
                Masks.apply(mask, update, before.toBuilder()).build());
    }

    private static FieldMask wholeFields(FieldMask mask) {
        return FieldMaskUtil.fromStringList(mask.getPathsList().stream()
                .map(path -> path.split("\\.", 2)[0])
                .distinct()
                .toList());
    }
}
