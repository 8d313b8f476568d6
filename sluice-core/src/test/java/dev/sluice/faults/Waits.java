package dev.sluice.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Delivery;
import dev.sluice.PollingSubscriber;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** Waits for things that must come true, for long enough that a busy machine fails no test. */
final class Waits {
    static final Duration SOON = Duration.ofSeconds(90);

    private Waits() {}

    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(25))
                .atMost(SOON)
                .untilAsserted(assertion);
    }

    static void until(Callable<Boolean> condition) {
        eventually(() -> assertThat(condition.call()).isTrue());
    }

    static void drain(Subscriber subscriber) throws InterruptedException {
        assertThat(subscriber.awaitEmpty(SOON))
                .as(() -> subscriber.status().toString())
                .isTrue();
    }

    static void awaitAcked(Subscriber subscriber, long count) {
        eventually(() -> {
            Status status = subscriber.status();
            assertThat(status.counts().acked()).as("%s", status).isEqualTo(count);
        });
    }

    static void awaitProblem(Subscriber subscriber, String... words) {
        eventually(() -> assertThat(subscriber.status().problem().orElse("")).contains(words));
    }

    static void awaitHealth(Subscriber subscriber) {
        eventually(() -> assertThat(subscriber.status().problem()).isEmpty());
    }

    /** Polls until exactly so many deliveries have come. */
    static List<Delivery<String, String>> next(PollingSubscriber<String, String> subscriber, int count) {
        List<Delivery<String, String>> deliveries = new ArrayList<>();
        until(() -> {
            deliveries.addAll(subscriber.poll(Duration.ofMillis(100)));
            return deliveries.size() >= count;
        });
        assertThat(deliveries).hasSize(count);
        return deliveries;
    }
}
