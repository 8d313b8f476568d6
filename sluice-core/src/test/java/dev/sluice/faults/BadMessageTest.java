package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.next;
import static dev.sluice.faults.Waits.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Delivery;
import dev.sluice.Ordering;
import dev.sluice.PartitionListener;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class BadMessageTest {
    @AutoClose
    private final Scene scene;

    private final History history = new History();

    BadMessageTest(EmbeddedKafka kafka) {
        scene = new Scene(kafka, 2);
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // It hides a checked exception, as Kotlin may.
    private static <T, E extends Throwable> T sneak(Throwable failure) throws E {
        throw (E) failure;
    }

    @Test
    void undecodableBytesFailOnlyTheirMessageAndReachTheDeadLetterTopicAsTheyWere() throws Exception {
        Arrays.asList("1", "one", null, "2").forEach(value -> scene.publishRaw(scene.name, "k", value));
        Deserializer<Integer> numbers =
                (topic, bytes) -> bytes == null ? null : Integer.valueOf(new String(bytes, UTF_8));
        List<Integer> seen = new CopyOnWriteArrayList<>();
        try (var subscriber = scene.subscription()
                .deserializers(new StringDeserializer(), numbers)
                .deadLetter(scene.name + ".dead", 2)
                .start(message -> seen.add(message.value()))) {
            drain(subscriber);
        }
        assertThat(seen).containsExactly(1, null, 2);
        assertThat(scene.read(scene.name + ".dead"))
                .extracting(ConsumerRecord::value)
                .containsExactly("one");
    }

    @Test
    void aDelayedNackHoldsBackItsOwnKeyAndNoOther() {
        scene.publishTo(0, 2, i -> "a");
        try (var subscriber = scene.subscription().startPolling()) {
            next(subscriber, 1).get(0).nack(Duration.ofSeconds(1));
            scene.publishTo(0, 1, i -> "b");
            List<Delivery<String, String>> both = next(subscriber, 2);
            assertThat(both).extracting(Delivery::value).containsExactlyInAnyOrder("0", "2");
            both.forEach(Delivery::ack);
            assertThat(next(subscriber, 1).get(0).value()).isEqualTo("1");
        }
    }

    @Test
    void aLapsedLeaseCountsOneAttemptEvenIfANackFollows() {
        scene.publishTo(0, 2, i -> "k" + i);
        try (var subscriber = scene.subscription().drainTimeout(Duration.ZERO).startPolling()) {
            List<Delivery<String, String>> forgotten = next(subscriber, 2);
            forgotten.forEach(delivery -> delivery.extend(Duration.ofMillis(50)));
            until(forgotten.get(1)::isStale);
            assertThat(forgotten.get(1).nack()).isFalse();
            assertThat(next(subscriber, 2)).extracting(Delivery::attempt).containsExactly(2, 2);
        }
    }

    @Test
    void checkedExceptionsFromEveryCallbackLeaveNothingUnsettled() throws Exception {
        IOException failure = new IOException("no");
        Set<String> buried = ConcurrentHashMap.newKeySet();
        AtomicBoolean sinkWorks = new AtomicBoolean();
        scene.publish(60, i -> "k" + i % 6);
        Function<ConsumerRecord<byte[], byte[]>, String> key = record -> new String(record.key(), UTF_8);
        Deserializer<String> keys = (topic, bytes) -> bytes[1] == '3' ? sneak(failure) : new String(bytes, UTF_8);
        try (var subscriber = scene.subscription()
                .flowControl(2, 1 << 20)
                .filter(record -> key.apply(record).equals("k0")
                        ? sneak(failure)
                        : !key.apply(record).equals("k1"))
                .ordering(Ordering.by("key", record -> key.apply(record).equals("k2") ? sneak(failure) : record.key()))
                .deserializers(keys, new StringDeserializer())
                .listener(new PartitionListener() {
                    @Override
                    public void assigned(Subscriber self, Set<TopicPartition> partitions) throws IOException {
                        throw failure;
                    }
                })
                .deadLetter(
                        (record, attempts, error) -> {
                            if (!sinkWorks.getAndSet(true)) {
                                throw failure;
                            }
                            return CompletableFuture.completedFuture(buried.add(key.apply(record)));
                        },
                        1)
                .start(history.failing(message -> message.key().equals("k4")))) {
            drain(subscriber);
            Status status = subscriber.status();
            assertThat(status.outstanding()).isZero();
            assertThat(status.counts().filtered()).isEqualTo(10);
            assertThat(status.counts().deadLettered()).isEqualTo(40);
        }
        assertThat(buried).containsExactlyInAnyOrder("k0", "k2", "k3", "k4");
        history.assertIs(Map.of("k5", scene.published().get("k5")));
        assertThat(scene.committed()).isEqualTo(60);
    }

    @Test
    void aPoisonousMessageDoesNotSinkTheRestOfItsBatch() {
        scene.publishTo(0, 3, i -> "k" + i);
        try (var subscriber = scene.subscription().startBatch(3, 1 << 20, Duration.ofMillis(200), batch -> {
            if (batch.messages().stream().anyMatch(message -> message.offset() == 1)) {
                throw new IOException("no");
            }
            batch.forEach(history::add);
        })) {
            awaitAcked(subscriber, 2);
            eventually(() -> assertThat(subscriber.status().stuckKeys())
                    .extracting(Status.StuckKey::key)
                    .containsExactly("k1"));
        }
        assertThat(history.values()).containsExactly(0, 2);
    }

    @Test
    void equalBinaryKeysNeverOverlapAndStayInOrder() throws Exception {
        scene.publish(300, i -> "\0\u00ff" + i % 3);
        history.failing(message -> {
            LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(2_000_000));
            return false;
        });
        try (var subscriber = scene.subscription().start(history)) {
            drain(subscriber);
        }
        history.assertIs(scene.published());
    }

    @Test
    void batchesOfFewKeysAreFullAndInOrderAndTheLastLeavesPartFilled() throws Exception {
        scene.publish(10_050, i -> "k" + i % 3);
        List<Integer> sizes = new CopyOnWriteArrayList<>();
        try (var subscriber = scene.subscription().startBatch(100, 1 << 20, Duration.ofMillis(500), batch -> {
            sizes.add(batch.messages().size());
            batch.forEach(history::add);
        })) {
            drain(subscriber);
        }
        history.assertIs(scene.published());
        assertThat(sizes).filteredOn(size -> size == 100).hasSizeGreaterThanOrEqualTo(95);
    }

    @Test
    void aSmallBufferNeverWaitsForTheFetchOfAnIdlePartition() throws Exception {
        scene.publishTo(0, 20_000, i -> "k" + i % 100);
        // The backlog takes some twenty fetches, and waiting on just a few of them would outlast the test.
        try (var subscriber = scene.subscription()
                .kafka(Map.of("fetch.max.wait.ms", 25_000, "max.partition.fetch.bytes", 20_000))
                .readAhead(100_000)
                .start(history)) {
            drain(subscriber);
        }
        history.assertIs(scene.published());
    }
}
