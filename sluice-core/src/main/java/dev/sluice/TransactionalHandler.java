package dev.sluice;

import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Turns one message into any number of records. Returning commits them in one transaction with the ack. Throwing drops
 * them and nacks the message.
 */
@FunctionalInterface
public interface TransactionalHandler<K, V, A, B> {
    void handle(Message<K, V> message, Output<A, B> output) throws Exception;

    /** Collects the records of one call. It is valid only until that call returns. */
    interface Output<A, B> {
        void emit(ProducerRecord<A, B> record);

        default void emit(String topic, @Nullable A key, @Nullable B value) {
            emit(new ProducerRecord<>(topic, key, value));
        }
    }
}
