package dev.sluice.server.delivery;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.catalog.SubscriptionEntry;
import java.util.List;
import java.util.Optional;

/** Says which {@link Courier}, if any, delivers a subscription. */
public final class Couriers {
    private final List<Courier> all;

    public Couriers(List<Courier> all) {
        this.all = List.copyOf(all);
    }

    /**
     * Checks and completes the part of the settings that says where messages go.
     *
     * @param before the settings that these replace, or the default instance
     */
    public Subscription complete(Subscription settings, Subscription before) {
        return complete(
                all.stream()
                        .map(courier -> new Destination(courier::serves, courier::complete))
                        .toList(),
                settings,
                before);
    }

    /** The same, by these destinations' rules. */
    public static Subscription complete(List<Destination> destinations, Subscription settings, Subscription before) {
        List<Destination> serving = destinations.stream()
                .filter(destination -> destination.serves().test(settings))
                .toList();
        if (serving.size() > 1) {
            throw invalid("Only one of push_config, bigquery_config and cloud_storage_config", "may be set");
        }
        Subscription.Builder completed = settings.toBuilder();
        if (settings.getPushConfig().getPushEndpoint().isEmpty()) {
            if (settings.getPushConfig().hasOidcToken()
                    || settings.getPushConfig().hasNoWrapper()) {
                throw invalid("push_config.push_endpoint", "must be given with oidc_token or no_wrapper");
            }
            completed.setPushConfig(PushConfig.getDefaultInstance());
        }
        for (Destination destination : serving) {
            if (settings.getEnableExactlyOnceDelivery()) {
                throw invalid("enable_exactly_once_delivery", "is for pull subscriptions only");
            }
            destination.complete().accept(completed, before);
        }
        return completed.build();
    }

    /** See {@link Courier#requirePositionInKafka}. */
    public void requirePositionInKafka(SubscriptionEntry subscription) {
        of(subscription.settings()).ifPresent(courier -> courier.requirePositionInKafka(subscription));
    }

    /** Empty for a pull subscription. */
    Optional<Courier> of(Subscription settings) {
        return all.stream().filter(courier -> courier.serves(settings)).findFirst();
    }

    /** The settings that a round has to be restarted for. Empty for a pull subscription. */
    Optional<Subscription> orders(Subscription settings) {
        return of(settings)
                .map(courier -> settings.toBuilder()
                        .clearLabels()
                        .clearExpirationPolicy()
                        .clearMessageRetentionDuration()
                        .clearRetainAckedMessages()
                        .build());
    }
}
