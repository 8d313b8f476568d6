package dev.sluice;

import static dev.sluice.Eventually.until;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class DrainTimeTest extends OnKafka {
    /** How long a call that never ends is left alone by a close. */
    private Duration timeGiven(Subscription<String, String> subscription) {
        var interruptedAt = new CompletableFuture<Long>();
        Subscriber subscriber = open(subscription.start(message -> {
            seen.handle(message);
            try {
                new CountDownLatch(1).await();
            } finally {
                interruptedAt.complete(System.nanoTime());
            }
        }));
        until(() -> !seen.values().isEmpty());
        long closedAt = System.nanoTime();
        subscriber.close();
        return Duration.ofNanos(interruptedAt.join() - closedAt);
    }

    @Test
    void callsGetTwoThirdsOfAShortClose() {
        assertThat(timeGiven(topicOf("a").subscription().closeTimeout(ofSeconds(3))))
                .isGreaterThanOrEqualTo(ofSeconds(2));
    }

    @Test
    void callsGetAllOfTheDrainTimeout() {
        var subscription = topicOf("a").subscription().closeTimeout(ofSeconds(4));
        assertThat(timeGiven(subscription.drainTimeout(ofSeconds(3)))).isGreaterThanOrEqualTo(ofSeconds(3));
    }

    @Test
    void aDrainThatCannotBeKeptIsRefused() {
        TestTopic topic = topic(1);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> open(topic.subscription()
                        .drainTimeout(ofMinutes(1))
                        .closeTimeout(ofSeconds(30))
                        .start(seen)))
                .withMessageContainingAll("drainTimeout", "closeTimeout");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> open(topic.subscription()
                        .drainTimeout(ofMinutes(1))
                        .kafka(Map.of("max.poll.interval.ms", 60_000))
                        .start(seen)))
                .withMessageContainingAll("drainTimeout", "max.poll.interval.ms");
    }
}
