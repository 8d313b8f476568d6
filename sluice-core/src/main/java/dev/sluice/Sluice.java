package dev.sluice;

import dev.sluice.internal.admin.ClusterAdmin;
import dev.sluice.internal.config.Checks;
import java.util.Map;

/** The library's entry point, which makes a {@link Subscription} or a {@link SluiceAdmin}. */
public final class Sluice {
    private Sluice() {}

    /** Describes the subscription of this name, which is its Kafka group id. */
    public static Subscription<byte[], byte[]> subscription(String name) {
        return new Subscription<>(Checks.subscription(name));
    }

    /** Describes a subscription with no group: it reads every partition itself and stores nothing in Kafka. */
    public static Subscription<byte[], byte[]> withoutGroup() {
        return new Subscription<>(null);
    }

    /** Connects to a cluster, to look at and command its subscriptions. The servers are given as {@code host:port,host:port}. */
    public static SluiceAdmin admin(String bootstrapServers) {
        return admin(Map.of("bootstrap.servers", bootstrapServers));
    }

    /** As {@link #admin(String)}, with Kafka consumer settings as for {@link Subscription#kafka(Map)}. */
    public static SluiceAdmin admin(Map<String, ?> properties) {
        return new ClusterAdmin(properties);
    }
}
