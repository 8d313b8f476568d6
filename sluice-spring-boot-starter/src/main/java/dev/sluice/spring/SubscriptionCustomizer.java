package dev.sluice.spring;

import dev.sluice.Subscription;

/** A bean of this type sees each subscription just before it starts, and may change any setting but the deserializers. */
@FunctionalInterface
public interface SubscriptionCustomizer {
    void customize(String name, Subscription<?, ?> subscription);
}
