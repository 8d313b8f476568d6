package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;

class FilterAndRateTest extends OnKafka {
    @Test
    void filteredMessagesAreSettledUnseenAndUndecoded() throws Exception {
        TestTopic topic = topicOf("drop", "keep", "drop", "keep", "drop");
        List<String> decoded = new CopyOnWriteArrayList<>();
        Deserializer<String> values = (name, bytes) -> {
            decoded.add(new String(bytes, UTF_8));
            return new String(bytes, UTF_8);
        };

        Subscriber subscriber = open(topic.subscription()
                .deserializers(new StringDeserializer(), values)
                .filter(record -> record.key()[0] == 'k')
                .start(seen));
        awaitEmpty(subscriber);

        assertThat(seen.values()).containsExactly("1", "3").isEqualTo(decoded);
        assertThat(subscriber.status().counts().filtered()).isEqualTo(3);
        assertThat(subscriber.commitSync()).containsEntry(topic.partition(0), 5L);
    }

    @Test
    void theCommitMovesWhenEverythingIsFiltered() {
        TestTopic topic = topicOf(1, 2_000, 5);

        open(topic.subscription().filter(record -> false).start(seen));

        eventually(() -> assertThat(topic.committed(0)).isEqualTo(2_000));
        assertThat(seen.values()).isEmpty();
    }

    @Test
    void theRateLimitSpacesDeliveries() throws Exception {
        List<Long> times = new CopyOnWriteArrayList<>();
        TestTopic topic = topic(1);
        Subscriber subscriber = open(topic.subscription().rateLimit(50).start(message -> times.add(System.nanoTime())));
        awaitEmpty(subscriber);

        long publishedAt = System.nanoTime();
        topic.publish(40, i -> "k" + i);
        awaitEmpty(subscriber);

        assertThat(times).hasSize(40);
        assertThat(Duration.ofNanos(Collections.max(times) - publishedAt)).isGreaterThan(ofMillis(38 * 20));
    }

    @Test
    void theRateCanChangeWhileRunning() throws Exception {
        TestTopic topic = topicOf(1, 100, 10);
        Subscriber subscriber = open(topic.subscription().rateLimit(0.001).start(seen));
        throughout(() -> assertThat(seen.values()).hasSize(1));

        subscriber.rateLimit(Double.POSITIVE_INFINITY);
        awaitEmpty(subscriber);
        seen.assertOnceAndInKeyOrder(100);

        subscriber.rateLimit(0.001);
        topic.publish(5, i -> "k" + i);
        throughout(() -> assertThat(seen.values()).hasSize(101));
    }
}
