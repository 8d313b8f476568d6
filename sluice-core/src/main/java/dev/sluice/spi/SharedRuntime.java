package dev.sluice.spi;

import dev.sluice.internal.kafka.SharedClients;
import java.time.Duration;
import java.util.Map;

/** The threads and Kafka clients that all of a server's subscribers share. Close it after them. Thread-safe. */
public interface SharedRuntime extends AutoCloseable {
    /** Takes Kafka consumer settings. A subscriber in it does not drain as it closes, and gets this long to commit. */
    static SharedRuntime open(Map<String, ?> kafka, Duration closeTimeout) {
        return new SharedClients(kafka, closeTimeout);
    }

    /** Returns the settings for a consumer that reads for its subscribers. */
    Map<String, Object> readerProperties();

    @Override
    void close();
}
