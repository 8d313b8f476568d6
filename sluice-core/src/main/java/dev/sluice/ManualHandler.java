package dev.sluice;

/**
 * Receives one message, to settle now or later. If the handler returns, the message stays leased. If it throws, the
 * message is nacked.
 */
@FunctionalInterface
public interface ManualHandler<K, V> {
    void handle(Delivery<K, V> delivery) throws Exception;
}
