package dev.sluice.server.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Requests;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.CatalogChange;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.RangeReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the entries in step with the catalogue's log, and knows when they last were. Thread-safe. Its own thread reads the log
 * several times a second, and at once when somebody asks. All who ask during one read share the next.
 */
final class Replica implements AutoCloseable {
    /** Kafka drops the record of a removal after a day, so a replica that is far behind reads everything again. */
    static final Duration FAR_BEHIND = Duration.ofHours(1);

    private static final Logger LOG = LoggerFactory.getLogger(Replica.class);
    private static final Duration INTERVAL = Duration.ofMillis(200);

    private final KafkaSettings settings;
    private final Entries entries;
    private final Thread thread = new Thread(this::run, "sluice-catalog");
    private final Requests requests = new Requests();

    /** Held while the entries change, and never while Kafka is asked. */
    private final Object applying = new Object();

    private volatile long position;
    private volatile long currentAt = System.nanoTime() - FAR_BEHIND.toNanos();
    private volatile String whyBehind = "";
    private volatile boolean closed;

    Replica(KafkaSettings settings, Entries entries) {
        this.settings = settings;
        this.entries = entries;
        thread.setDaemon(true);
    }

    /** Returns once the whole log has been read. */
    void start() {
        CompletableFuture<Void> first = requests.add();
        thread.start();
        Failures.await(first);
    }

    /** Everything before this offset shows. */
    long position() {
        return position;
    }

    /** Whether all that Kafka showed this long ago shows here. Never blocks. */
    boolean isCurrentWithin(Duration age) {
        return System.nanoTime() - currentAt < age.toNanos();
    }

    /** Why the last read failed, or else empty. */
    String whyBehind() {
        return whyBehind;
    }

    /** Completes, on the replica's thread, once all that Kafka shows now shows here. */
    CompletableFuture<Void> readToEnd() {
        return requests.add().orTimeout(KafkaSettings.PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Reads until Kafka shows this offset, which it does a moment after it has confirmed the write. Blocks. */
    void readTo(long offset) {
        KafkaAdmin.awaitTrue("a change to the catalogue", KafkaSettings.PATIENCE, () -> {
            if (position < offset) {
                Failures.await(requests.add(), KafkaSettings.PATIENCE);
            }
            return position >= offset;
        });
    }

    /** Stores the change and shows it, without waiting to read it back. Returns the offset after it. */
    long write(CatalogLog log, CatalogChange change) {
        // Decoding comes first, so that nothing is stored that would stop this server.
        Map<String, Optional<Entries.Row>> rows = new LinkedHashMap<>();
        change.getWritesMap()
                .forEach((key, value) -> rows.put(
                        key,
                        value.isEmpty()
                                ? Optional.empty()
                                : Optional.of(Entries.Row.decode(key, value.toByteArray()))));
        long after = log.write(change);
        List<Entries.Write> writes = new ArrayList<>();
        rows.forEach((key, row) -> writes.add(new Entries.Write(key, row.orElse(null), after)));
        synchronized (applying) {
            if (position < after) {
                entries.apply(writes);
                position = after;
            }
        }
        return after;
    }

    @Override
    public void close() {
        closed = true;
        requests.close(ApiException.stopping());
        thread.interrupt();
        Uninterruptibles.joinUninterruptibly(thread, Duration.ofSeconds(2));
    }

    private void run() {
        try (RangeReader reader = settings.newReader()) {
            while (!closed) {
                requests.await(INTERVAL);
                CompletableFuture<Void> round = requests.take();
                try {
                    refresh(reader);
                    whyBehind = "";
                    round.complete(null);
                } catch (RuntimeException | Error e) {
                    noteFailure(e);
                    round.completeExceptionally(e);
                }
            }
            // The interrupt has done its work, and would only keep the reader from closing.
            Thread.interrupted();
        }
    }

    private void noteFailure(Throwable failure) {
        String why = String.valueOf(failure.getMessage());
        if (whyBehind.isEmpty() && !closed && isCurrentWithin(FAR_BEHIND)) {
            LOG.warn("Cannot read the catalogue, so calls get UNAVAILABLE until that works: {}", why);
        }
        whyBehind = why;
    }

    /** The end lies between two transactions, so no change is read in part. */
    private void refresh(RangeReader reader) {
        long began = System.nanoTime();
        boolean anew = !isCurrentWithin(FAR_BEHIND);
        long from = position;
        long end = reader.endOffset(CatalogLog.PARTITION);
        Map<String, ConsumerRecord<byte[], byte[]>> latest = new LinkedHashMap<>();
        if (anew || end > from) {
            reader.read(
                    CatalogLog.PARTITION,
                    anew ? 0 : from,
                    end,
                    record -> latest.put(new String(record.key(), UTF_8), record));
        }
        synchronized (applying) {
            if (anew && end < position) {
                throw new KafkaException("the catalogue changed while it was read from its beginning");
            }
            apply(latest, anew, end);
        }
        currentAt = began;
    }

    private void apply(Map<String, ConsumerRecord<byte[], byte[]>> latest, boolean anew, long end) {
        List<Entries.Write> writes = new ArrayList<>();
        latest.forEach((key, record) -> {
            // This server's own writes may have been applied during the read.
            if (anew || record.offset() >= position) {
                byte[] value = record.value();
                writes.add(new Entries.Write(
                        key, value == null ? null : Entries.Row.decode(key, value), record.offset() + 1));
            }
        });
        if (anew) {
            entries.assumeAllWrittenBefore(end);
            entries.keys()
                    .filter(key -> !latest.containsKey(key))
                    .forEach(key -> writes.add(new Entries.Write(key, null, end)));
        }
        if (!writes.isEmpty()) {
            entries.apply(writes);
        }
        position = Math.max(position, end);
    }
}
