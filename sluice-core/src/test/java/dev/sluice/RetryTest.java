package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.until;
import static dev.sluice.Seen.numbers;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class RetryTest extends OnKafka {
    @Test
    void theWaitDoublesAndTheKeysNextMessageStaysBehind() throws Exception {
        List<Long> times = new CopyOnWriteArrayList<>();

        awaitEmpty(open(topicOf("a", "a")
                .subscription()
                .retry(ofMillis(50), ofSeconds(10))
                .start(message -> {
                    seen.handle(message);
                    times.add(System.nanoTime());
                    if (message.offset() == 0 && message.attempt() < 5) {
                        throw new IOException("not yet");
                    }
                })));

        assertThat(seen.values()).containsExactly("0", "0", "0", "0", "0", "1");
        assertThat(seen.messages()).extracting(Message::attempt).containsExactly(1, 2, 3, 4, 5, 1);
        for (int retry = 0; retry < 4; retry++) {
            assertThat(Duration.ofNanos(times.get(retry + 1) - times.get(retry)))
                    .isGreaterThan(ofMillis((50L << retry) - 1));
        }
    }

    @Test
    void theWaitStopsGrowingAtTheLongest() throws Exception {
        // Without the limit, the thirtieth wait alone would be six days.
        awaitEmpty(open(
                topicOf("a").subscription().retry(ofMillis(1), ofMillis(5)).start(message -> {
                    if (message.attempt() <= 30) {
                        throw new IOException("not yet");
                    }
                })));
    }

    @Test
    void jitterShufflesMessagesThatFailedTogether() {
        var subscriber = open(
                topicOf(1, 50, 50).quick().retry(ofMillis(400), ofSeconds(10)).startPolling());
        var failed = subscriber.poll(SOON);
        failed.forEach(Delivery::nack);

        until(() -> {
            subscriber.poll(ofMillis(100)).forEach(seen::handle);
            return seen.values().size() == 50;
        });

        assertThat(failed).extracting(Message::value).isEqualTo(numbers(0, 50));
        assertThat(seen.values()).isNotEqualTo(numbers(0, 50)).hasSameElementsAs(numbers(0, 50));
    }

    @Test
    void aMessageInBackoffHoldsNoPermit() {
        open(topicOf("fails", "b", "c")
                .quick()
                .concurrency(1)
                .flowControl(1, 1_000)
                .retry(ofHours(1), ofHours(1))
                .start(message -> {
                    if (message.key().equals("fails")) {
                        throw new IOException("no");
                    }
                    seen.handle(message);
                }));

        eventually(() -> assertThat(seen.values()).containsExactly("1", "2"));
    }

    @Test
    void attemptsSurviveARestart() throws Exception {
        TestTopic topic = topicOf("a");
        try (Subscriber first = topic.quick().startManual(inbox)) {
            inbox.next().nack();
            inbox.next().nack(ofHours(1));
        }

        open(topic.quick().startManual(inbox));

        assertThat(inbox.next().attempt()).isEqualTo(3);
    }
}
