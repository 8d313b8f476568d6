package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.awaitEmpty;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.WakeupException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PollLoopTest extends OnKafka {
    @AutoClose("shutdownNow")
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @Test
    void manyThreadsPollAndEachKeyStaysInOrder() throws Exception {
        var subscriber = open(topicOf(2, 2_000, 100)
                .subscription()
                .kafka(Map.of("max.poll.records", 7))
                .startPolling());
        Callable<Void> loop = () -> {
            while (true) {
                var deliveries = subscriber.poll(SOON);
                assertThat(deliveries).hasSizeBetween(1, 7);
                deliveries.forEach(seen::handle);
                deliveries.forEach(Delivery::ack);
            }
        };
        List<Future<Void>> loops =
                IntStream.range(0, 4).mapToObj(i -> threads.submit(loop)).toList();

        awaitEmpty(subscriber);
        subscriber.close();

        seen.assertOnceAndInKeyOrder(2_000);
        loops.forEach(ended ->
                assertThat(ended).failsWithin(SOON).withThrowableThat().withCauseInstanceOf(WakeupException.class));
    }

    @Test
    void wakeupEndsTheWaitingPollOrElseTheNext() {
        var subscriber = open(topic(1).quick().startPolling());
        var waiting = subscriber.pollAsync(1, 1);

        subscriber.wakeup();
        assertThat(waiting).failsWithin(SOON).withThrowableThat().withCauseInstanceOf(WakeupException.class);
        assertThat(subscriber.poll(ofMillis(10))).isEmpty();

        subscriber.wakeup();
        assertThatThrownBy(() -> subscriber.poll(SOON)).isInstanceOf(WakeupException.class);
        assertThat(subscriber.poll(Duration.ZERO)).isEmpty();
    }

    @Test
    void eachPollerHasItsOwnFlowControl() {
        var subscriber = open(topicOf(1, 20, 20).quick().startPolling());
        var two = subscriber.newPoller(2, 1_000, ofHours(1), 1);
        var five = subscriber.newPoller(5, 1_000, ofHours(1), 1);

        var held = two.poll(SOON);
        assertThat(held).hasSize(2);
        assertThat(two.poll(ofMillis(50))).isEmpty();
        assertThat(five.poll(SOON)).hasSize(5);

        held.get(0).ack();
        assertThat(five.poll(ofMillis(50))).isEmpty();
        assertThat(two.poll(SOON)).hasSize(1);
    }

    @Test
    void aSequentialPollerGetsMoreOfAKeyThatItHolds() {
        var subscriber = open(topicOf("a", "a", "a").quick().startPolling());
        var poller = subscriber.newSequentialPoller(ofHours(1));

        var first = poller.pollAsync(1, 1_000).join().get(0);
        assertThat(subscriber.poll(ofMillis(50))).isEmpty();
        var second = poller.pollAsync(1, 1_000).join().get(0);
        assertThat(second.offset()).isEqualTo(first.offset() + 1);

        first.release();
        assertThat(second.isStale()).isTrue();
        assertThat(poller.poll(SOON).get(0).offset()).isEqualTo(first.offset());
    }

    @Test
    void eachPollerHasItsOwnLeaseTime() {
        var subscriber = open(topicOf("a", "b").quick().startPolling());
        var patient = subscriber.newPoller(1, 1_000, ofHours(1), 1).poll(SOON).get(0);
        var hasty = subscriber.newPoller(1, 1_000, ofMillis(50), 1).poll(SOON).get(0);

        assertThat(subscriber.poll(SOON))
                .extracting(Message::key, Message::attempt)
                .containsExactly(tuple("b", 2));
        assertThat(hasty.isStale()).isTrue();
        assertThat(patient.isStale()).isFalse();
    }

    @Test
    void aPollThatWasGivenUpIsLeasedNothing() {
        TestTopic topic = topic(1);
        var subscriber = open(topic.quick().startPolling());
        subscriber.pollAsync(10, 1_000).cancel(false);
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> subscriber.poll(SOON)).isInstanceOf(InterruptException.class);
        assertThat(Thread.interrupted()).isTrue();

        topic.publish("a", "0");

        assertThat(subscriber.poll(SOON)).extracting(Message::attempt).containsExactly(1);
    }

    @Test
    void aReceiptSettlesADeliveryWithoutItsHandle() throws Exception {
        var subscriber = open(topicOf("a").quick().startPolling());
        List<Receipt> first = List.of(subscriber.poll(SOON).get(0).receipt());

        assertThat(subscriber.extend(first, Duration.ZERO).get()).containsExactly(Receipt.Result.DONE);
        List<Receipt> second = List.of(subscriber.poll(SOON).get(0).receipt());
        assertThat(subscriber.extend(first, ofHours(1)).get()).containsExactly(Receipt.Result.STALE);
        assertThat(subscriber.ack(second).get()).containsExactly(Receipt.Result.DONE);

        awaitEmpty(subscriber);
    }
}
