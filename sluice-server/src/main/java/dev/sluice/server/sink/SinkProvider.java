package dev.sluice.server.sink;

import com.google.common.collect.Comparators;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.Fields;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.spi.Backoff;
import java.time.Duration;
import java.util.Optional;

/**
 * A way in which the server delivers a subscription by itself, with no client pulling: push, or an export. Thread-safe.
 *
 * <p>The server keeps one {@link Sink} running for each such subscription. It starts another after a seek, a change of settings, or a
 * failure.
 */
public interface SinkProvider {
    /** The waits between a message's attempts. A sink never retries at once, since no client's own speed would space them. */
    static Backoff backoff(Subscription settings) {
        Duration least = Duration.ofMillis(100);
        if (!settings.hasRetryPolicy()) {
            return new Backoff(least, Duration.ofSeconds(60));
        }
        return new Backoff(
                Comparators.max(least, Fields.toJava(settings.getRetryPolicy().getMinimumBackoff())),
                Comparators.max(least, Fields.toJava(settings.getRetryPolicy().getMaximumBackoff())));
    }

    /** Whether these settings ask for this provider. */
    boolean serves(Subscription settings);

    /**
     * Checks this provider's part of settings that it serves, and fills in its defaults. It must not block.
     *
     * @param before the settings that these replace, or the default instance
     * @throws dev.sluice.server.api.ApiException to refuse them
     */
    void complete(Subscription.Builder settings, Subscription before);

    /**
     * Starts to deliver. It may block. If it throws, that is the subscription's trouble until a later try succeeds.
     *
     * @param described the subscription in the library's terms, to adjust and then start polling
     */
    Sink start(SubscriptionEntry subscription, dev.sluice.Subscription<byte[], byte[]> described);

    /**
     * Throws unless Kafka's checkpoint is what the next sink starts from, so that a change to it would count. Call it
     * while no sink runs. It may block.
     */
    default void requirePositionInKafka(SubscriptionEntry subscription) {}

    /** Fills in the output-only fields of this provider's part of the settings. */
    default void explain(Subscription.Builder view, Optional<String> trouble) {}
}
