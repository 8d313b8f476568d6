package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.kafka.KafkaTopicWriter;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Whatever fails, the log never holds a key's later message without its earlier ones. */
@Execution(ExecutionMode.SAME_THREAD)
class FailedPublishTest {
    private static final int TIMEOUT_MILLIS = 2000;
    private static FaultyKafka broker;

    private final String kafkaTopic = Pubsub.unique("log");
    private final KafkaTopicWriter writer = new KafkaTopicWriter(new KafkaSettings(Map.of(
            "bootstrap.servers",
            broker.kafka.bootstrapServers(),
            "request.timeout.ms",
            TIMEOUT_MILLIS,
            "delivery.timeout.ms",
            TIMEOUT_MILLIS)));

    @BeforeAll
    static void startBroker() throws IOException {
        broker = new FaultyKafka();
    }

    @AfterAll
    static void stopBroker() throws IOException {
        broker.close();
    }

    @AfterEach
    void closeWriter() {
        writer.close();
    }

    @Test
    void aTimeoutNeverLeavesTheEndOfAPublishWithoutItsBeginning() throws InterruptedException {
        broker.kafka.createTopic(kafkaTopic, 1);
        store(kafkaTopic, "other", "first");
        broker.drop("");
        var unused = append(kafkaTopic, "other", "sent");
        broker.awaitDrop("");
        // The publish begins in this record's batch, which is older than the batch in which it ends.
        CompletableFuture<?> older = append(kafkaTopic, "other", "unsent");
        Thread.sleep(TIMEOUT_MILLIS / 2);
        String[] texts =
                IntStream.range(0, 100).mapToObj(i -> padded("" + i, 2000)).toArray(String[]::new);
        CompletableFuture<?> publish = append(kafkaTopic, "key", texts);
        assertThat(succeeds(older)).isFalse();
        broker.pass("");
        if (!succeeds(publish)) {
            store(kafkaTopic, "key", texts);
        }

        assertThat(stored("key"))
                .containsExactlyElementsOf(Stream.of(texts).map(String::strip).toList());
    }

    @Test
    void aPublishNeverPassesAnEarlierOneThatTimesOut() throws InterruptedException {
        broker.kafka.createTopic(kafkaTopic, 1);
        store(kafkaTopic, "key", "first");
        broker.drop("stuck");
        CompletableFuture<?> earlier = append(kafkaTopic, "key", "stuck");
        broker.awaitDrop("stuck");
        Thread.sleep(TIMEOUT_MILLIS / 2);
        CompletableFuture<?> later = append(kafkaTopic, "key", "later");
        assertThat(succeeds(earlier)).isFalse();
        assertThat(succeeds(later)).isFalse();

        // The partition recovers although Kafka never takes the stuck record.
        assertThat(stored("key")).containsExactly("first");
        broker.pass("stuck");
    }

    @Test
    void nothingOfAKeyIsStoredBehindARecordThatKafkaRefuses() {
        broker.kafka.createTopic(kafkaTopic, 1, Map.of("max.message.bytes", "150000"));
        store(kafkaTopic, "key", "first");
        broker.drop("large");
        CompletableFuture<?> refused = append(kafkaTopic, "key", padded("large", 200_000), padded("second", 1000));
        CompletableFuture<?> later = append(kafkaTopic, "key", "third");
        broker.pass("large");

        assertThat(succeeds(refused)).isFalse();
        assertThat(succeeds(later)).isFalse();
        assertThat(stored("key")).containsExactly("first");
    }

    /** A broker takes any sequence number from a producer that has yet to write to the partition. */
    @Test
    void thatHoldsForTheFirstRecordOfAPartitionToo() {
        broker.kafka.createTopic(kafkaTopic, 1, Map.of("max.message.bytes", "150000"));
        broker.drop("large");
        CompletableFuture<?> refused = append(kafkaTopic, "key", padded("large", 200_000), padded("second", 1000));
        CompletableFuture<?> later = append(kafkaTopic, "key", "third");
        broker.pass("large");

        assertThat(succeeds(refused)).isFalse();
        assertThat(succeeds(later)).isFalse();
        assertThat(stored("key")).isEmpty();
    }

    @Test
    void aStuckPartitionLeavesTheMemoryToOtherTopics() {
        String other = Pubsub.unique("log");
        broker.kafka.createTopic(kafkaTopic, 1);
        broker.kafka.createTopic(other, 1);
        store(kafkaTopic, "key", "first");
        broker.drop("stuck");
        assertThat(succeeds(append(kafkaTopic, "key", "stuck"))).isFalse();

        String large = padded("stuck", 1 << 20);
        List<CompletableFuture<?>> flood = IntStream.range(0, 50)
                .<CompletableFuture<?>>mapToObj(i -> append(kafkaTopic, "key-" + i, large))
                .toList();
        assertThat(flood).filteredOn(CompletableFuture::isDone).hasSizeGreaterThan(45);
        store(other, "key", padded("fine", 2 << 20));
        broker.pass("stuck");
    }

    private CompletableFuture<?> append(String topic, String key, String... texts) {
        List<KafkaTopicWriter.Payload> payloads = Stream.of(texts)
                .map(text -> new KafkaTopicWriter.Payload(text.getBytes(UTF_8), List.of()))
                .toList();
        return writer.append(
                topic,
                key.getBytes(UTF_8),
                payloads,
                Stream.of(texts).mapToInt(String::length).sum());
    }

    /** Tries again as a client does. */
    private void store(String topic, String key, String... texts) {
        Awaiting.until(() -> succeeds(append(topic, key, texts)));
    }

    /** The key's records, once the writer has sent all that it ever will. A retry's repeats count once. */
    private Stream<String> stored(String key) {
        long last = Awaiting.patiently()
                .ignoreExceptions()
                .until(
                        () -> (KafkaTopicWriter.Written)
                                append(kafkaTopic, "end", "end").join(),
                        written -> true)
                .offsets()[0];
        return StockKafka.consume(broker.kafka, kafkaTopic, (int) last + 1).stream()
                .filter(record -> key.equals(record.key()))
                .map(record -> record.value().strip())
                .distinct();
    }

    private static boolean succeeds(CompletableFuture<?> append) {
        return append.handle((written, failure) -> failure == null).join();
    }

    private static String padded(String text, int length) {
        return text + " ".repeat(length - text.length());
    }
}
