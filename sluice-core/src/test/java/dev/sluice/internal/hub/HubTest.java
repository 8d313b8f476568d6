package dev.sluice.internal.hub;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.Rules;
import java.time.Duration;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class HubTest {
    /** A rate limit, a batch's wait and a full read-ahead all make the dispatcher ask after every tick. */
    @Test
    void theTimerWaitsForATimeThatTheDispatcherAsksFor() throws InterruptedException {
        long wait = Duration.ofMillis(10).toNanos();
        Hub hub = new Hub("timer", new Rules(1, 1, 1, false, false, false, Rules.Sizes.DEFAULT), 1);
        var ticks = new LinkedBlockingQueue<Long>();
        hub.dispatcher = () -> hub.engine.wakeBy(hub.engine.now() + wait);
        hub.onTick = () -> ticks.add(hub.engine.now());
        hub.startTimer();
        try {
            long first = ticks.take();
            long last = first;
            for (int i = 0; i < 20; i++) {
                last = ticks.take();
            }
            assertThat(last - first).isGreaterThan(10 * wait);
        } finally {
            hub.stopTimer();
        }
    }
}
