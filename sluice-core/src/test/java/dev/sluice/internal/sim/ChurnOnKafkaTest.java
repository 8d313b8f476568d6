package dev.sluice.internal.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Message;
import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import dev.sluice.internal.history.History;
import dev.sluice.internal.history.NothingLost;
import dev.sluice.internal.history.Promise;
import dev.sluice.internal.history.Sent;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The simulation's own checkers, over real subscribers that join and leave while a key is stuck and others fail. */
@ExtendWith(KafkaExtension.class)
class ChurnOnKafkaTest {
    private static final int PARTITIONS = 4;
    private static final Duration SOON = Duration.ofSeconds(60);

    private final String topic = "churn-" + UUID.randomUUID();
    private final History history = new History();
    private final List<Sent> published = new CopyOnWriteArrayList<>();
    private final Set<Promise.Broken> broken = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean stuck = new AtomicBoolean(true);

    @Test
    void nothingIsLostMisorderedOrRepeated(EmbeddedKafka kafka) {
        kafka.createTopic(topic, PARTITIONS, Map.of());
        Deque<Subscriber> members = new ArrayDeque<>();
        Map<String, Object> settings = Map.of("bootstrap.servers", kafka.bootstrapServers());
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (int round = 0; round < 4; round++) {
                publish(producer);
                Subscriber newcomer = join(kafka);
                members.add(newcomer);
                publish(producer);
                await().dontCatchUncaughtExceptions()
                        .atMost(SOON)
                        .until(() -> newcomer.status().counts().delivered() > 0 || !broken.isEmpty());
                if (members.size() > 2) {
                    members.remove().close();
                }
            }
            stuck.set(false);
            await().dontCatchUncaughtExceptions()
                    .atMost(SOON)
                    .until(() -> history.settlements() >= published.size() || !broken.isEmpty());
        } finally {
            members.forEach(Subscriber::close);
        }

        assertThat(broken).isEmpty();
        NothingLost.check(published);
    }

    private void publish(Producer<String, String> producer) {
        for (int i = 0; i < 400; i++) {
            int number = published.size();
            String key = number % 3 == 0 ? "stuck" : "k" + number % 41;
            published.add(history.published(number % PARTITIONS, number / PARTITIONS, key));
            var unused = producer.send(new ProducerRecord<>(topic, number % PARTITIONS, key, String.valueOf(number)));
        }
        producer.flush();
    }

    private Subscriber join(EmbeddedKafka kafka) {
        return Sluice.subscription(topic)
                .kafka(Map.of("bootstrap.servers", kafka.bootstrapServers(), "heartbeat.interval.ms", "100"))
                .topics(topic)
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .readAhead(60_000)
                .retry(Duration.ofMillis(10), Duration.ofMillis(100))
                .start(this::handle);
    }

    private void handle(Message<String, String> message) {
        int number = Integer.parseInt(message.value());
        Sent sent = published.get(number);
        try {
            history.delivered(sent, message);
        } catch (Promise.Broken e) {
            broken.add(e);
        }
        if ((stuck.get() && message.key().equals("stuck")) || (number % 50 == 0 && message.attempt() == 1)) {
            history.returned(sent);
            throw new IllegalStateException("not this time");
        }
        history.acked(sent);
    }
}
