package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;

/** Quick calls have their jobs leased ahead, and many slow ones have thousands of workers. Neither may weaken a promise. */
class DispatchTest extends OnKafka {
    private static final int MESSAGES = 20_000;

    private final AtomicInteger calls = new AtomicInteger();
    private final CompletableFuture<Subscriber> started = new CompletableFuture<>();

    /** Starts one worker whose calls are quick, and one of which does something to the subscriber. */
    private Subscriber quickCallsUntil(int call, Consumer<Subscriber> action) {
        started.complete(open(topicOf(1, MESSAGES, MESSAGES)
                .quick()
                .concurrency(1)
                .start(message -> {
                    if (calls.incrementAndGet() == call) {
                        action.accept(started.join());
                    }
                })));
        return started.join();
    }

    @Test
    void noJobThatWasLeasedAheadBeginsAfterAPause() throws Exception {
        Subscriber subscriber = quickCallsUntil(15_000, Subscriber::pause);

        throughout(() -> assertThat(calls).hasValue(15_000));
        assertThat(subscriber.status().outstanding()).isZero();
        assertThat(subscriber.status().counts().delivered()).isEqualTo(15_000);

        subscriber.resume();
        awaitEmpty(subscriber);
        assertThat(calls).hasValue(MESSAGES);
    }

    @Test
    void noJobThatWasLeasedAheadBeginsAfterASeek() throws Exception {
        Subscriber subscriber = quickCallsUntil(15_000, self -> self.seek(Position.end()));

        awaitEmpty(subscriber);

        throughout(() -> assertThat(calls).hasValue(15_000));
    }

    @Test
    void jobsThatWaitBehindAHungCallAreNotOutstandingAndUseNoAttempt() throws Exception {
        Semaphore hung = new Semaphore(0);
        Subscriber subscriber = quickCallsUntil(15_000, self -> hung.acquireUninterruptibly());

        until(() -> calls.get() == 15_000);
        throughout(() -> assertThat(subscriber.status().outstanding()).isOne());

        hung.release();
        awaitEmpty(subscriber);
        assertThat(subscriber.status().counts()).isEqualTo(new Status.Counts(MESSAGES, MESSAGES, 0, 0, 0, 0, 0, 0));
    }

    @Test
    void aMessageThatWasBeingDecodedDuringAPauseWaitsForTheResume() throws Exception {
        StringDeserializer pausing = new StringDeserializer() {
            @Override
            public String deserialize(String topic, Headers headers, ByteBuffer data) {
                if (calls.incrementAndGet() == 1) {
                    started.join().pause();
                }
                return super.deserialize(topic, headers, data);
            }
        };
        Subscriber subscriber = open(topicOf("a")
                .quick()
                .deserializers(new StringDeserializer(), pausing)
                .start(seen));
        started.complete(subscriber);

        until(() -> calls.get() == 1);
        throughout(() -> assertThat(seen.values()).isEmpty());

        subscriber.resume();
        awaitEmpty(subscriber);
        assertThat(seen.values()).containsExactly("0");
    }

    @Test
    void theWholeConcurrencyIsUsedAndNoMoreWhenQuickCallsBeginToBlock() throws Exception {
        Semaphore blocked = new Semaphore(0);
        Subscriber subscriber =
                open(topicOf(1, MESSAGES, MESSAGES).quick().concurrency(300).start(message -> {
                    if (message.offset() >= 15_000) {
                        calls.incrementAndGet();
                        blocked.acquire();
                    }
                }));

        throughout(() -> assertThat(calls).hasValue(300));

        blocked.release(MESSAGES);
        awaitEmpty(subscriber);
    }

    @Test
    void aKeyWithALongBacklogKeepsItsOrderAmongManyWorkers() throws Exception {
        TestTopic topic = topic(1);
        topic.publish(MESSAGES, i -> i % 4 == 0 ? "hot" : "k" + i);
        Semaphore blocked = new Semaphore(0);
        List<Long> hot = new CopyOnWriteArrayList<>();
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        Subscriber subscriber = open(topic.quick().concurrency(200).start(message -> {
            if (message.key().equals("hot")) {
                hot.add(message.offset());
                threads.add(Thread.currentThread());
                // Calls that are not quick, beside many that block, give the key a dedicated worker.
                LockSupport.parkNanos(1);
            } else if (calls.incrementAndGet() <= 100) {
                blocked.acquire();
            }
        }));

        until(() -> hot.size() >= MESSAGES / 4);
        blocked.release(100);
        subscriber.close();

        assertThat(hot).isSorted().hasSize(MESSAGES / 4).doesNotHaveDuplicates();
        assertThat(threads).noneMatch(Thread::isAlive);
    }
}
