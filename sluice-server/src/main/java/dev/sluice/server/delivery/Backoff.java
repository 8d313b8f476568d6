package dev.sluice.server.delivery;

import com.google.common.collect.Comparators;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.Fields;
import java.time.Duration;

/** The waits between a message's attempts. A courier never retries at once, since no client's own speed would space them. */
public record Backoff(Duration first, Duration longest) {
    private static final Backoff DEFAULT = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(60));
    private static final int MOST_DOUBLINGS = 20;

    public static Backoff of(Subscription settings) {
        if (!settings.hasRetryPolicy()) {
            return DEFAULT;
        }
        return new Backoff(
                Comparators.max(
                        DEFAULT.first, Fields.toJava(settings.getRetryPolicy().getMinimumBackoff())),
                Comparators.max(
                        DEFAULT.first, Fields.toJava(settings.getRetryPolicy().getMaximumBackoff())));
    }

    /** The least wait after this attempt, for when the endpoint asks for a shorter one. */
    public Duration after(int attempt) {
        return Comparators.min(longest, first.multipliedBy(1L << Math.min(attempt - 1, MOST_DOUBLINGS)));
    }
}
