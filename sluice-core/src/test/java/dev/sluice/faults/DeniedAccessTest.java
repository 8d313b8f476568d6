package dev.sluice.faults;

import static dev.sluice.faults.Waits.SOON;
import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.awaitHealth;
import static dev.sluice.faults.Waits.awaitProblem;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.next;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.DeadLetterQueue;
import dev.sluice.Delivery;
import dev.sluice.Diagnosis;
import dev.sluice.Position;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.SluiceException;
import dev.sluice.Subscription;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DeniedAccessTest {
    @AutoClose
    private static Brokers.Guarded broker;

    @AutoClose
    private final Scene scene = new Scene(broker.kafka, 1);

    private final History history = new History().failing(SpillTest::isEven);

    @BeforeAll
    static void startBroker() {
        broker = new Brokers.Guarded();
    }

    private Runnable denyTopic(AclOperation operation, String suffix) {
        return broker.deny(scene, operation, ResourceType.TOPIC, scene.name + suffix);
    }

    private Subscription<String, String> spilling() {
        scene.publish(SpillTest.MESSAGES, i -> "k" + i);
        return broker.subscription(scene).retry(SpillTest.MUCH_LATER, SpillTest.MUCH_LATER);
    }

    @Test
    void withoutTheSpillTopicOnlyTheNewestAcksRepeatAndTheStatusSaysSo() throws Exception {
        denyTopic(AclOperation.ALL, ".spills");
        var subscription = spilling();
        try (var subscriber = subscription.start(history)) {
            awaitAcked(subscriber, SpillTest.MESSAGES / 2);
            awaitProblem(subscriber, "the newest acks are left out", "denied", scene.name + ".spills");
        }
        History again = new History();
        try (var subscriber = subscription.start(again)) {
            drain(subscriber);
        }
        assertThat(new TreeSet<>(again.values()))
                .containsAll(IntStream.range(0, SpillTest.MESSAGES / 2)
                        .mapToObj(i -> 2 * i)
                        .toList());
        assertThat(again.values()).doesNotContain(1, 3, 501).contains(SpillTest.MESSAGES - 1);
    }

    @Test
    void anAckThatWasLeftOutOfTheCommitIsNotConfirmedUntilSpillsArePermitted() {
        Runnable permit = denyTopic(AclOperation.ALL, ".spills");
        try (var subscriber =
                spilling().flowControl(SpillTest.MESSAGES, 1 << 20).startPolling()) {
            List<Delivery<String, String>> all = next(subscriber, SpillTest.MESSAGES);
            Delivery<String, String> last = all.remove(all.size() - 1);
            all.stream().filter(SpillTest::isEven).forEach(Delivery::ack);
            assertThatThrownBy(() -> last.ackDurably().get()).hasMessageContaining("left out");
            assertThatThrownBy(subscriber::commitSync).hasMessageContaining("left out");
            permit.run();
            awaitHealth(subscriber);
            assertThat(subscriber.commitSync()).containsEntry(scene.partition(0), 1L);
        }
    }

    @Test
    void aSpillThatMayNotBeReadCostsRepeatsAndNoStall() throws Exception {
        var subscription = spilling();
        try (var subscriber = subscription.start(history)) {
            awaitAcked(subscriber, SpillTest.MESSAGES / 2);
        }
        denyTopic(AclOperation.READ, ".spills");
        Warnings warnings = new Warnings(scene);
        History again = new History();
        try (var subscriber = subscription.start(again)) {
            drain(subscriber);
        }
        again.assertIs(scene.published());
        assertThat(warnings.with("acked messages may come again"))
                .singleElement()
                .asString()
                .contains("denied");
    }

    @ParameterizedTest
    @EnumSource(names = {"CREATE", "WRITE", "READ"})
    void exactlyOnceRefusesToStartWithoutTheSpillTopic(AclOperation operation) {
        // The right to create any topic would outweigh the ban on this one.
        broker.deny(scene, AclOperation.CREATE, ResourceType.CLUSTER, "kafka-cluster");
        if (operation != AclOperation.CREATE) {
            scene.topic(".spills", Map.of("cleanup.policy", "compact"));
        }
        denyTopic(operation, ".spills");
        assertThatThrownBy(() ->
                        broker.subscription(scene).exactlyOnce().start(history).close())
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll("exactly-once", scene.name + ".spills", "denied");
        assertThat(scene.leftovers()).isEmpty();
    }

    @Test
    void aMessageStaysUnackedAndHoldsItsKeyUntilItsDeadLetterIsWritten() throws Exception {
        String dead = scene.topic(".dead", Map.of());
        Runnable permit = denyTopic(AclOperation.WRITE, ".dead");
        scene.publish(3, i -> i < 2 ? "bad" : "good");
        history.failing(message -> message.offset() == 0);
        try (var subscriber = broker.subscription(scene).deadLetter(dead, 5).start(history)) {
            awaitProblem(subscriber, "dead letters cannot be written", dead);
            assertThat(subscriber.commitSync()).containsEntry(scene.partition(0), 0L);
            assertThat(history.values()).containsExactly(2);
            permit.run();
            drain(subscriber);
            awaitHealth(subscriber);
            assertThat(subscriber.status().counts().nacked()).isEqualTo(5);
        }
        assertThat(history.values()).containsExactly(1, 2);
        assertThat(scene.read(dead)).singleElement().satisfies(letter -> {
            assertThat(letter.headers().lastHeader("sluice.topic").value())
                    .asString(UTF_8)
                    .isEqualTo(scene.name);
            assertThat(letter.headers().lastHeader("sluice.offset").value())
                    .asString(UTF_8)
                    .isEqualTo("0");
            assertThat(letter.headers().lastHeader("sluice.attempts").value())
                    .asString(UTF_8)
                    .isEqualTo("5");
        });
    }

    @Test
    void anOutputToAForbiddenTopicFailsOnlyItsOwnMessage() throws Exception {
        String out = scene.topic(".out", Map.of());
        String forbidden = scene.topic(".forbidden", Map.of());
        denyTopic(AclOperation.WRITE, ".forbidden");
        scene.publish(100, i -> "k" + i);
        try (var subscriber = broker.subscription(scene)
                .deadLetter(scene.name + ".dead", 2)
                .startTransactional(
                        new StringSerializer(),
                        new StringSerializer(),
                        (message, output) -> output.emit(
                                message.offset() % 50 == 7 ? forbidden : out, message.key(), message.value()))) {
            eventually(() -> assertThat(scene.committed()).isEqualTo(100));
            awaitHealth(subscriber);
        }
        eventually(() -> assertThat(scene.contents(scene.name + ".dead")).containsOnlyKeys("k7", "k57"));
        eventually(() -> assertThat(scene.read(out)).hasSize(98));
    }

    @Test
    void losingTheRightToReadIsReportedAndRegainingItHeals() throws Exception {
        history.heal();
        try (var subscriber = broker.subscription(scene).start(history)) {
            drain(subscriber);
            Runnable permit = denyTopic(AclOperation.READ, "");
            scene.publish(100, i -> "k" + i % 5);
            awaitProblem(subscriber, "denied", scene.name);
            permit.run();
            eventually(() -> assertThat(scene.committed()).isEqualTo(100));
        }
        history.assertIs(scene.published());
    }

    @ParameterizedTest
    @EnumSource
    void anErrorThatRetryingCannotCureReachesTheApplication(Protocol protocol) throws Exception {
        broker.deny(scene, AclOperation.READ, ResourceType.GROUP, scene.name);
        try (var subscriber =
                broker.subscription(scene).kafka(protocol.settings()).start(history)) {
            assertThatThrownBy(() -> subscriber.awaitEmpty(SOON))
                    .isInstanceOf(SluiceException.class)
                    .hasMessageContainingAll("has stopped", "denied");
            assertThat(subscriber.status().healthy()).isFalse();
            eventually(() -> assertThat(scene.leftovers()).isEmpty());
        }
    }

    private Runnable denyCommands(AclOperation operation) {
        return denyTopic(operation, ".spills-commands-" + scene.name);
    }

    @Test
    void aMemberWithNoRightToItsCommandsWorksAndSaysThatItTakesNone() throws Exception {
        denyCommands(AclOperation.ALL);
        scene.publish(10, i -> "k" + i);
        history.heal();
        try (SluiceAdmin admin = Sluice.admin(broker.login(scene))) {
            try (var subscriber = broker.subscription(scene).start(history)) {
                drain(subscriber);
                subscriber.commitSync();
                assertThat(subscriber.status().healthy()).isTrue();
                assertThat(admin.describe(scene.name).diagnosis().findings())
                        .extracting(Diagnosis.Finding::kind)
                        .containsExactly(Diagnosis.Kind.NO_COMMANDS);
                assertThatThrownBy(() -> admin.seek(scene.name, Position.beginning()))
                        .isExactlyInstanceOf(SluiceException.class)
                        .hasMessageContainingAll("may not read topic", "nothing was changed");
            }
            assertThat(scene.committed()).isEqualTo(10);
            assertThat(admin.seek(scene.name, Position.offset(7)).byMembers()).isFalse();
        }
        assertThat(scene.committed()).isEqualTo(7);
        history.assertIs(scene.published());
    }

    @Test
    void aCallerWhoMayNotWriteTheCommandTopicChangesNothingInARunningGroup() throws Exception {
        scene.publish(10, i -> "k" + i);
        history.heal();
        try (var subscriber = broker.subscription(scene).start(history);
                SluiceAdmin admin = subscriber.admin()) {
            drain(subscriber);
            admin.pause(scene.name);
            admin.resume(scene.name);
            denyCommands(AclOperation.WRITE);
            assertThatThrownBy(() -> admin.seek(scene.name, Position.beginning()))
                    .isExactlyInstanceOf(SluiceException.class)
                    .hasMessageContainingAll("may not command", "nothing was changed");
            drain(subscriber);
        }
        history.assertIs(scene.published());
    }

    @Test
    void aRedriveWithNoCommandTopicThatFailsBeforeItsCommitLeavesItsLettersWaiting() throws Exception {
        denyCommands(AclOperation.ALL);
        scene.publish(2, i -> "k" + i);
        var subscription = broker.subscription(scene).deadLetter(scene.name + ".dead", 1);
        try (var subscriber = subscription.start(history)) {
            drain(subscriber);
        }
        DeadLetterQueue queue = subscription.deadLetters(scene.name + ".dead");
        // Describe is implied by the rule that allows the rest, so everything but the commit goes through.
        Runnable permit = broker.deny(scene, AclOperation.READ, ResourceType.GROUP, scene.name);
        assertThatThrownBy(() -> queue.redrive(letter -> true)).hasMessageContaining("denied");
        assertThat(scene.read(scene.name + ".spills-redrives"))
                .singleElement()
                .satisfies(record -> assertThat(record.value()).startsWith("2:begun:"));

        permit.run();
        assertThat(queue.redrive(letter -> true).sent()).hasSize(1);
        assertThat(queue.redrive(letter -> true).sent()).isEmpty();
        history.heal();
        try (var subscriber = subscription.start(history)) {
            drain(subscriber);
        }
        assertThat(history.values()).containsExactly(0, 1);
    }

    @Test
    void aRedriveWhoseFirstWriteArrivesLateLeavesASentLetterSent() throws Exception {
        denyCommands(AclOperation.ALL);
        scene.publish(1, i -> "k");
        var subscription = broker.subscription(scene).deadLetter(scene.name + ".dead", 1);
        try (var subscriber = subscription.start(history)) {
            drain(subscriber);
        }
        DeadLetterQueue queue = subscription.deadLetters(scene.name + ".dead");
        Runnable permit = broker.deny(scene, AclOperation.READ, ResourceType.GROUP, scene.name);
        assertThatThrownBy(() -> queue.redrive(letter -> true)).hasMessageContaining("denied");
        var begun = scene.read(scene.name + ".spills-redrives").get(0);
        permit.run();
        assertThat(queue.redrive(letter -> true).sent()).hasSize(1);

        scene.publishRaw(begun.topic(), begun.key(), begun.value());

        assertThat(queue.redrive(letter -> true).sent()).isEmpty();
    }

    @Test
    void aDeadLetterThatTheCallerMayNotWriteIsRefusedAndHoldsUpNoLaterCommand() throws Exception {
        String dead = scene.topic(".dead", Map.of());
        scene.publish(2, i -> "k" + i);
        try (var subscriber = broker.subscription(scene)
                .retry(SpillTest.MUCH_LATER, SpillTest.MUCH_LATER)
                .deadLetter(dead, 5)
                .start(history)) {
            awaitAcked(subscriber, 1);
        }
        denyTopic(AclOperation.WRITE, ".dead");
        try (SluiceAdmin admin = Sluice.admin(broker.login(scene))) {
            assertThatThrownBy(() -> admin.deadLetter(scene.name, scene.partition(0), 0))
                    .isExactlyInstanceOf(SluiceException.class)
                    .hasMessageContainingAll("cannot be written", "denied");
            assertThat(admin.seek(scene.name, Position.end()).effect().discarded())
                    .isOne();
        }
    }
}
