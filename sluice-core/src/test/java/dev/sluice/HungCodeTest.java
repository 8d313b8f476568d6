package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Status.StuckKey;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Code of the application's that all keys share, and that hangs on some messages. */
class HungCodeTest extends OnKafka {
    private final CompletableFuture<Boolean> cure = new CompletableFuture<>();

    @AfterEach
    void endTheHangs() {
        cure.complete(true);
    }

    private boolean hangUntilInterrupted() {
        try {
            return cure.get();
        } catch (InterruptedException | ExecutionException e) {
            return false;
        }
    }

    /** Hangs on the values below this one. */
    private static Deserializer<String> hanging(int below, Runnable hang) {
        return (topic, data) -> {
            String value = new String(data, UTF_8);
            if (Integer.parseInt(value) < below) {
                hang.run();
            }
            return value;
        };
    }

    @Test
    void moreDeserializersAreMadeWhenEveryOneHangs() throws Exception {
        int hung = Runtime.getRuntime().availableProcessors() + 1;
        Subscriber subscriber = open(topicOf(1, hung + 100, hung + 100)
                .quick()
                .concurrency(hung + 10)
                .parallelDeserializers(StringDeserializer::new, () -> hanging(hung, cure::join))
                .start(seen));

        eventually(() -> assertThat(seen.values()).hasSize(100));

        cure.complete(true);
        awaitEmpty(subscriber);
        assertThat(subscriber.status().counts().nacked()).isZero();
    }

    @Test
    void aCallThatKeepsTheOnlyDeserializerFromOthersFailsThatOneMessage() {
        TestTopic topic = topicOf("hung");
        CompletableFuture<Void> hanging = new CompletableFuture<>();
        Subscriber subscriber = open(topic.quick()
                .retry(ofHours(1), ofHours(1))
                .deserializers(new StringDeserializer(), (name, data) -> {
                    if (hanging.complete(null)) {
                        hangUntilInterrupted();
                    }
                    return "decoded";
                })
                .start(seen));
        eventually(() -> assertThat(hanging).isDone());

        topic.publish(100, i -> "k" + i);

        eventually(() -> assertThat(seen.values()).hasSize(100));
        eventually(() -> assertThat(subscriber.status().stuckKeys())
                .singleElement()
                .satisfies(stuck -> {
                    assertThat(stuck.key()).isEqualTo("hung");
                    assertThat(stuck.lastError()).contains("deserializer", "parallelDeserializers");
                }));
    }

    @Test
    void theOnlyDeserializerIgnoringItsInterruptIsReportedAndCostsNoOtherMessageAnAttempt() throws Exception {
        TestTopic topic = topicOf("hung");
        CompletableFuture<Void> hanging = new CompletableFuture<>();
        Subscriber subscriber = open(topic.quick()
                .lease(ofSeconds(4))
                .deserializers(new StringDeserializer(), hanging(1, () -> {
                    hanging.complete(null);
                    cure.join();
                }))
                .start(seen));
        eventually(() -> assertThat(hanging).isDone());

        topic.publish("other", "1");

        eventually(() -> assertThat(subscriber.status().problem().orElse("")).contains("deserializer"));
        eventually(() -> assertThat(subscriber.status().counts().lapsed()).isGreaterThan(1));
        assertThat(subscriber.status().stuckKeys()).extracting(StuckKey::key).containsExactly("hung");
        cure.complete(true);
        awaitEmpty(subscriber);
    }

    @Test
    void aFilterThatHangsHoldsUpOnlyItsKeyAndDropsNothing() throws Exception {
        Subscriber subscriber = open(topicOf("a", "b", "c")
                .quick()
                .filter(record -> record.offset() != 1 || hangUntilInterrupted())
                .start(seen));

        eventually(() -> assertThat(seen.values()).containsExactlyInAnyOrder("0", "2"));

        cure.complete(true);
        awaitEmpty(subscriber);
        assertThat(seen.values()).containsExactlyInAnyOrder("0", "1", "2");
    }

    @Test
    void anOrderingFunctionThatHangsIsReported() throws Exception {
        Subscriber subscriber = open(topicOf("a")
                .quick()
                .ordering(Ordering.by("hanging", record -> cure.join() ? record.key() : null))
                .start(seen));

        eventually(
                () -> assertThat(subscriber.status().intakePaused().orElse("")).contains("ordering function"));

        cure.complete(true);
        awaitEmpty(subscriber);
        assertThat(seen.values()).containsExactly("0");
    }
}
