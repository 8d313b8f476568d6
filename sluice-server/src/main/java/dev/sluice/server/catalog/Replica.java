package dev.sluice.server.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.RangeReader;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.common.TopicPartition;

/** Keeps the entries in step with the catalogue's log, and knows when they last were. Thread-safe, and blocks. */
final class Replica implements AutoCloseable {
    private static final TopicPartition PARTITION = new TopicPartition(CatalogLog.NAME, 0);

    /** Kafka drops the record of a removal after a day, so a replica that is far behind reads everything again. */
    static final long FAR_BEHIND = Duration.ofHours(1).toNanos();

    private final RangeReader reader;
    private final Entries entries;
    private final Runnable onOthersChange;
    private final ReentrantLock lock = new ReentrantLock(true);
    private boolean closed;
    private volatile boolean writing;
    private volatile long position;
    private volatile long currentAt = System.nanoTime() - FAR_BEHIND;

    Replica(KafkaSettings settings, Entries entries, Runnable onOthersChange) {
        this.reader = settings.newReader();
        this.entries = entries;
        this.onOthersChange = onOthersChange;
    }

    /** Everything before this offset shows. */
    long position() {
        return position;
    }

    /** Whether all that Kafka showed this long ago shows here. Never blocks. */
    boolean isCurrentWithin(long nanos) {
        return System.nanoTime() - currentAt < nanos;
    }

    /** Reads to the end of the log, and returns the {@link #position}. */
    long refresh() {
        lock.lock();
        try {
            long began = System.nanoTime();
            if (closed) {
                throw ApiException.stopping();
            }
            long end = reader.endOffset(PARTITION);
            if (writing && end > position) {
                // That is this server's own change, which is about to show, or else the write is about to fail.
                return position;
            }
            boolean anew = !isCurrentWithin(FAR_BEHIND);
            if (anew || end > position) {
                Map<String, Optional<Entry>> writes = read(anew ? 0 : position, end);
                if (anew) {
                    entries.keys().forEach(key -> writes.putIfAbsent(key, Optional.empty()));
                }
                if (!writes.isEmpty()) {
                    onOthersChange.run();
                    entries.apply(writes);
                }
                position = end;
            }
            currentAt = began;
            return position;
        } finally {
            lock.unlock();
        }
    }

    /** Reads until Kafka shows this offset, which it does a moment after it has confirmed the write. */
    void refreshTo(long offset) {
        KafkaAdmin.awaitTrue("a change to the catalogue", KafkaSettings.PATIENCE, () -> refresh() >= offset);
    }

    /** Stores the change and shows it. Returns the offset after it. One that Kafka is slow to take lets the lease be renewed. */
    long write(CatalogLog log, Change change) {
        locked(() -> writing = true);
        try {
            long after = log.write(change);
            locked(() -> {
                entries.apply(change.writes());
                position = after;
            });
            return after;
        } finally {
            writing = false;
        }
    }

    private void locked(Runnable step) {
        lock.lock();
        try {
            step.run();
        } finally {
            lock.unlock();
        }
    }

    /** Call it once the threads that read have been interrupted. */
    @Override
    public void close() {
        locked(() -> {
            closed = true;
            reader.close();
        });
    }

    /** The end lies between two changes, so none is read in part. */
    private Map<String, Optional<Entry>> read(long from, long end) {
        Map<String, Optional<byte[]>> values = new LinkedHashMap<>();
        reader.read(
                PARTITION,
                from,
                end,
                record -> values.put(new String(record.key(), UTF_8), Optional.ofNullable(record.value())));
        Map<String, Optional<Entry>> writes = new LinkedHashMap<>();
        values.forEach((key, value) -> writes.put(key, value.map(bytes -> Kind.decode(key, bytes))));
        return writes;
    }
}
