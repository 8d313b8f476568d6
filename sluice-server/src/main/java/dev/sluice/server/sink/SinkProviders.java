package dev.sluice.server.sink;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.catalog.SubscriptionEntry;
import java.util.List;
import java.util.Optional;

/** Says which {@link SinkProvider}, if any, delivers a subscription. */
public final class SinkProviders {
    private final List<SinkProvider> all;

    public SinkProviders(List<SinkProvider> all) {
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
                        .map(provider -> new SinkRules(provider::serves, provider::complete))
                        .toList(),
                settings,
                before);
    }

    /** Does the same by these rules, which need no running server. */
    public static Subscription complete(List<SinkRules> rules, Subscription settings, Subscription before) {
        List<SinkRules> serving =
                rules.stream().filter(own -> own.serves().test(settings)).toList();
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
        for (SinkRules own : serving) {
            if (settings.getEnableExactlyOnceDelivery()) {
                throw invalid("enable_exactly_once_delivery", "is for pull subscriptions only");
            }
            own.complete().accept(completed, before);
        }
        return completed.build();
    }

    /** See {@link SinkProvider#requirePositionInKafka}. */
    public void requirePositionInKafka(SubscriptionEntry subscription) {
        of(subscription.settings()).ifPresent(provider -> provider.requirePositionInKafka(subscription));
    }

    /** Empty for a pull subscription. */
    public Optional<SinkProvider> of(Subscription settings) {
        return all.stream().filter(provider -> provider.serves(settings)).findFirst();
    }

    /** The settings that a sink has to be restarted for. Empty for a pull subscription. */
    public Optional<Subscription> restartSettings(Subscription settings) {
        return of(settings)
                .map(provider -> settings.toBuilder()
                        .clearLabels()
                        .clearExpirationPolicy()
                        .clearMessageRetentionDuration()
                        .clearRetainAckedMessages()
                        .build());
    }
}
