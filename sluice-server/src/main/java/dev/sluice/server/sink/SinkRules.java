package dev.sluice.server.sink;

import com.google.pubsub.v1.Subscription;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/** The part of a {@link SinkProvider} that judges settings, which can then be had without a running server. */
public record SinkRules(Predicate<Subscription> serves, BiConsumer<Subscription.Builder, Subscription> complete) {}
