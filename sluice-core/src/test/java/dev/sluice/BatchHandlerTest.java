package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.until;
import static dev.sluice.Seen.numbers;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class BatchHandlerTest extends OnKafka {
    private static final long ANY_BYTES = Long.MAX_VALUE;

    private final List<List<String>> batches = new CopyOnWriteArrayList<>();

    private void record(Batch<String, String> batch) {
        batches.add(batch.messages().stream().map(Message::value).toList());
        batch.forEach(seen::handle);
    }

    @Test
    void aFullBatchLeavesAtOnceAndHoldsSeveralMessagesOfAKeyInOrder() throws Exception {
        awaitEmpty(open(topicOf(1, 12, 1).subscription().startBatch(4, ANY_BYTES, ofHours(1), this::record)));

        assertThat(batches).containsExactly(numbers(0, 4), numbers(4, 8), numbers(8, 12));
    }

    @Test
    void theByteLimitEndsABatchAndALargerMessageGoesAlone() throws Exception {
        TestTopic topic = topic(1);
        topic.publish(Stream.of(40, 40, 40, 500, 99)
                .map(size -> new ProducerRecord<>(topic.name(), "k", "x".repeat(size)))
                .toList());

        awaitEmpty(open(topic.subscription().startBatch(100, 100, ofHours(1), this::record)));

        assertThat(batches).extracting(List::size).containsExactly(2, 1, 1, 1);
    }

    @Test
    void aPartBatchGathersMessagesUntilItsLongestWait() throws Exception {
        TestTopic topic = topic(1);
        Subscriber subscriber = open(topic.subscription().startBatch(100, ANY_BYTES, ofMillis(500), this::record));
        awaitEmpty(subscriber);

        long publishedAt = System.nanoTime();
        topic.publish(3, i -> "k" + i);
        until(() -> !batches.isEmpty());

        assertThat(Duration.ofNanos(System.nanoTime() - publishedAt)).isGreaterThanOrEqualTo(ofMillis(500));
        assertThat(batches).containsExactly(numbers(0, 3));
    }

    @Test
    void aFailedMessageComesAgainWithTheLaterOnesOfItsKeyAndNoOthers() throws Exception {
        awaitEmpty(open(topicOf("a", "a", "a", "b").quick().startBatch(4, ANY_BYTES, ofMillis(20), batch -> {
            record(batch);
            if (batches.size() == 1) {
                batch.fail(batch.messages().get(1), new IOException("no"));
            }
        })));

        assertThat(batches).containsExactly(numbers(0, 4), numbers(1, 3));
        assertThat(seen.messages()).extracting(Message::attempt).endsWith(2, 1);
    }

    @Test
    void aBatchThatThrowsIsSplitSoThatOnlyTheBadMessageUsesAttempts() throws Exception {
        List<String> dead = new CopyOnWriteArrayList<>();
        DeadLetterSink sink = (record, attempts, error) ->
                CompletableFuture.completedFuture(dead.add(record.offset() + " after " + attempts));

        awaitEmpty(open(topicOf(1, 64, 4).quick().deadLetter(sink, 3).startBatch(64, ANY_BYTES, ofMillis(20), batch -> {
            if (batch.messages().stream().anyMatch(message -> message.offset() == 21)) {
                throw new IOException("poison");
            }
            record(batch);
        })));

        assertThat(dead).containsExactly("21 after 3");
        assertThat(seen.values()).hasSize(63).doesNotHaveDuplicates();
        assertThat(seen.messages()).extracting(Message::attempt).containsOnly(1);
        assertThat(seen.messages())
                .filteredOn(message -> message.key().equals("k1"))
                .extracting(Message::offset)
                .isSorted();
    }

    @Test
    void aBatchThatOutlastsItsLeaseUsesNoAttemptOfTheInnocent() throws Exception {
        awaitEmpty(open(topicOf("a", "hangs", "c")
                .quick()
                .lease(ofSeconds(1))
                .startBatch(3, ANY_BYTES, ofMillis(20), batch -> {
                    if (batch.messages().stream()
                            .anyMatch(message -> message.key().equals("hangs") && message.attempt() == 1)) {
                        new CountDownLatch(1).await();
                    }
                    record(batch);
                })));

        assertThat(seen.messages())
                .extracting(Message::key, Message::attempt)
                .containsExactlyInAnyOrder(tuple("a", 1), tuple("hangs", 2), tuple("c", 1));
    }

    @Test
    void parallelBatchesKeepKeyOrder() throws Exception {
        awaitEmpty(open(topicOf(3, 5_000, 40).subscription().startBatch(50, ANY_BYTES, ofMillis(5), this::record)));

        seen.assertOnceAndInKeyOrder(5_000);
        assertThat(batches).allMatch(batch -> batch.size() <= 50);
    }
}
