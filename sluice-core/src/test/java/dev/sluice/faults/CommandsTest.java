package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.sluice.CommandPendingException;
import dev.sluice.CommandResult;
import dev.sluice.DeadLetter;
import dev.sluice.DeadLetter.State;
import dev.sluice.Description;
import dev.sluice.Diagnosis.Finding;
import dev.sluice.Diagnosis.Kind;
import dev.sluice.Position;
import dev.sluice.SeekEffect;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.SluiceException;
import dev.sluice.Status.StuckKey;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Commands to a subscription whose members run, stop, change and die. */
@ExtendWith(KafkaExtension.class)
class CommandsTest {
    private static final Duration MUCH_LATER = Duration.ofHours(1);

    @AutoClose
    private final Scene scene;

    @AutoClose
    private final SluiceAdmin admin;

    private final History history = new History();
    private final String dead;

    CommandsTest(EmbeddedKafka kafka) {
        scene = new Scene(kafka, 4);
        admin = Sluice.admin(kafka.bootstrapServers());
        dead = scene.name + ".dead";
    }

    private static void awaitShared(Subscriber one, Subscriber other) {
        until(() -> one.status().partitions().size() == 2
                && other.status().partitions().size() == 2);
    }

    private void awaitBacklog(long messages) {
        until(() -> scene.commits().size() == 4
                && admin.describe(scene.name).diagnosis().backlog() == messages);
    }

    private List<DeadLetter> letters() {
        List<DeadLetter> letters = new ArrayList<>();
        admin.deadLetters(scene.name, dead).forEach(letters::add);
        return letters;
    }

    private List<Integer> times(int repeats, int count) {
        return IntStream.range(0, count * repeats).mapToObj(i -> i / repeats).toList();
    }

    private List<Kind> findings() {
        return admin.describe(scene.name).diagnosis().findings().stream()
                .map(Finding::kind)
                .toList();
    }

    @ParameterizedTest
    @EnumSource
    void aSeekReplaysEveryMembersMessagesOnceAndNotAgainAfterARestart(Protocol protocol) throws Exception {
        try (var one = protocol.subscription(scene).start(history);
                var other = protocol.subscription(scene).start(history)) {
            awaitShared(one, other);
            scene.publish(400, i -> "k" + i % 40);
            awaitBacklog(0);

            assertThat(admin.previewSeek(scene.name, Position.beginning())).isEqualTo(new SeekEffect(400, 0));
            assertThat(admin.seek(scene.name, Position.beginning()))
                    .isEqualTo(new CommandResult(4, true, new SeekEffect(400, 0)));
            awaitBacklog(0);
        }
        try (var later = protocol.subscription(scene).start(history)) {
            drain(later);
        }
        assertThat(history.values()).isEqualTo(times(2, 400));
    }

    @Test
    void aPauseHoldsThroughARestartAndIsNotLiftedByAMember() throws Exception {
        try (var subscriber = scene.subscription().start(history)) {
            drain(subscriber);
            assertThat(admin.pause(scene.name).byMembers()).isTrue();
            scene.publish(10, i -> "k" + i);
            subscriber.resume();
            until(() -> subscriber.status().bufferedBytes() > 0);
            assertThat(subscriber.status().intakePaused()).hasValue("a command has paused the subscription");
        }
        assertThat(findings()).containsExactly(Kind.PAUSED);
        try (var subscriber = scene.subscription().start(history)) {
            until(() -> subscriber.status().backlog() == 10);
            assertThat(history.size()).isZero();
            assertThat(admin.describe(scene.name).paused()).isTrue();

            admin.resume(scene.name);
            drain(subscriber);
        }
        history.assertIs(scene.published());
    }

    @Test
    void withNoMemberTheCallerAppliesCommandsAndAResetOfOffsetsDoesNotBringThemBack() throws Exception {
        scene.publishTo(0, 10, i -> "k");
        try (var subscriber = scene.subscription().start(history)) {
            drain(subscriber);
        }
        assertThat(admin.seek(scene.name, Position.offset(4)))
                .isEqualTo(new CommandResult(4, false, new SeekEffect(6, 0)));
        assertThat(findings()).containsExactly(Kind.NO_SUBSCRIBER);
        assertThat(admin.pause(scene.name).byMembers()).isFalse();
        scene.commit(8, "");

        try (var subscriber = scene.subscription().start(history)) {
            until(() -> subscriber.status().backlog() == 2);
            assertThat(history.size()).isEqualTo(10);
            admin.resume(scene.name);
            drain(subscriber);
        }
        assertThat(history.of("k")).containsExactly(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 9);
    }

