package dev.sluice;

import java.time.Instant;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** One Kafka record, decoded, on one attempt to handle it. */
public interface Message<K, V> {
    /** The key, or null if the record has none. */
    @Nullable
    K key();

    /** The value, or null for a tombstone. */
    @Nullable
    V value();

    Headers headers();

    String topic();

    int partition();

    long offset();

    Instant timestamp();

    /**
     * The number of this attempt: 1 at first, and one more after each failure or lapsed lease. The count survives
     * restarts.
     */
    int attempt();

    /** The record as Kafka holds it. Retries and dead letters use the same bytes, so do not change them. */
    ConsumerRecord<byte[], byte[]> record();

    /**
     * Whether Sluice has taken the message back and interrupted this call, because the lease lapsed, the partition was
     * revoked or lost, or the message was dead-lettered by hand. The handler should then not commit its work. Unlike
     * the thread's interrupt flag, this is never cleared.
     */
    default boolean isCancelled() {
        return false;
    }
}
