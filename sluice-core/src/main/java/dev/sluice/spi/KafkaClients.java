package dev.sluice.spi;

import java.time.Duration;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigException;
import org.slf4j.LoggerFactory;

/** Opens and closes Kafka's clients. */
public final class KafkaClients {
    private KafkaClients() {}

    /** Makes a Kafka client. Whatever stops that is a wrong setting, which Kafka buries under "Failed to construct". */
    public static <T> T open(Supplier<T> client) {
        try {
            return client.get();
        } catch (KafkaException e) {
            Throwable cause = e.getCause() == null ? e : e.getCause();
            String why = cause instanceof ConfigException ? cause.getMessage() : Throwables.describe(cause);
            throw new IllegalArgumentException("Cannot make a Kafka client from these settings: " + why, e);
        }
    }

    @SuppressWarnings("deprecation") // Its replacement needs kafka-clients 4.1.
    public static void close(Consumer<?, ?> consumer, Duration timeout) {
        try {
            consumer.close(timeout);
        } catch (KafkaException e) {
            LoggerFactory.getLogger("dev.sluice").debug("A consumer released its resources, but not gracefully", e);
        }
    }
}
