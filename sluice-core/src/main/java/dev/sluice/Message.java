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

    /** 1 the first time, and one more after each failure or lapsed lease. It survives restarts. */
    int attempt();

    /** The record as Kafka holds it. Retries and dead letters use the same bytes, so do not change them. */
    ConsumerRecord<byte[], byte[]> record();

    /**
     * Whether Sluice has taken the message away from this call and interrupted it: its lease lapsed, its partition left, or
     * it was dead-lettered by hand. The call should then commit nothing. Unlike the thread's interrupt, this stays set.
     */
    default boolean isCancelled() {
        return false;
    }
}
