package dev.sluice.server;

import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.Callable;
import org.awaitility.core.ConditionFactory;

/** Awaitility, with these tests' patience. */
final class Awaiting {
    private Awaiting() {}

    static ConditionFactory patiently() {
        return await().pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .atMost(Pubsub.PATIENCE);
    }

    static void until(Callable<Boolean> condition) {
        patiently().until(condition);
    }
}
