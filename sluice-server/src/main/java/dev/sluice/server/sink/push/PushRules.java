package dev.sluice.server.sink.push;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.PushConfig;
import dev.sluice.server.api.Fields;
import java.util.Set;

/** What a push config may be. */
final class PushRules {
    private static final String VERSION = "x-goog-version";
    /** These two have the same format. */
    private static final Set<String> VERSIONS = Set.of("v1", "v1beta2");

    private static final int MAX_CLAIM_BYTES = 1024;

    private PushRules() {}

    /** Checks the config of a push subscription, and returns it as it is stored. */
    static PushConfig complete(PushConfig config, PushConfig before) {
        Fields.only(config, Set.of("push_endpoint", "attributes", "oidc_token", "pubsub_wrapper", "no_wrapper"));
        PushUrl.parse(config.getPushEndpoint());
        config.getAttributesMap().forEach((key, value) -> {
            if (!key.equals(VERSION) || !VERSIONS.contains(value)) {
                throw invalid(
                        "push_config.attributes",
                        "may only set " + VERSION + " to v1 or v1beta2, but sets '" + key + "' to '" + value + "'");
            }
        });
        if (config.hasOidcToken()) {
            PushConfig.OidcToken token = config.getOidcToken();
            String field = "push_config.oidc_token.";
            Fields.atMostBytes(field + "audience", token.getAudienceBytes().size(), MAX_CLAIM_BYTES);
            Fields.atMostBytes(
                    field + "service_account_email",
                    token.getServiceAccountEmailBytes().size(),
                    MAX_CLAIM_BYTES);
            if (!token.getServiceAccountEmail().matches("[^@\\s]+@[^@\\s]+")) {
                throw invalid(
                        field + "service_account_email",
                        "must be an email address, but is '" + token.getServiceAccountEmail() + "'");
            }
        }
        String version = config.getAttributesOrDefault(VERSION, before.getAttributesOrDefault(VERSION, "v1"));
        return config.toBuilder().putAttributes(VERSION, version).build();
    }
}