    @Test
    void aStandaloneSubscriberCarriesCommandsOutItself() throws Exception {
        scene.publish(20, i -> "k" + i);
        try (var subscriber = scene.subscription().standalone().start(history)) {
            awaitBacklog(0);
            assertThat(admin.seek(scene.name, Position.beginning()).byMembers()).isTrue();
            drain(subscriber);
        }
        assertThat(history.values()).isEqualTo(times(2, 20));
        assertThat(admin.describe(scene.name).running()).isFalse();
    }

    @Test
    void aRedriveRepeatsNoCallThatIsRunning() throws Exception {
        CountDownLatch release = new CountDownLatch(1);
        scene.publishTo(0, 3, i -> i == 0 ? "bad" : "slow");
        history.failing(message -> message.offset() == 0);
        try (var subscriber = scene.subscription()
                .drainTimeout(MUCH_LATER)
                .deadLetter(dead, 1)
                .start(message -> {
                    if (message.offset() == 1) {
                        release.await();
                    }
                    history.handle(message);
                })) {
            until(() -> subscriber.status().counts().deadLettered() == 1);
            history.heal();

            assertThat(admin.deadLetters(scene.name, dead)
                            .redrive(letter -> true)
                            .sent())
                    .hasSize(1);
            assertThat(scene.commits().get(scene.partition(0)).offset()).isZero();
            release.countDown();
            drain(subscriber);
        }
        history.assertIs(scene.published());
        assertThat(letters()).extracting(DeadLetter::state).containsExactly(State.SENT);
    }

    @Test
    void ofSeveralRedrivesAtOnceOnlyOneSendsEachLetter() throws Exception {
        scene.publish(10, i -> "k" + i);
        history.failing(message -> true);
        try (var subscriber = scene.subscription().deadLetter(dead, 1).start(history)) {
            drain(subscriber);
            history.heal();
            CountDownLatch allHaveListed = new CountDownLatch(3);
            ExecutorService callers = Executors.newCachedThreadPool();
            Callable<List<String>> redrive = () -> {
                AtomicBoolean first = new AtomicBoolean(true);
                return admin.deadLetters(scene.name, dead)
                        .redrive(letter -> {
                            if (first.getAndSet(false)) {
                                allHaveListed.countDown();
                                until(() -> allHaveListed.getCount() == 0);
                            }
                            return true;
                        })
                        .sent();
            };
            List<Future<List<String>>> outcomes = callers.invokeAll(List.of(redrive, redrive, redrive));
            callers.shutdown();

            assertThat(outcomes.stream().map(Scene::get).flatMap(List::stream))
                    .hasSize(10)
                    .doesNotHaveDuplicates();
            drain(subscriber);
        }
        history.assertIs(scene.published());
    }

