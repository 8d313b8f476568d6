package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class FlowControlTest extends OnKafka {
    /** Records with no key, whose values have these sizes. */
    private TestTopic sized(IntStream sizes) {
        TestTopic topic = topic(1);
        topic.publish(sizes.mapToObj(size -> new ProducerRecord<String, String>(topic.name(), "x".repeat(size)))
                .toList());
        return topic;
    }

    @Test
    void limitsOutstandingMessages() throws Exception {
        Subscriber subscriber =
                open(topicOf(2, 50, 50).quick().flowControl(5, 1 << 20).startManual(inbox));
        var held = inbox.next(5);
        inbox.assertNothingComes();
        assertThat(subscriber.status().outstanding()).isEqualTo(5);

        held.get(3).ack();

        inbox.next();
        inbox.assertNothingComes();
    }

    @Test
    void limitsOutstandingBytes() throws Exception {
        Subscriber subscriber = open(sized(IntStream.generate(() -> 300).limit(10))
                .quick()
                .flowControl(100, 1_000)
                .startManual(inbox));

        inbox.next(3);

        inbox.assertNothingComes();
        assertThat(subscriber.status().outstandingBytes()).isEqualTo(900);
    }

    @Test
    void aMessageLargerThanEveryLimitGetsThroughAlone() throws Exception {
        Subscriber subscriber = open(sized(IntStream.of(10, 500_000, 10))
                .quick()
                .kafka(Map.of("fetch.max.bytes", 1_000, "max.partition.fetch.bytes", 1_000))
                .flowControl(100, 1_000)
                .readAhead(10_000)
                .startManual(inbox));

        List<Integer> sizes = new ArrayList<>();
        while (sizes.size() < 3) {
            var delivery = inbox.next();
            sizes.add(delivery.value().length());
            if (delivery.value().length() > 1_000) {
                assertThat(subscriber.status().outstanding()).isOne();
                inbox.assertNothingComes();
            }
            delivery.ack();
        }

        assertThat(sizes).containsExactlyInAnyOrder(10, 500_000, 10);
    }

    @Test
    void smallMessagesPassOneThatIsTooLargeToGoBesideAHungCall() throws Exception {
        CountDownLatch go = new CountDownLatch(1);
        Subscriber subscriber = open(sized(IntStream.range(0, 1_002).map(i -> i == 1 ? 500_000 : 10))
                .quick()
                .flowControl(100, 1_000)
                .readAhead(100_000)
                .start(message -> {
                    if (message.offset() == 0) {
                        go.await();
                    }
                }));

        eventually(() -> assertThat(subscriber.status().counts().acked()).isEqualTo(1_000));
        assertThat(subscriber.status().intakePaused().orElse("")).contains("500000 bytes", "flow control");

        go.countDown();
        awaitEmpty(subscriber);
        assertThat(subscriber.status().counts().delivered()).isEqualTo(1_002);
    }

    @Test
    void readingStopsAtTheReadAheadBudgetAndTheStatusSaysWhy() throws Exception {
        CountDownLatch go = new CountDownLatch(1);
        Subscriber subscriber = open(sized(IntStream.generate(() -> 1_000).limit(5_000))
                .quick()
                .kafka(Map.of("max.poll.records", 20))
                .readAhead(200_000)
                .concurrency(2)
                .start(message -> go.await()));

        throughout(() -> {
            Status status = subscriber.status();
            assertThat(status.outstanding()).isEqualTo(2);
            assertThat(status.bufferedBytes()).isBetween(1L, 200_000L);
            assertThat(status.intakePaused()).isPresent();
            assertThat(status.backlog()).isEqualTo(5_000);
        });

        go.countDown();
        awaitEmpty(subscriber);
        assertThat(subscriber.status().counts().acked()).isEqualTo(5_000);
    }
}
