package dev.sluice.internal.dispatch;

import dev.sluice.Message;
import dev.sluice.internal.engine.Entry;
import java.time.Instant;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.jspecify.annotations.Nullable;

/** An entry under one lease, as the application sees it. It is made with the lock held, and decoded without. */
class Received<K, V> implements Message<K, V> {
    final Entry entry;
    final long token;
    private final int attempt;
    private @Nullable Headers headers;

    /** The call that it is handed to. A poll has none. */
    @Nullable
    Job job;

    @Nullable
    K key;

    @Nullable
    V value;

    Received(Entry entry) {
        this.entry = entry;
        token = entry.token();
        attempt = entry.failedAttempts() + 1;
    }

    @Override
    public @Nullable K key() {
        return key;
    }

    @Override
    public @Nullable V value() {
        return value;
    }

    /** A copy, so that whatever this attempt does to them, the next one and the dead letter get the original. */
    @Override
    public Headers headers() {
        if (headers == null) {
            headers = new RecordHeaders(entry.record.headers().toArray());
        }
        return headers;
    }

    @Override
    public String topic() {
        return entry.record.topic();
    }

    @Override
    public int partition() {
        return entry.record.partition();
    }

    @Override
    public long offset() {
        return entry.record.offset();
    }

    @Override
    public Instant timestamp() {
        return Instant.ofEpochMilli(entry.record.timestamp());
    }

    @Override
    public int attempt() {
        return attempt;
    }

    @Override
    public ConsumerRecord<byte[], byte[]> record() {
        return entry.record;
    }

    @Override
    public boolean isCancelled() {
        return job != null && job.wasInterrupted();
    }

    @Override
    public String toString() {
        return topic() + "-" + partition() + "@" + offset() + " (attempt " + attempt + ")";
    }
}
