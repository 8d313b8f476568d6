package dev.sluice.cli.admin;

import java.util.Map;

/** The options of a command that creates a resource. A server's file declares one with the same options. */
public interface ResourceSettings {
    static ResourceSettings ofTopic() {
        return new TopicSettings();
    }

    static ResourceSettings ofSubscription() {
        return new SubscriptionSettings();
    }

    /** The resource as the API's JSON has it, without its name. */
    Map<String, Object> toRequest(Scope scope);
}
