package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class BlockingHandlerTest extends OnKafka {
    @Test
    void returningAcksAndThrowingNacks() throws Exception {
        TestTopic topic = topicOf("a", "b", "c");

        Subscriber subscriber = open(topic.quick().start(message -> {
            seen.handle(message);
            if (message.attempt() == 1 && message.key().equals("b")) {
                throw new IOException("checked");
            }
            if (message.attempt() == 1 && message.key().equals("c")) {
                throw new StackOverflowError("an error");
            }
        }));
        awaitEmpty(subscriber);

        assertThat(seen.values()).containsExactlyInAnyOrder("0", "1", "1", "2", "2");
        assertThat(subscriber.status().counts()).isEqualTo(new Status.Counts(5, 3, 2, 0, 0, 0, 0, 0));
    }

    @Test
    void aMessageShowsAllOfItsRecord() throws Exception {
        TestTopic topic = topic(2);
        Instant time = Instant.ofEpochMilli(System.currentTimeMillis() - 1_234);
        var record = new ProducerRecord<>(topic.name(), 1, time.toEpochMilli(), "key", "value");
        record.headers().add("trace", new byte[] {7});
        topic.publish(List.of(record));

        awaitEmpty(open(topic.subscription().start(seen)));

        assertThat(seen.messages())
                .extracting(
                        Message::topic,
                        Message::partition,
                        Message::offset,
                        Message::timestamp,
                        Message::key,
                        Message::value,
                        Message::attempt)
                .containsExactly(tuple(topic.name(), 1, 0L, time, "key", "value", 1));
        assertThat(seen.messages().get(0).headers().lastHeader("trace").value()).containsExactly(7);
    }

    @Test
    void runsAsManyCallsAsTheConcurrencyWhichCanChangeWhileRunning() throws Exception {
        Semaphore finish = new Semaphore(0);
        AtomicInteger running = new AtomicInteger();
        Subscriber subscriber = open(topicOf(1, 400, 400).quick().concurrency(3).start(message -> {
            running.incrementAndGet();
            finish.acquire();
            running.decrementAndGet();
        }));
        throughout(() -> assertThat(running).hasValue(3));

        subscriber.concurrency(200);
        throughout(() -> assertThat(running).hasValue(200));

        subscriber.concurrency(2);
        finish.release(250);
        until(() -> subscriber.status().counts().acked() == 250);
        throughout(() -> assertThat(running).hasValue(2));
    }

    @Test
    void aBlockedKeyHoldsUpNoOther() {
        open(topicOf(1, 2_000, 10).quick().start(message -> {
            if (message.key().equals("k0")) {
                new CountDownLatch(1).await();
            }
            seen.handle(message);
        }));

        eventually(() -> assertThat(seen.values()).hasSize(1_800));
    }

    @Test
    void runsOnVirtualThreadsWhereJavaHasThem() throws Exception {
        AtomicReference<Thread> thread = new AtomicReference<>();

        awaitEmpty(open(topicOf("a").subscription().start(message -> thread.set(Thread.currentThread()))));

        assertThat(thread.get().getClass().getSimpleName())
                .isEqualTo(Runtime.version().feature() >= 21 ? "VirtualThread" : "Thread");
    }
}
