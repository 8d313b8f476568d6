package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CloseTest extends OnKafka {
    private static List<String> threadsOf(TestTopic topic) {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.contains(topic.name()))
                .toList();
    }

    @ParameterizedTest
    @EnumSource
    void drainsCommitsLeavesAndEndsEveryThread(GroupProtocol protocol) throws Exception {
        TestTopic topic = topicOf("a", "a");
        Subscriber subscriber = open(
                protocol.member(topic).kafka(Map.of("client.id", topic.name())).startManual(inbox));
        var running = inbox.next();
        assertThat(threadsOf(topic)).isNotEmpty();

        var closing = CompletableFuture.runAsync(subscriber::close, task -> new Thread(task).start());
        throughout(() -> assertThat(closing).isNotDone());
        assertThat(running.ack()).isTrue();
        closing.get();

        inbox.assertNothingComes();
        assertThat(topic.committed(0)).isEqualTo(1);
        assertThat(topic.group().members()).isEmpty();
        assertThat(threadsOf(topic)).isEmpty();
    }

    @Test
    void interruptsWhatOutlastsTheDrainAndUsesNoAttempt() throws Exception {
        TestTopic topic = topicOf("a");
        CountDownLatch ended = new CountDownLatch(1);
        try (Subscriber subscriber = topic.quick().start(message -> {
            seen.handle(message);
            try {
                new CountDownLatch(1).await();
            } finally {
                ended.countDown();
            }
        })) {
            until(() -> !seen.values().isEmpty());
        }
        assertThat(ended.getCount()).isZero();

        open(topic.quick().startManual(inbox));
        assertThat(inbox.next().attempt()).isEqualTo(1);
    }

    @Test
    void returnsThoughACallIgnoresTheInterrupt() {
        Semaphore finish = new Semaphore(0);
        Subscriber subscriber = topicOf("a")
                .subscription()
                .closeTimeout(ofMillis(600))
                .start(message -> finish.acquireUninterruptibly());
        until(finish::hasQueuedThreads);

        subscriber.close();

        assertThat(finish.hasQueuedThreads()).isTrue();
        finish.release();
    }

    @Test
    void aHandlerMayCloseAndThatEndsAwait() throws Exception {
        TestTopic topic = topicOf("a", "a");
        CompletableFuture<Subscriber> self = new CompletableFuture<>();
        self.complete(open(topic.subscription().start(message -> self.get().close())));

        self.get().await();

        assertThat(topic.committed(0)).isEqualTo(1);
    }

    @Test
    void anInterruptedThreadStillCommitsAndKeepsItsInterrupt() throws Exception {
        TestTopic topic = topicOf("a");
        Subscriber subscriber = open(topic.quick()
                .kafka(Map.of("auto.commit.interval.ms", 3_600_000))
                .start(seen));
        awaitEmpty(subscriber);

        Thread.currentThread().interrupt();
        subscriber.close();

        assertThat(Thread.interrupted()).isTrue();
        assertThat(topic.committed(0)).isEqualTo(1);
    }

    @Test
    void aClosedSubscriberSaysSo() throws Exception {
        Subscriber subscriber = open(topicOf("a").quick().startManual(inbox));
        var delivery = inbox.next();

        subscriber.close();

        assertThat(delivery.ack()).isFalse();
        assertThat(subscriber.awaitEmpty(SOON)).isFalse();
        assertThat(subscriber.status().problem()).contains("the subscriber is closed");
        assertThatThrownBy(subscriber::commitSync).hasMessageContaining("closed");
        assertThatThrownBy(subscriber::snapshot).hasMessageContaining("closed");
        assertThatThrownBy(() -> subscriber.seek(Position.end())).hasMessageContaining("closed");
    }

    @Test
    void aClosedSpareMemberGivesNoSnapshotEither() throws Exception {
        TestTopic topic = topic(1);
        Subscriber holder = open(GroupProtocol.COOPERATIVE.member(topic).start(seen));
        awaitEmpty(holder);
        Subscriber spare = open(GroupProtocol.COOPERATIVE.member(topic).start(seen));
        awaitEmpty(spare);

        spare.close();

        assertThatThrownBy(spare::snapshot).hasMessageContaining("closed");
    }
}
