package dev.sluice;

/**
 * Handles several messages. Returning acks all that were not {@linkplain Batch#fail failed}. After a throw the batch is
 * split and tried in halves, so that only a message that fails alone uses up an attempt.
 */
@FunctionalInterface
public interface BatchHandler<K, V> {
    void handle(Batch<K, V> batch) throws Exception;
}
