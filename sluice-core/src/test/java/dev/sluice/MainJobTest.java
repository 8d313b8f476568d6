package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class MainJobTest {
    private static final Duration SOON = Duration.ofSeconds(30);

    private final Map<String, List<Integer>> seen = new ConcurrentHashMap<>();

    private void record(Message<String, String> message) {
        seen.computeIfAbsent(message.key(), key -> new ArrayList<>()).add(Integer.parseInt(message.value()));
    }

    private static List<Integer> everyNth(int from, int count, int step) {
        return IntStream.iterate(from, i -> i < count, i -> i + step).boxed().toList();
    }

    @Test
    void handlesEachKeyInOrderAndNothingTwice(EmbeddedKafka kafka) throws Exception {
        TestTopic topic = TestTopic.create(kafka, 4);
        topic.publish(20_000, i -> "k" + i % 1_000);

        for (int run = 0; run < 2; run++) {
            try (Subscriber subscriber = topic.subscription().concurrency(200).start(this::record)) {
                assertThat(subscriber.awaitEmpty(SOON)).isTrue();
            }
        }

        assertThat(seen).hasSize(1_000);
        seen.forEach((key, values) ->
                assertThat(values).isEqualTo(everyNth(Integer.parseInt(key.substring(1)), 20_000, 1_000)));
    }

    @Test
    void aStuckKeyIsParkedAcrossARestartAndThenArrivesWhole(EmbeddedKafka kafka) throws Exception {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish(20_000, i -> "k" + i % 4);
        AtomicBoolean stuck = new AtomicBoolean(true);
        List<Integer> attempts = new CopyOnWriteArrayList<>();
        Handler<String, String> handler = message -> {
            if (stuck.get() && message.key().equals("k0")) {
                attempts.add(message.attempt());
                throw new IllegalStateException("not yet");
            }
            record(message);
        };
        var subscription = topic.subscription().readAhead(200_000).retry(Duration.ofMillis(20), Duration.ofMillis(50));

        try (Subscriber subscriber = subscription.start(handler)) {
            await().atMost(SOON).until(() -> subscriber.status().counts().acked() == 15_000);
            Status status = subscriber.status();
            assertThat(status.backlog()).isEqualTo(5_000);
            assertThat(status.stuckKeys())
                    .singleElement()
                    .satisfies(key -> assertThat(key.key()).isEqualTo("k0"));
        }
        int before = attempts.size();
        try (Subscriber subscriber = subscription.start(handler)) {
            await().atMost(SOON).until(() -> attempts.size() > before);
            stuck.set(false);
            assertThat(subscriber.awaitEmpty(SOON)).isTrue();
        }

        assertThat(attempts).isEqualTo(everyNth(1, attempts.size() + 1, 1));
        for (int key = 0; key < 4; key++) {
            assertThat(seen.get("k" + key)).isEqualTo(everyNth(key, 20_000, 4));
        }
    }
}
