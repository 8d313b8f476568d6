package dev.sluice;

/** Handles one message. Returning acks it and throwing nacks it. It is called from many threads at once. */
@FunctionalInterface
public interface Handler<K, V> {
    void handle(Message<K, V> message) throws Exception;
}
