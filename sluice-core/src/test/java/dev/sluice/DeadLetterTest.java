package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class DeadLetterTest extends OnKafka {
    private static List<String> headers(ConsumerRecord<?, ?> record) {
        return Stream.of(record.headers().toArray())
                .map(header -> header.key() + "=" + new String(header.value(), UTF_8))
                .toList();
    }

    private void failFirstOffset(Message<String, String> message) throws IOException {
        if (message.offset() == 0) {
            message.headers().remove("trace");
            throw new IOException("card declined");
        }
        seen.handle(message);
    }

    @Test
    void keepsTheRawRecordAndAddsOriginAttemptsAndError() throws Exception {
        TestTopic topic = topic(1);
        TestTopic dead = new TestTopic(kafka, topic.name() + ".dead");
        long time = System.currentTimeMillis();
        var bad = new ProducerRecord<>(topic.name(), 0, time, "a", "bad");
        bad.headers().add("trace", "1".getBytes(UTF_8)).add("trace", "2".getBytes(UTF_8));
        topic.publish(List.of(bad, new ProducerRecord<>(topic.name(), "a", "good")));

        Subscriber subscriber = open(topic.quick().deadLetter(dead.name(), 3).start(this::failFirstOffset));
        awaitEmpty(subscriber);

        assertThat(seen.values()).containsExactly("good");
        assertThat(subscriber.status().counts().deadLettered()).isEqualTo(1);
        assertThat(dead.read(1)).singleElement().satisfies(letter -> {
            assertThat(letter.key()).isEqualTo("a");
            assertThat(letter.value()).isEqualTo("bad");
            assertThat(headers(letter))
                    .containsExactly(
                            "trace=1",
                            "trace=2",
                            "sluice.subscription=" + topic.name(),
                            "sluice.topic=" + topic.name(),
                            "sluice.partition=0",
                            "sluice.offset=0",
                            "sluice.timestamp=" + time,
                            "sluice.attempts=3",
                            "sluice.error=java.io.IOException: card declined");
        });
    }

    @Test
    void aTombstoneWithNoKeyStaysOne() throws Exception {
        TestTopic topic = topic(1);
        TestTopic dead = topic(1);
        topic.publish(null, null);

        awaitEmpty(open(topic.quick().deadLetter(dead.name(), 1).start(this::failFirstOffset)));

        assertThat(dead.read(1))
                .extracting(ConsumerRecord::key, ConsumerRecord::value)
                .containsExactly(tuple(null, null));
    }

    @Test
    void theMessageIsSettledOnlyOnceTheWriteIsConfirmed() throws Exception {
        TestTopic topic = topicOf("a", "a");
        BlockingQueue<CompletableFuture<Void>> writes = new LinkedBlockingQueue<>();
        DeadLetterSink sink = (record, attempts, error) -> {
            CompletableFuture<Void> write = new CompletableFuture<>();
            writes.add(write);
            return write;
        };
        Subscriber subscriber = open(topic.quick().deadLetter(sink, 1).start(this::failFirstOffset));

        writes.take().completeExceptionally(new IOException("disk full"));
        eventually(
                () -> assertThat(subscriber.status().problem()).get().asString().contains("dead letters", "disk full"));
        CompletableFuture<Void> second = writes.take();
        assertThat(subscriber.commitSync()).containsEntry(topic.partition(0), 0L);
        assertThat(seen.values()).isEmpty();

        second.complete(null);
        awaitEmpty(subscriber);
        assertThat(seen.values()).containsExactly("1");
        assertThat(subscriber.status().healthy()).isTrue();
    }
}
