package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.until;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SilentPollerTest extends OnKafka {
    @Test
    void aPollerThatLetsEveryLeaseLapseIsNotFedWhileAnotherWorks() {
        var subscriber = open(topicOf(1, 40, 40).quick().startPolling());
        var silent = subscriber.newPoller(10, Long.MAX_VALUE, ofMillis(50), 1);
        var good = subscriber.newPoller(1, Long.MAX_VALUE, SOON, 1);
        assertThat(silent.poll(SOON)).isNotEmpty();
        until(() -> subscriber.status().outstanding() == 0);
        good.poll(SOON).forEach(Delivery::ack);

        var again = silent.pollAsync(10, Long.MAX_VALUE);
        for (int acked = 1; acked < 40; acked++) {
            good.poll(SOON).forEach(Delivery::ack);
        }

        // On a slow machine it may have had the one message by which it can recover.
        assertThat(again.getNow(List.of())).hasSizeLessThan(2);
        assertThat(subscriber.status().counts().acked()).isEqualTo(40);
    }

    @Test
    void aPollerThatIsAloneGetsItsLapsedMessagesAgain() {
        var subscriber = open(topicOf(1, 10, 10).quick().startPolling());
        var only = subscriber.newPoller(10, Long.MAX_VALUE, ofMillis(50), 1);

        for (int received = 0; received < 30; ) {
            var polled = only.poll(SOON);
            assertThat(polled).isNotEmpty();
            received += polled.size();
        }
    }
}
