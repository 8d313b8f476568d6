package dev.sluice;

/** Takes one message, to settle it now or later. Returning leaves it leased and throwing nacks it. */
@FunctionalInterface
public interface ManualHandler<K, V> {
    void handle(Delivery<K, V> delivery) throws Exception;
}
