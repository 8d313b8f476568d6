package dev.sluice.cli.admin;

import java.util.Map;

/**
 * The options of a command that creates a resource. The server's settings file declares a resource with the same
 * options.
 */
public interface ResourceSettings {
    static ResourceSettings ofTopic() {
        return new TopicSettings();
    }

    static ResourceSettings ofSubscription() {
        return new SubscriptionSettings();
    }

    /** The resource as the API's JSON has it, without its name. */
    Map<String, Object> toRequest(RequestContext context);
}