    @Test
    void aCallThatIgnoresItsInterruptIsDeadLetteredAndItsKeyMovesOn() throws Exception {
        Semaphore release = new Semaphore(0);
        scene.publishTo(0, 3, i -> "k");
        try (var subscriber = scene.subscription()
                .deadLetter(dead, Integer.MAX_VALUE)
                .start(message -> {
                    if (message.offset() == 0) {
                        release.acquireUninterruptibly();
                    } else {
                        history.handle(message);
                    }
                })) {
            until(release::hasQueuedThreads);
            eventually(() -> assertThat(
                            admin.describe(scene.name).partitions().get(0).stuckKeys())
                    .extracting(StuckKey::key, StuckKey::offset, StuckKey::attempts, StuckKey::backlog)
                    .containsExactly(tuple("k", 0L, 0, 3L)));
            assertThat(findings()).containsExactly(Kind.LONG_CALL);
            assertThatThrownBy(() -> admin.deadLetter(scene.name, scene.partition(0), 1))
                    .isExactlyInstanceOf(SluiceException.class)
                    .hasMessageContaining("not the first unacked message of a key");

            admin.deadLetter(scene.name, scene.partition(0), 0);
            assertThat(letters()).extracting(DeadLetter::offset).containsExactly(0L);
            drain(subscriber);
            release.release();
        }
        assertThat(history.of("k")).containsExactly(1, 2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aStuckKeyIsDescribedAndDeadLetteredAfterItsMemberHasStopped(boolean restartedInAPause) throws Exception {
        scene.publishTo(0, 5_000, i -> i == 1 || i == 2 ? "bad" : "k" + i % 50);
        history.failing(message -> message.offset() == 1);
        var subscription = scene.subscription().retry(MUCH_LATER, MUCH_LATER).deadLetter(dead, 5);
        try (var subscriber = subscription.start(history)) {
            awaitAcked(subscriber, 4_998);
        }
        Description description = admin.describe(scene.name);
        assertThat(description.deadLetterTopic()).hasValue(dead);
        assertThat(description.partitions().get(0))
                .isEqualTo(new Description.Partition(
                        scene.partition(0),
                        Optional.empty(),
                        1,
                        4_999,
                        2,
                        List.of(new StuckKey(
                                "bad", scene.partition(0), 1, 1, "java.io.IOException: the ledger service is down", 2)),
                        Optional.empty()));

        admin.pause(scene.name);
        try (var member = restartedInAPause ? subscription.start(history) : null) {
            until(() -> member == null || member.status().partitions().size() == 4);
            assertThat(admin.deadLetter(scene.name, scene.partition(0), 1).byMembers())
                    .isEqualTo(restartedInAPause);
        }
        assertThat(letters()).extracting(DeadLetter::offset).containsExactly(1L);
        assertThat(admin.describe(scene.name).partitions().get(0).stuckKeys()).isEmpty();
        admin.resume(scene.name);
        try (var subscriber = subscription.start(history)) {
            drain(subscriber);
        }
        assertThat(history.values()).hasSize(4_999).doesNotHaveDuplicates().doesNotContain(1);
    }

    @Test
    void theDoctorReportsAKeyWithALongBacklogAndAMembersOwnProblem() {
        scene.publishTo(0, 301, i -> "bad");
        history.failing(message -> true);
        try (var subscriber = scene.subscription().retry(MUCH_LATER, MUCH_LATER).start(history)) {
            until(() -> subscriber.status().counts().nacked() == 1);
            eventually(() -> assertThat(admin.describe(scene.name).diagnosis().findings())
                    .filteredOn(finding -> finding.kind().needsAction())
                    .singleElement()
                    .satisfies(finding -> assertThat(finding.what())
                            .startsWith("300 messages wait behind")
                            .contains("the ledger service is down")));

            scene.configure("retention.bytes", "100");
            until(() -> !subscriber.status().healthy());
            eventually(() -> assertThat(findings()).contains(Kind.UNHEALTHY));
        }
    }

    /** Handles nothing until it is killed. */
    static final class Idles implements Child.Program {
        @Override
        public void run(Subscription<String, String> subscription, String name) throws Exception {
            subscription.start(message -> {}).await();
        }
    }

    @Test
    void aSeekThatADeadMemberCannotConfirmIsPendingAndItsSuccessorAppliesItOnce() throws Exception {
        scene.publish(20, i -> "k" + i);
        try (Child child = new Child(scene, Idles.class)) {
            awaitBacklog(0);
            admin.pause(scene.name);
            admin.resume(scene.name);
            assertThat(child.said("Exception")).isEmpty();
        }
        try (SluiceAdmin impatient = Sluice.admin(
                Map.of("bootstrap.servers", scene.kafka.bootstrapServers(), "default.api.timeout.ms", 4_000))) {
            assertThatThrownBy(() -> impatient.seek(scene.name, Position.beginning()))
                    .isInstanceOf(CommandPendingException.class)
                    .hasMessageContainingAll("will take effect", scene.name + "-0 (only on ");
        }
        for (int start = 0; start < 2; start++) {
            try (var successor = scene.subscription().kafka(Child.SAME_MEMBER).start(history)) {
                drain(successor);
            }
        }
        history.assertIs(scene.published());
    }

    @Test
    void aSeekMovesOnAPartitionThatARunningMemberHasHalted() throws Exception {
        scene.publishTo(0, 5, i -> "k");
        scene.commit(2, "sluice:damaged");
        try (var subscriber = scene.subscription().exactlyOnce().start(history)) {
            eventually(() -> assertThat(admin.describe(scene.name)
                            .partitions()
                            .get(0)
                            .problem()
                            .orElse(""))
                    .contains("halted until a seek"));

            admin.seek(scene.name, Position.offset(3));
            drain(subscriber);
            Waits.awaitHealth(subscriber);
        }
        assertThat(history.of("k")).containsExactly(3, 4);
    }

    @Test
    void aGroupOfPlainConsumersIsRefusedAndLeftAsItWas() {
        scene.publishTo(0, 5, i -> "k");
        scene.commit(2, "");
        try (var plain = Protocol.EAGER.visit(scene)) {
            assertThat(plain.assignment()).hasSize(4);
            assertThatThrownBy(() -> admin.seek(scene.name, Position.end()))
                    .isExactlyInstanceOf(SluiceException.class)
                    .hasMessageContainingAll("plain consumers take none", "nothing was changed");
        }
        assertThat(scene.committed()).isEqualTo(2);
        assertThat(admin.subscriptions()).doesNotContain(scene.name);
        assertThat(Scene.get(scene.admin.listTopics().names()))
                .noneMatch(topic -> topic.endsWith("commands-" + scene.name));
    }

    @Test
    void aNameThatNoTopicCanHaveIsListedAndCommanded() throws Exception {
        String name = "billing/é " + scene.name;
        try (var subscriber = Sluice.subscription(name)
                        .kafka(scene.kafka.bootstrapServers())
                        .topics(scene.name)
                        .start(message -> {});
                SluiceAdmin own = subscriber.admin()) {
            drain(subscriber);
            assertThat(own.subscriptions()).contains(name);
            assertThat(own.pause(name).partitions()).isEqualTo(4);
            assertThatThrownBy(() -> own.deadLetter(name, scene.partition(0), 0))
                    .hasMessageContaining("no dead-letter topic");
            assertThatThrownBy(() -> own.pause(name + "x")).hasMessageContaining("Kafka knows no group");
        }
    }

    @Test
    void aCommitWithNoReportGetsNoneFromOutsideSoThatTheFirstReleaseCanStillReadIt() {
        scene.publishTo(0, 5, i -> "k");
        scene.commit(2, "");
        admin.seek(scene.name, Position.offset(3));

        assertThat(scene.commits().get(scene.partition(0)).metadata())
                .startsWith("sluice:")
                .doesNotContain(".");
        assertThatThrownBy(() -> admin.pause(scene.name)).hasMessageContaining("no member that takes commands");
    }

    @Test
    void aCallerWithAnotherSpillTopicIsRefused() throws Exception {
        scene.publish(5, i -> "k" + i);
        try (var subscriber = scene.subscription()
                .kafka(Map.of("sluice.spill.topic", scene.name + "-spills"))
                .start(history)) {
            drain(subscriber);
        }
        assertThatThrownBy(() -> admin.seek(scene.name, Position.beginning()))
                .hasMessageContainingAll("sluice.spill.topic", "nothing was changed");
    }

    @Test
    void aSubscriptionThatKeepsItsOwnPositionIsRefusedWhileStoppedToo() throws Exception {
        scene.publish(5, i -> "k" + i);
        var subscription = scene.subscription();
        try (var subscriber = subscription
                .resumeOnlyFrom(subscription.snapshotAt(Position.beginning()), 1)
                .start(history)) {
            drain(subscriber);
        }
        assertThatThrownBy(() -> admin.seek(scene.name, Position.beginning()))
                .hasMessageContaining("the application keeps their position");
    }

    @Test
    void aSeekMovesPartitionsThatWereAddedSinceTheLastMemberStopped() throws Exception {
        try (var subscriber = scene.subscription().start(history)) {
            drain(subscriber);
        }
        Scene.get(scene.admin
                .createPartitions(Map.of(scene.name, NewPartitions.increaseTo(5)))
                .all());
        until(() -> admin.describe(scene.name).partitions().size() == 5);
        try (var producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", scene.kafka.bootstrapServers()),
                new StringSerializer(),
                new StringSerializer())) {
            producer.send(new ProducerRecord<>(scene.name, 4, "k", "0")).get();
        }

        assertThat(admin.seek(scene.name, Position.end())).isEqualTo(new CommandResult(5, false, new SeekEffect(0, 1)));
        assertThat(scene.commits().get(scene.partition(4)).offset()).isOne();
    }

    @Test
    void eachOfSeveralRefusedCommandsAtOnceIsToldSo() throws Exception {
        scene.publishTo(0, 5, i -> "k");
        history.failing(message -> true);
        try (var subscriber = scene.subscription()
                .retry(MUCH_LATER, MUCH_LATER)
                .deadLetter(dead, 5)
                .start(history)) {
            until(() -> subscriber.status().counts().nacked() == 1);
            ExecutorService callers = Executors.newCachedThreadPool();
            List<Future<CommandResult>> outcomes = IntStream.range(1, 5)
                    .mapToObj(offset -> callers.submit(() -> admin.deadLetter(scene.name, scene.partition(0), offset)))
                    .toList();
            callers.shutdown();
            outcomes.forEach(
                    outcome -> assertThatThrownBy(outcome::get).cause().isExactlyInstanceOf(SluiceException.class));
        }
    }

    @Test
    void beforeItsFirstLetterASubscriptionHasNoneThoughTheirTopicDoesNotExist() throws Exception {
        try (var subscriber = scene.subscription().deadLetter(dead, 5).start(history)) {
            drain(subscriber);
        }
        assertThat(letters()).isEmpty();
        assertThat(admin.deadLetters(scene.name, dead).redrive(letter -> true).sent())
                .isEmpty();
        assertThatThrownBy(() -> admin.deadLetters(scene.name, dead + "x").forEach(letter -> {}))
                .hasMessageContaining("does not exist");
    }
}
