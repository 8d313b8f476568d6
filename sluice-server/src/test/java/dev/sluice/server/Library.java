package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Uses the library, for tests that try it and the server on one unusual cluster. */
final class Library {
    private Library() {}

    static Subscription<byte[], byte[]> subscription(String servers, String topic) {
        return Sluice.subscription(topic)
                .kafka(servers)
                .topics(topic)
                .retry(Duration.ofMillis(10), Duration.ofMillis(10));
    }

    /** Makes the library create each kind of topic that it can: for spills, for dead letters and for redrives. */
    static void deadLetterAndRedrive(EmbeddedKafka kafka, String servers, String topic) throws InterruptedException {
        StockKafka.produce(kafka, List.of(new ProducerRecord<>(topic, "bad".getBytes(UTF_8))));
        String dead = topic + ".dead";
        try (Subscriber subscriber = subscription(servers, topic)
                .exactlyOnce()
                .lease(Duration.ofSeconds(2))
                .deadLetter(dead, 1)
                .start(message -> {
                    throw new IllegalStateException("declined");
                })) {
            drain(subscriber);
        }
        subscription(servers, topic).deadLetters(dead).redrive(letter -> true);
        List<String> seen = new CopyOnWriteArrayList<>();
        try (Subscriber subscriber =
                subscription(servers, topic).start(message -> seen.add(new String(message.value(), UTF_8)))) {
            drain(subscriber);
        }
        assertThat(seen).containsExactly("bad");
    }

    static void drain(Subscriber subscriber) throws InterruptedException {
        assertThat(subscriber.awaitEmpty(Pubsub.PATIENCE))
                .as(() -> subscriber.status().toString())
                .isTrue();
    }
}
