package dev.sluice.server.subscriber;

import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.Subscription;
import java.util.Optional;

/**
 * Those of a subscription's settings that a running subscriber cannot change. When the plan changes, it is restarted.
 *
 * @param deadLetter empty also while its topic does not exist, so that delivery goes on
 * @param sinkSettings empty for a pull subscription
 */
public record SubscriberPlan(
        int incarnation,
        long epoch,
        boolean detached,
        boolean exactlyOnce,
        RetryPolicy retry,
        boolean countsAttempts,
        Optional<DeadLetterPolicy> deadLetter,
        Optional<Subscription> sinkSettings) {}
