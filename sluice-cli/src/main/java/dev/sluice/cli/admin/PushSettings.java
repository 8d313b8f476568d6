package dev.sluice.cli.admin;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that make a subscription a push subscription. */
final class PushSettings {
    @Option(
            names = "--push-endpoint",
            paramLabel = "URL",
            description = "POST each message to this URL. The ack deadline is the timeout.")
    @Nullable
    String endpoint;

    @Option(names = "--push-no-wrapper", description = "Send the data alone as the body, not wrapped in JSON.")
    boolean noWrapper;

    @Option(
            names = "--push-write-metadata",
            description = "As --push-no-wrapper, with the attributes, id, time and key as headers.")
    boolean writeMetadata;

    @Option(
            names = "--push-auth-email",
            paramLabel = "EMAIL",
            description = "Send a signed OpenID Connect token that names this account.")
    @Nullable
    String email;

    @Option(
            names = "--push-auth-audience",
            paramLabel = "TEXT",
            description = "That token's audience (default: the endpoint's URL).")
    String audience = "";

    /** The push config as the API's JSON has it. It is empty for a pull subscription. */
    Map<String, Object> toRequest(RequestContext context) {
        Map<String, Object> config = new LinkedHashMap<>();
        if (noWrapper || writeMetadata) {
            config.put("noWrapper", Map.of("writeMetadata", writeMetadata));
        }
        if (email != null) {
            config.put("oidcToken", Map.of("serviceAccountEmail", email, "audience", audience));
        } else if (!audience.isEmpty()) {
            throw context.misuse("--push-auth-audience", "--push-auth-audience needs --push-auth-email");
        }
        if (endpoint != null) {
            config.put("pushEndpoint", endpoint);
        }
        if (endpoint == null ? !config.isEmpty() : endpoint.isEmpty()) {
            throw context.misuse("Push needs a URL in --push-endpoint");
        }
        return config;
    }
}
