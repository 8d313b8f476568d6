package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitHealth;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.TransactionalHandler;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ExtendWith(KafkaExtension.class)
class KafkaToKafkaTest {
    private static Subscriber start(
            Subscription<String, String> subscription, TransactionalHandler<String, String, String, String> handler) {
        return subscription.startTransactional(new StringSerializer(), new StringSerializer(), handler);
    }

    private static boolean isPoison(int value) {
        return value % 100 == 99;
    }

    /** Copies each message, but only after emitting does it fail: some on their first attempt, and poison always. */
    private static Subscriber copy(Subscription<String, String> subscription, String name) {
        return start(subscription.deadLetter(name + ".dead", 3), (message, output) -> {
            output.emit(name + ".out", message.key(), message.value());
            int value = History.number(message);
            if (isPoison(value) || (value % 7 == 0 && message.attempt() == 1)) {
                throw new IOException("no");
            }
        });
    }

    private static void assertEachOutputAndDeadLetterOnce(Scene scene) {
        Map<String, List<Integer>> good = new HashMap<>();
        Map<String, List<Integer>> bad = new HashMap<>();
        scene.published()
                .forEach((key, values) -> values.forEach(value -> (isPoison(value) ? bad : good)
                        .computeIfAbsent(key, unused -> new ArrayList<>())
                        .add(value)));
        // A transaction's markers reach its partitions one by one.
        eventually(() -> assertThat(scene.contents(scene.name + ".out")).isEqualTo(good));
        eventually(() -> assertThat(scene.contents(scene.name + ".dead")).isEqualTo(bad));
    }

    static final class Copies implements Child.Program {
        @Override
        public void run(Subscription<String, String> subscription, String name) {
            // With commits back to back, a kill nearly always finds a transaction open.
            copy(subscription.rateLimit(300).kafka(Map.of("auto.commit.interval.ms", 1)), name);
        }
    }

    static final class CopiesAsADynamicMember implements Child.Program {
        @Override
        public void run(Subscription<String, String> subscription, String name) {
            Map<String, Object> dynamic = new HashMap<>(Protocol.COOPERATIVE.settings());
            dynamic.put("group.instance.id", null);
            dynamic.put("session.timeout.ms", 3_000);
            new Copies().run(subscription.kafka(dynamic), name);
        }
    }

    private static void killInTheMiddle(Scene scene, Class<? extends Child.Program> program) throws IOException {
        scene.publish(1_000, i -> "k" + i % 37);
        long before = scene.committed();
        Child child = new Child(scene, program);
        try (child) {
            until(() -> scene.committed() > before + 100);
        }
    }

    @Test
    void eachOutputAndDeadLetterAppearsOnceInKeyOrderThroughKills(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 3)) {
            scene.topic(".out", Map.of());
            for (int kill = 0; kill < 3; kill++) {
                killInTheMiddle(scene, Copies.class);
            }
            try (var subscriber = copy(scene.subscription().kafka(Child.SAME_MEMBER), scene.name)) {
                drain(subscriber);
            }
            assertEachOutputAndDeadLetterOnce(scene);
        }
    }

    @Test
    void aSuccessorThatCannotFenceAKilledMemberWaitsOutItsTransaction(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 3)) {
            scene.topic(".out", Map.of());
            killInTheMiddle(scene, CopiesAsADynamicMember.class);
            try (var subscriber = copy(Protocol.COOPERATIVE.subscription(scene), scene.name)) {
                drain(subscriber);
            }
            assertEachOutputAndDeadLetterOnce(scene);
        }
    }

    @ParameterizedTest
    @EnumSource
    void eachOutputAndDeadLetterAppearsOnceInKeyOrderThroughRebalances(Protocol protocol, EmbeddedKafka kafka) {
        try (Scene scene = new Scene(kafka, 4)) {
            scene.topic(".out", Map.of());
            var subscription = protocol.subscription(scene).rateLimit(200).drainTimeout(Duration.ZERO);
            try (var first = copy(subscription, scene.name)) {
                for (int round = 0; round < 4; round++) {
                    scene.publish(1_000, i -> "k" + i % 37);
                    try (var second = copy(subscription, scene.name)) {
                        until(() -> second.status().counts().acked() > 50);
                    }
                }
                first.rateLimit(Double.POSITIVE_INFINITY);
                eventually(() -> assertThat(scene.committed()).isEqualTo(4_000));
            }
            assertEachOutputAndDeadLetterOnce(scene);
        }
    }

    /** Ways for an output to be one that Kafka does not take. No two tries at it are the same. */
    enum Flaw {
        TOO_LARGE(topic ->
                new ProducerRecord<>(topic, "k", UUID.randomUUID().toString().repeat(200))),
        LARGER_THAN_A_BATCH(topic ->
                new ProducerRecord<>(topic, "k", UUID.randomUUID().toString().repeat(3_000))),
        NO_KEY_FOR_COMPACTION(
                topic -> new ProducerRecord<>(topic, UUID.randomUUID().toString())),
        FROM_THE_FUTURE(topic -> new ProducerRecord<>(
                topic, null, Long.MAX_VALUE / 2, "k", UUID.randomUUID().toString())),
        NO_SUCH_PARTITION(topic -> new ProducerRecord<>(topic, 9, "k", "v")),
        BAD_TOPIC_NAME(topic -> new ProducerRecord<>("no spaces", "k", "v"));

        @SuppressWarnings("ImmutableEnumChecker") // The functions have no state.
        private final Function<String, ProducerRecord<String, String>> output;

        Flaw(Function<String, ProducerRecord<String, String>> output) {
            this.output = output;
        }
    }

    @ParameterizedTest
    @EnumSource
    void anOutputThatKafkaRefusesFailsItsOwnMessageAndNoOther(Flaw flaw, EmbeddedKafka kafka) {
        try (Scene scene = new Scene(kafka, 1)) {
            String out = scene.topic(
                    ".out",
                    Map.of(
                            "max.message.bytes",
                            "5000",
                            "cleanup.policy",
                            "compact",
                            "min.compaction.lag.ms",
                            "3600000"));
            scene.publish(2_000, i -> "k" + i % 37);
            try (var subscriber = start(scene.subscription().deadLetter(scene.name + ".dead", 1), (message, output) -> {
                output.emit(out, message.key(), message.value());
                if (isPoison(History.number(message))) {
                    output.emit(flaw.output.apply(out));
                }
            })) {
                eventually(() -> assertThat(scene.committed()).isEqualTo(2_000));
                awaitHealth(subscriber);
            }
            assertEachOutputAndDeadLetterOnce(scene);
        }
    }

    @Test
    void anOutputTopicThatIsMissingHoldsUpOnlyItsMessagesUntilItIsMade(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            String out = scene.topic(".out", Map.of());
            String late = scene.name + ".late";
            scene.publish(20, i -> "k" + i % 10);
            var subscription = scene.subscription().kafka(Map.of("producer.max.block.ms", 2_000));
            try (var subscriber = start(
                    subscription,
                    (message, output) ->
                            output.emit(message.key().equals("k0") ? late : out, message.key(), message.value()))) {
                eventually(() -> assertThat(subscriber.status().stuckKeys())
                        .anyMatch(key -> key.lastError().contains(late)));
                eventually(() -> assertThat(scene.read(out)).hasSize(18));
                scene.topic(".late", Map.of());
                drain(subscriber);
            }
            eventually(() -> assertThat(scene.contents(late)).isEqualTo(Map.of("k0", List.of(0, 10))));
        }
    }
}
