package dev.sluice;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ThrowingRunnable;

/** Waiting for conditions, in tests that run beside each other. */
final class Eventually {
    static final Duration SOON = ofSeconds(30);

    private Eventually() {}

    private static ConditionFactory soon() {
        return Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(ofMillis(20))
                .atMost(SOON);
    }

    static void until(Callable<Boolean> condition) {
        soon().until(condition);
    }

    static void eventually(ThrowingRunnable assertion) {
        soon().untilAsserted(assertion);
    }

    /** Waits for the assertion to hold, and to keep holding for longer than a commit interval. */
    static void throughout(ThrowingRunnable assertion) {
        soon().during(ofMillis(250)).untilAsserted(assertion);
    }

    static void awaitEmpty(Subscriber... subscribers) throws InterruptedException {
        for (Subscriber subscriber : subscribers) {
            assertThat(subscriber.awaitEmpty(SOON))
                    .as(() -> subscriber.status().toString())
                    .isTrue();
        }
    }
}
