package dev.sluice.faults;

import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.SluiceException;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Failures that strike the code which handles failures. The subscriber goes on, or it stops and says why. */
@ExtendWith(KafkaExtension.class)
class ErrorPathTest {
    @AutoClose
    private final Scene scene;

    ErrorPathTest(EmbeddedKafka kafka) {
        scene = new Scene(kafka, 1);
        scene.publish(2, value -> "k");
    }

    /** Neither its text nor its cause can be read. */
    private static final class Unreadable extends RuntimeException {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
            throw new IllegalStateException("no message");
        }

        @Override
        public synchronized Throwable getCause() {
            throw new StackOverflowError();
        }
    }

    @Test
    void anExceptionThatCannotBeReadFailsOnlyItsMessage() throws Exception {
        try (var subscriber = scene.subscription()
                .deadLetter(scene.name + ".dead", 2)
                .start(message -> {
                    if (message.offset() == 0) {
                        throw new Unreadable();
                    }
                })) {
            drain(subscriber);
        }
        List<ConsumerRecord<String, String>> letters = scene.read(scene.name + ".dead");
        assertThat(letters).hasSize(1);
        assertThat(letters.get(0).headers().lastHeader("sluice.error").value())
                .asString()
                .contains(Unreadable.class.getName());
    }

    @Test
    void soDoesOneThatFailsAStageOrADeadLetterSink() throws Exception {
        AtomicInteger writes = new AtomicInteger();
        try (var subscriber = scene.subscription()
                .deadLetter(
                        (record, attempts, error) -> writes.incrementAndGet() == 1
                                ? CompletableFuture.failedFuture(new Unreadable())
                                : CompletableFuture.completedFuture(null),
                        1)
                .startAsync(message -> message.offset() == 0
                        ? CompletableFuture.failedStage(new Unreadable())
                        : CompletableFuture.completedFuture(null))) {
            drain(subscriber);
        }
        assertThat(writes).hasValue(2);
    }

    /** Ends the producer's own thread, once it has been given a record whose key matches. */
    public static final class Fatal implements ProducerInterceptor<byte[], byte[]> {
        private String keys;
        private volatile boolean armed;

        static Map<String, String> atKeys(String pattern) {
            return Map.of("producer.interceptor.classes", Fatal.class.getName(), "producer.fatal.keys", pattern);
        }

        @Override
        public ProducerRecord<byte[], byte[]> onSend(ProducerRecord<byte[], byte[]> record) {
            if (new String(record.key(), UTF_8).matches(keys)) {
                armed = true;
            }
            return record;
        }

        @Override
        public void onAcknowledgement(RecordMetadata metadata, Exception exception) {
            if (armed) {
                throw new OutOfMemoryError("in the producer");
            }
        }

        @Override
        public void configure(Map<String, ?> settings) {
            keys = (String) settings.get("fatal.keys");
        }

        @Override
        public void close() {}
    }

    private static void assertStopsWithItsProducer(Subscriber subscriber) {
        until(() -> subscriber.status().ended());
        assertThatThrownBy(subscriber::await).hasMessageContaining("in the producer");
    }

    @ParameterizedTest(name = "exactly once: {0}")
    @ValueSource(booleans = {false, true})
    void theDeathOfAKafkaClientsThreadStopsTheSubscriber(boolean exactlyOnce) {
        var subscription = scene.subscription().lease(Duration.ofSeconds(30));
        try (var subscriber = (exactlyOnce ? subscription.exactlyOnce() : subscription)
                .kafka(Fatal.atKeys("k"))
                .deadLetter(scene.topic(".dead", Map.of()), 1)
                .start(message -> {
                    throw new IllegalStateException();
                })) {
            assertStopsWithItsProducer(subscriber);
        }
    }

    @Test
    void soDoesThatOfTheTransactionalProducerBesideAnotherWithItsId() throws Exception {
        var text = new StringSerializer();
        String output = scene.topic(".out", Map.of());
        Map<String, String> id = Map.of("client.id", scene.name);
        try (Scene other = new Scene(scene.kafka, 1);
                var healthy = other.subscription().kafka(id).startTransactional(text, text, (message, out) -> {})) {
            other.publish(1, value -> "k");
            drain(healthy);
            try (var subscriber = scene.subscription()
                    .kafka(id)
                    .kafka(Fatal.atKeys("k"))
                    .startTransactional(text, text, (message, out) -> out.emit(output, "k", "v"))) {
                assertStopsWithItsProducer(subscriber);
            }
            assertThat(healthy.status().ended()).isFalse();
        }
    }

    @Test
    void soDoesADeathWhileACommitWaitsForItsSpill() {
        scene.publish(SpillTest.MESSAGES, value -> "k" + value);
        try (var subscriber = scene.subscription()
                .kafka(Fatal.atKeys(".*"))
                .retry(SpillTest.MUCH_LATER, SpillTest.MUCH_LATER)
                .start(message -> {
                    if (SpillTest.isEven(message)) {
                        throw new IllegalStateException();
                    }
                })) {
            assertStopsWithItsProducer(subscriber);
        }
    }

    @Test
    @Timeout(90)
    void aDeathWhileTheStartTriesTheSpillTopicFailsTheStart() {
        var subscription =
                scene.subscription().kafka(Fatal.atKeys(".*")).exactlyOnce().lease(Duration.ofSeconds(30));
        assertThatThrownBy(() -> subscription.start(message -> {})).hasMessageContaining("in the producer");
        assertThat(Thread.interrupted()).isFalse();
    }

    /** Its handler takes the last byte of the heap, and keeps it until the subscriber's other threads have run. */
    static final class FillsTheHeap implements Child.Program {
        private static Object[] hoard;
        private volatile boolean freed;

        @Override
        public void run(Subscription<String, String> subscription, String name) throws Exception {
            Subscriber subscriber = subscription.start(message -> {
                if (!freed) {
                    fill();
                }
            });
            while (!freed) {
                Thread.sleep(10);
            }
            String outcome;
            try {
                outcome = subscriber.awaitEmpty(Duration.ofSeconds(20)) ? "went on" : "stalled";
            } catch (SluiceException e) {
                outcome = subscriber.status().problem().orElseThrow().contains("OutOfMemoryError") ? "stopped" : "mute";
            }
            subscriber.close();
            System.out.println("left "
                    + Thread.getAllStackTraces().keySet().stream()
                            .map(Thread::getName)
                            .filter(thread -> thread.contains(name))
                            .toList());
            System.out.println("outcome " + outcome);
        }

        private void fill() throws InterruptedException {
            Thread.sleep(100);
            for (int size = 1 << 20; size > 0; ) {
                try {
                    Object[] more = new Object[size];
                    more[0] = hoard;
                    hoard = more;
                } catch (OutOfMemoryError full) {
                    size /= 4;
                }
            }
            Thread.sleep(1_000);
            hoard = null;
            freed = true;
            throw new OutOfMemoryError("in the handler");
        }
    }

    @Test
    void aFullHeapLeavesNoSubscriberHalfAlive() throws Exception {
        try (Child child = new Child(scene, FillsTheHeap.class, "-Xmx32m")) {
            assertThat(child.awaitLine("outcome")).isIn("went on", "stopped");
            assertThat(child.awaitLine("left")).isEqualTo("[]");
        }
    }
}
