package dev.sluice.server.subscriber;

import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Fence;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.spi.CommitStore;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** Which subscriptions this server is to deliver, and where their commits go. Thread-safe. */
public interface Ownership {
    /** Hears when subscriptions come to this server or leave it. The calls come one at a time, and may block. */
    interface Listener {
        /** These are about to move. Pauses them, and gives their clients a short time to settle what they hold. */
        void settle(Predicate<String> names);

        /** These are no longer owned. Returns once they have closed. They can still commit, unless they were lost. */
        void close(Predicate<String> names);

        /** This server owns more than before. */
        void start();
    }

    /** Never blocks. A server that was frozen may say true until Kafka has told it otherwise. */
    boolean owns(String name);

    /** Throws UNAVAILABLE unless Kafka has lately confirmed that the subscription is this server's. It may wait for that. */
    void claim(ResourceName subscription);

    /**
     * Gives the subscription's commits. Never blocks, and is cheap to repeat. The store works until the subscription next leaves
     * this server. A subscription that has never committed to one starts with the commits of its consumer group.
     */
    CompletableFuture<CommitStore> open(SubscriptionEntry subscription);

    /** Removes the commits and the consumer group of a subscription that has been detached. Never blocks. */
    void drop(SubscriptionEntry subscription);

    /** For a change that is worked out from the subscription's commits. Take the fence before reading those. */
    Fence fence(ResourceName subscription);

    /** How many servers share the subscriptions. */
    int serverCount();
}
