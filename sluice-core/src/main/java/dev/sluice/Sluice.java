package dev.sluice;

/** The library's entry point, which makes a {@link Subscription}. */
public final class Sluice {
    private Sluice() {}

    /** Describes the subscription of this name, which is its Kafka group id. */
    public static Subscription<byte[], byte[]> subscription(String name) {
        if (name.isBlank()) {
            throw new IllegalArgumentException("The subscription's name must not be blank");
        }
        // Kafka's consumer would trim it and its admin client would not, so they would mean different groups.
        if (!name.equals(name.trim())) {
            throw new IllegalArgumentException(
                    "The subscription's name, '" + name + "', must not begin or end with a space");
        }
        return new Subscription<>(name);
    }

    /** Describes a subscription with no group: it reads every partition itself and stores nothing in Kafka. */
    public static Subscription<byte[], byte[]> withoutGroup() {
        return new Subscription<>(null);
    }
}
