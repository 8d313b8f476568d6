package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static dev.sluice.Seen.numbers;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;
import static org.assertj.core.api.Assertions.tuple;

import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SeekTest extends OnKafka {
    @Test
    void goesToTheEndAnOffsetATimeOrTheBeginningAndIsStoredOnReturn() throws Exception {
        TestTopic topic = topic(1);
        long hourAgo = System.currentTimeMillis() - 3_600_000;
        topic.publish(IntStream.range(0, 5)
                .mapToObj(i -> new ProducerRecord<>(topic.name(), 0, hourAgo + i, "a", "" + i))
                .toList());
        var subscriber = open(topic.quick().startPolling());

        for (var seek : List.of(
                entry(Position.end(), 5),
                entry(Position.offset(3), 3),
                entry(Position.offset(99), 5),
                entry(Position.time(Instant.ofEpochMilli(hourAgo + 2)), 2),
                entry(Position.time(Instant.MAX), 5),
                entry(Position.time(Instant.MIN), 0),
                entry(Position.offset(1), 1),
                entry(Position.beginning(), 0))) {
            subscriber.seek(seek.getKey());

            int offset = seek.getValue();
            assertThat(topic.committed(0)).as("%s", seek).isEqualTo(offset);
            assertThat(subscriber.poll(offset == 5 ? ofMillis(50) : SOON))
                    .extracting(Message::value)
                    .isEqualTo(numbers(offset, Math.min(5, offset + 1)));
        }
    }

    @Test
    void acksFromBeforeItHaveNoEffect() throws Exception {
        TestTopic topic = topicOf("a", "b");
        Subscriber subscriber = open(topic.quick().startManual(inbox));
        var before = inbox.next(2);
        before.get(1).ack();

        subscriber.seek(Position.beginning());

        assertThat(before.get(0).ack()).isFalse();
        assertThat(inbox.next(2))
                .extracting(Message::value, Message::attempt)
                .containsExactly(tuple("0", 1), tuple("1", 1));
        assertThat(subscriber.commitSync()).containsEntry(topic.partition(0), 0L);
    }

    @Test
    void aKeyWaitsForItsCallFromBeforeTheSeek() throws Exception {
        CountDownLatch finish = new CountDownLatch(1);
        Subscriber subscriber = open(topicOf("slow", "quick").quick().start(message -> {
            seen.handle(message);
            if (message.key().equals("slow")) {
                finish.await();
            }
        }));
        until(() -> seen.values().size() == 2);

        subscriber.seek(Position.beginning());
        throughout(() -> assertThat(seen.values()).containsExactlyInAnyOrder("0", "1", "1"));
        finish.countDown();
        awaitEmpty(subscriber);

        assertThat(seen.values()).containsExactlyInAnyOrder("0", "0", "1", "1");
    }

    @Test
    void aHandlerMaySeek() throws Exception {
        CompletableFuture<Subscriber> self = new CompletableFuture<>();
        self.complete(open(topicOf(1, 10, 1).quick().start(message -> {
            seen.handle(message);
            if (message.offset() == 1) {
                self.get().seek(Position.offset(8));
            }
        })));

        awaitEmpty(self.get());

        assertThat(seen.values()).containsExactly("0", "1", "8", "9");
    }

    @Test
    void onePartitionMovesAloneAndMustBeThisMembers() throws Exception {
        TestTopic topic = topic(2);
        topic.publishTo(0, "zero");
        topic.publishTo(1, "one");
        Subscriber subscriber = open(topic.subscription().start(seen));
        awaitEmpty(subscriber);

        subscriber.seek(topic.partition(1), Position.beginning());
        awaitEmpty(subscriber);

        assertThat(seen.values()).containsExactlyInAnyOrder("zero", "one", "one");
        assertThatThrownBy(() -> subscriber.seek(topic.partition(2), Position.end()))
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("not assigned");
    }

    @Test
    void aSnapshotBringsBackExactlyWhatWasUnacked() throws Exception {
        TestTopic topic = topicOf(1, 6, 6);
        Snapshot snapshot;
        try (Subscriber subscriber = topic.quick().startManual(inbox)) {
            var deliveries = inbox.next(6);
            Stream.of(0, 2, 3, 5).map(deliveries::get).forEach(Delivery::ack);
            snapshot = Snapshot.fromBytes(subscriber.snapshot().toBytes());
            deliveries.forEach(Delivery::ack);
            topic.publish("k", "later");
            inbox.next().ack();

            subscriber.seek(snapshot);
            assertThat(inbox.next(3)).extracting(Message::value).containsExactly("1", "4", "later");
            inbox.assertNothingComes();
        }

        assertThat(snapshot.offsets()).containsExactly(entry(topic.partition(0), 1L));
        var another =
                new TestTopic(kafka, topic.name() + "-copy").subscription().topics(topic.name());
        another.seek(topic.subscription().snapshot());
        assertThat(remaining(another)).containsExactlyInAnyOrder("1", "4", "later");
    }

    @Test
    void aSnapshotOfOtherTopicsIsRefusedAndMovesNothing() throws Exception {
        Snapshot foreign = topic(1).subscription().snapshot();
        TestTopic topic = topicOf("a");
        try (Subscriber subscriber = topic.subscription().start(seen)) {
            awaitEmpty(subscriber);
            assertThatThrownBy(() -> subscriber.seek(foreign))
                    .isInstanceOf(SluiceException.class)
                    .hasMessageContaining("other topics");
        }

        assertThatThrownBy(() -> topic.subscription().seek(foreign))
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("other topics");
        assertThat(topic.committed(0)).isEqualTo(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"COOPERATIVE", "CONSUMER"})
    void theWholeSubscriptionMovesWithOrWithoutMembers(GroupProtocol protocol) throws Exception {
        var subscription = protocol.member(topicOf("a", "a"));
        try (Subscriber subscriber = subscription.start(seen)) {
            awaitEmpty(subscriber);
            subscription.seek(Position.beginning());
            awaitEmpty(subscriber);
            assertThat(subscriber.status().counts().acked()).isEqualTo(4);
        }

        subscription.seek(Position.offset(1));

        assertThat(remaining(subscription)).containsExactly("1");
    }
}
