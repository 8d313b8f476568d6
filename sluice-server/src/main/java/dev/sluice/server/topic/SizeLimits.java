package dev.sluice.server.topic;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * The largest record that each Kafka topic of Sluice's own takes. The cluster may have allowed less than was asked for, and an operator
 * may change it. Thread-safe.
 */
final class SizeLimits {
    private static final long MAX_AGE = Duration.ofMinutes(1).toNanos();

    private final Function<String, CompletableFuture<Integer>> readFromKafka;
    private final LongSupplier nanoTime;
    private final Cache<Source, Limit> limits =
            CacheBuilder.newBuilder().expireAfterAccess(Duration.ofHours(1)).build();

    private record Limit(int bytes, long readAt) {}

    SizeLimits(Function<String, CompletableFuture<Integer>> readFromKafka, LongSupplier nanoTime) {
        this.readFromKafka = readFromKafka;
        this.nanoTime = nanoTime;
    }

    /** Until Kafka has told, it is what Sluice asks for when it makes a Kafka topic. */
    int of(Source source) {
        Limit known = limits.getIfPresent(source);
        return known == null ? KafkaSettings.MAX_RECORD_BYTES : known.bytes();
    }

    /** Never blocks. An old limit serves while the new one is read, so that publishes wait only once. */
    @SuppressWarnings("FutureReturnValueIgnored") // After a failure the old limit serves for another while.
    boolean isKnown(Source source) {
        Limit known = limits.getIfPresent(source);
        if (known != null && nanoTime.getAsLong() - known.readAt() > MAX_AGE) {
            store(source, known.bytes());
            read(source);
        }
        return known != null;
    }

    /** Waits for Kafka only if no limit is known. */
    int await(Source source) {
        if (!isKnown(source)) {
            Failures.await(read(source));
        }
        return of(source);
    }

    private CompletableFuture<Void> read(Source source) {
        return readFromKafka
                .apply(source.kafkaTopic())
                .exceptionally(failure -> of(source))
                .thenAccept(bytes -> store(source, bytes));
    }

    private void store(Source source, int bytes) {
        limits.put(source, new Limit(bytes, nanoTime.getAsLong()));
    }
}
