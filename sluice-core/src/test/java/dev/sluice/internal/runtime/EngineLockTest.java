package dev.sluice.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class EngineLockTest {
    /** A rate limit, a batch's wait and a full read-ahead all make the dispatcher ask after every tick. */
    @Test
    void theTimerWaitsForATimeThatTheDispatcherAsksFor() throws InterruptedException {
        long wait = Duration.ofMillis(10).toNanos();
        var ticks = new LinkedBlockingQueue<Long>();
        EngineLock lock =
                TestLocks.onThreads(engine -> engine.wakeBy(engine.now() + wait), engine -> ticks.add(engine.now()));
        try {
            long first = ticks.take();
            long last = first;
            for (int i = 0; i < 20; i++) {
                last = ticks.take();
            }
            assertThat(last - first).isGreaterThan(10 * wait);
        } finally {
            lock.stopTimer();
        }
    }
}
