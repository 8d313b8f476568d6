package dev.sluice.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.sluice.Handler;
import dev.sluice.Position;
import dev.sluice.Sluice;
import dev.sluice.Subscription;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.AppInfoParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Broker.Shared.class)
class OldestClientTest {
    private static final Duration PATIENCE = Duration.ofSeconds(40);

    private final Queue<String> seen = new ConcurrentLinkedQueue<>();
    private final Broker broker;

    OldestClientTest(Broker broker) {
        this.broker = broker;
    }

    /** The jars are compiled against the newest client, so a path that no test here takes could still fail to link. */
    @Test
    void everyClassLinks() throws ClassNotFoundException {
        assertThat(AppInfoParser.getVersion()).startsWith("3.9.");
        var classes = new ClassFileImporter()
                .importPackages("dev.sluice").stream()
                        .filter(type -> !type.getName().endsWith("$Boot4Health"))
                        .toList();
        for (var type : classes) {
            // This verifies it. A multi-catch compiles to its exceptions' common superclass, which Kafka has changed.
            Class.forName(type.getName());
        }
        var accesses = classes.stream()
                .flatMap(type -> type.getAccessesFromSelf().stream())
                .filter(access ->
                        access.getTargetOwner().getName().matches("org\\.(apache\\.kafka|springframework)\\..*"))
                .filter(access -> !access.getTargetOwner().isArray())
                .toList();
        assertThat(accesses).hasSizeGreaterThan(100);
        assertThat(accesses)
                .filteredOn(access -> access.getTarget().resolveMember().isEmpty())
                .isEmpty();
    }

    @Test
    void aStuckKeyIsParkedAndResumedInOrderAfterARestart() throws Exception {
        String topic = broker.topic(2_000, i -> i % 2 == 0 ? "stuck" : "k" + i);
        try (var first = subscription(topic).readAhead(50_000).start(message -> {
            if ("stuck".equals(message.key())) {
                throw new IOException("not yet");
            }
        })) {
            await().atMost(PATIENCE).until(() -> first.status().counts().acked() == 1_000);
            assertThat(first.status().parkedKeys()).isOne();
        }
        assertThat(subscription(topic).diagnose().backlog()).isEqualTo(1_000);

        assertThat(remaining(subscription(topic)))
                .isEqualTo(IntStream.range(0, 1_000)
                        .mapToObj(i -> String.valueOf(2 * i))
                        .toList());
    }

    @Test
    void transactionsDeadLettersAndSeeksWork() throws Exception {
        String topic = broker.topic(3, i -> "key");
        String output = broker.topic(0, i -> "");
        var text = new StringSerializer();
        try (var copier = subscription(topic)
                .deadLetter(topic + ".dead", 2)
                .startTransactional(text, text, (message, out) -> {
                    out.emit(output, message.key(), message.value());
                    if ("1".equals(message.value())) {
                        throw new IOException("refused");
                    }
                })) {
            assertThat(copier.awaitEmpty(PATIENCE)).isTrue();
        }
        try (var reader = subscription(output).start(message -> seen.add(message.value()))) {
            await().atMost(PATIENCE)
                    .until(() -> seen.size() == 2 && reader.status().backlog() == 0);
        }
        assertThat(seen).containsExactly("0", "2");
        assertThat(remaining(subscription(topic + ".dead"))).containsExactly("1");

        subscription(topic).seek(Position.beginning());
        assertThat(remaining(subscription(topic))).containsExactly("0", "1", "2");
    }

    @Test
    void membersSharePartitionsAndRepeatNothing() throws Exception {
        String topic = broker.topic(200, i -> "k" + i);
        Handler<String, String> handler = message -> seen.add(message.value());
        try (var first = subscription(topic).start(handler)) {
            assertThat(first.awaitEmpty(PATIENCE)).isTrue();
            try (var second = subscription(topic).start(handler)) {
                await().atMost(PATIENCE)
                        .until(() -> second.status().partitions().size() == 1);
                assertThat(second.awaitEmpty(PATIENCE)).isTrue();
            }
        }
        assertThat(seen).hasSize(200).doesNotHaveDuplicates();
    }

    private Subscription<String, String> subscription(String topic) {
        return Sluice.subscription(topic)
                .kafka(Map.of("bootstrap.servers", broker.servers, "heartbeat.interval.ms", 100))
                .topics(topic)
                .retry(Duration.ofMillis(50), Duration.ofMillis(50))
                .deserializers(new StringDeserializer(), new StringDeserializer());
    }

    private static List<String> remaining(Subscription<String, String> subscription) throws InterruptedException {
        Queue<String> values = new ConcurrentLinkedQueue<>();
        try (var subscriber = subscription.start(message -> values.add(message.value()))) {
            assertThat(subscriber.awaitEmpty(PATIENCE)).isTrue();
        }
        return List.copyOf(values);
    }
}
