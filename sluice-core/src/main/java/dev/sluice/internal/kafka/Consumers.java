package dev.sluice.internal.kafka;

import java.time.Duration;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.KafkaException;
import org.slf4j.LoggerFactory;

/** What the subscriber's several consumers do alike. */
final class Consumers {
    private Consumers() {}

    @SuppressWarnings("deprecation") // Its replacement needs kafka-clients 4.1.
    static void close(Consumer<?, ?> consumer, Duration timeout) {
        try {
            consumer.close(timeout);
        } catch (KafkaException e) {
            LoggerFactory.getLogger("dev.sluice").debug("A consumer released its resources, but not gracefully", e);
        }
    }
}
