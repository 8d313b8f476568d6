package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.admin.MemberDescription;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LeaseTest extends OnKafka {
    @Test
    void aCallThatOutlastsItsLeaseIsInterruptedAndItsMessageComesAgain() throws Exception {
        AtomicBoolean interrupted = new AtomicBoolean();

        Subscriber subscriber =
                open(topicOf("a", "a").quick().lease(ofMillis(700)).start(message -> {
                    seen.handle(message);
                    if (seen.values().size() == 1) {
                        try {
                            new CountDownLatch(1).await();
                        } catch (InterruptedException e) {
                            interrupted.set(true);
                        }
                    }
                }));
        awaitEmpty(subscriber);

        assertThat(interrupted).isTrue();
        assertThat(seen.messages())
                .extracting(Message::value, Message::attempt)
                .containsExactly(tuple("0", 1), tuple("0", 2), tuple("1", 1));
        assertThat(subscriber.status().counts().lapsed()).isEqualTo(1);
    }

    @Test
    void aCallThatASeekLeavesRunningIsStillInterruptedWhenItsLeaseWouldEnd() throws Exception {
        Subscriber subscriber =
                open(topicOf("a", "a").quick().lease(ofMillis(2_500)).start(message -> {
                    seen.handle(message);
                    if (seen.values().size() == 1) {
                        new CountDownLatch(1).await();
                    }
                }));
        Eventually.until(() -> seen.values().size() == 1);

        subscriber.seek(Position.offset(1));

        Eventually.until(() -> seen.values().contains("1"));
    }

    @Test
    void theKeyWaitsForACallThatIgnoresTheInterrupt() throws Exception {
        Semaphore finish = new Semaphore(0);
        Subscriber subscriber = open(topicOf("a").quick().lease(ofMillis(200)).start(message -> {
            seen.handle(message);
            finish.acquireUninterruptibly();
        }));

        until(() -> subscriber.status().counts().lapsed() == 1);
        throughout(() -> assertThat(seen.values()).hasSize(1));
        finish.release(100);

        awaitEmpty(subscriber);
        assertThat(seen.messages()).extracting(Message::attempt).startsWith(1, 2);
    }

    @ParameterizedTest
    @EnumSource(names = {"COOPERATIVE", "CONSUMER"})
    void aSlowHandlerNeverTripsThePollInterval(GroupProtocol protocol) throws Exception {
        TestTopic topic = topicOf("a");
        CountDownLatch finish = new CountDownLatch(1);
        Subscriber subscriber = open(protocol.member(topic)
                .kafka(Map.of("max.poll.interval.ms", 2_000))
                .start(message -> {
                    seen.handle(message);
                    finish.await();
                }));
        until(() -> !seen.values().isEmpty());
        String member = topic.group().members().iterator().next().consumerId();

        assertThat(subscriber.awaitEmpty(ofMillis(2_600))).isFalse();
        finish.countDown();
        awaitEmpty(subscriber);

        assertThat(seen.values()).hasSize(1);
        assertThat(topic.group().members())
                .extracting(MemberDescription::consumerId)
                .containsExactly(member);
    }
}
