package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Position;
import dev.sluice.Snapshot;
import dev.sluice.Subscription;
import dev.sluice.TransactionalHandler;
import dev.sluice.embedded.EmbeddedKafka;
import java.util.Map;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each partition's checkpoint fits its metadata, and all of them together pass the broker's message.max.bytes. */
class LargeCommitTest {
    private static final int PARTITIONS = 16;
    private static final int MESSAGES = PARTITIONS * 600;
    private static final Map<String, String> ROOMY = Map.of("max.message.bytes", "1000000");

    @AutoClose
    private static EmbeddedKafka kafka;

    private final History history = new History().failing(SpillTest::isEven);

    @BeforeAll
    static void startBrokerWithALowLimit() {
        kafka = EmbeddedKafka.builder().setting("message.max.bytes", "20000").start();
    }

    private static Scene scene() {
        Scene scene = new Scene(kafka, PARTITIONS, ROOMY);
        for (int partition = 0; partition < PARTITIONS; partition++) {
            scene.publishTo(partition, MESSAGES / PARTITIONS, i -> "k" + i);
        }
        return scene;
    }

    private static Subscription<String, String> subscription(Scene scene) {
        return scene.subscription().retry(SpillTest.MUCH_LATER, SpillTest.MUCH_LATER);
    }

    @ParameterizedTest
    @ValueSource(strings = {"classic", "consumer"})
    void commitsGoOnAndNoAckIsForgotten(String protocol) throws Exception {
        try (Scene scene = scene()) {
            var subscription = subscription(scene).kafka(Map.of("group.protocol", protocol));
            try (var subscriber = subscription.start(history)) {
                awaitAcked(subscriber, MESSAGES / 2);
                subscriber.commitSync();
            }
            history.heal();
            try (var subscriber = subscription.start(history)) {
                drain(subscriber);
            }
            history.assertIs(scene.published());
        }
    }

    @Test
    void transactionsGoOnAndWriteEachOutputOnce() throws Exception {
        try (Scene scene = scene()) {
            String out = scene.topic(".out", ROOMY);
            TransactionalHandler<String, String, String, String> copy = (message, output) -> {
                output.emit(out, message.key(), message.value());
                history.handle(message);
            };
            var text = new StringSerializer();
            try (var subscriber = subscription(scene).startTransactional(text, text, copy)) {
                eventually(() -> assertThat(scene.read(out).size()).isEqualTo(MESSAGES / 2));
                assertThat(subscriber.status().ended()).isFalse();
            }
            history.heal();
            try (var subscriber = subscription(scene).startTransactional(text, text, copy)) {
                drain(subscriber);
            }
            eventually(() -> assertThat(scene.contents(out)).isEqualTo(scene.published()));
        }
    }

    @Test
    void aSeekFromOutsideStoresEveryPartition() {
        try (Scene scene = new Scene(kafka, 120)) {
            scene.publishTo(119, 3, i -> "k");
            subscription(scene).seek(Position.end());
            Snapshot stored = subscription(scene).snapshot();
            assertThat(scene.commits()).hasSize(120);
            assertThat(stored.offsets()).containsEntry(scene.partition(119), 3L);
        }
    }
}
