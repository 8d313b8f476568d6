package dev.sluice.faults;

import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.next;
import static dev.sluice.faults.Waits.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Delivery;
import dev.sluice.Position;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class CrashTest {
    private static final int KILLED = 77;

    private final History history = new History();

    private static Subscription<String, String> successor(Scene scene) {
        return scene.subscription().kafka(Child.SAME_MEMBER);
    }

    static final class StartsAtTheEndAndFails implements Child.Program {
        @Override
        public void run(Subscription<String, String> subscription, String name) {
            subscription.startAt(Position.end()).start(message -> {
                System.out.println("failing");
                throw new IOException("no");
            });
            System.out.println("started");
        }
    }

    @Test
    void aNewSubscriptionKilledBeforeAnyAckStillGetsAllThatFollowedItsStart(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publish(10, i -> "k" + i);
            try (Child child = new Child(scene, StartsAtTheEndAndFails.class)) {
                child.awaitLine("started");
                scene.publish(10, i -> "k" + i);
                child.awaitLine("failing");
            }
            try (var subscriber = successor(scene).startAt(Position.end()).start(history)) {
                drain(subscriber);
            }
            assertThat(history.values())
                    .isEqualTo(IntStream.range(10, 20).boxed().toList());
        }
    }

    static final class SeeksBackAndAcksOldWork implements Child.Program {
        @Override
        public void run(Subscription<String, String> subscription, String name) {
            var subscriber = subscription.startPolling();
            List<Delivery<String, String>> old = next(subscriber, 10);
            old.subList(0, 5).forEach(Delivery::ack);
            subscriber.commitSync();
            subscriber.seek(Position.beginning());
            old.forEach(Delivery::ack);
            Runtime.getRuntime().halt(KILLED);
        }
    }

    @Test
    void aConfirmedSeekOutlivesOldAcksAndACrash(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            scene.publish(10, i -> "k" + i);
            try (Child child = new Child(scene, SeeksBackAndAcksOldWork.class)) {
                assertThat(child.awaitExit()).isEqualTo(KILLED);
            }
            try (var subscriber = successor(scene).start(history)) {
                drain(subscriber);
            }
            history.assertIs(scene.published());
        }
    }

    static final class StuckOnOneKeyAndEveryThirdOther implements Child.Program {
        static boolean isStuck(String key) {
            return key.equals("stuck") || key.hashCode() % 3 == 0;
        }

        @Override
        public void run(Subscription<String, String> subscription, String name) {
            History history = new History().failing(message -> isStuck(message.key()));
            Subscriber subscriber = subscription
                    .readAhead(200_000)
                    .retry(SpillTest.MUCH_LATER, SpillTest.MUCH_LATER)
                    .start(history);
            until(() -> !history.of("last").isEmpty() && subscriber.status().outstanding() == 0);
            subscriber.commitSync();
            System.out.println("committed " + history.size());
        }
    }

    @Test
    void afterACrashNothingThatWasCommittedRepeatsHoweverOldTheOldestUnacked(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            scene.publish(10_000, i -> i % 2 == 0 ? "stuck" : "k" + i);
            scene.publish(1, i -> "last");
            int handled;
            try (Child child = new Child(scene, StuckOnOneKeyAndEveryThirdOther.class)) {
                handled = Integer.parseInt(child.awaitLine("committed"));
            }
            try (var subscriber = successor(scene).start(history)) {
                drain(subscriber);
            }
            assertThat(history.size()).isEqualTo(10_001 - handled);
            Map<String, List<Integer>> stuck = scene.published();
            stuck.keySet().removeIf(key -> !StuckOnOneKeyAndEveryThirdOther.isStuck(key));
            history.assertIs(stuck);
        }
    }

    static final class DiesOfOneMessage implements Child.Program {
        @Override
        public void run(Subscription<String, String> subscription, String name) throws Exception {
            try (var subscriber = subscription.deadLetter(name + ".dead", 2).start(message -> {
                if (History.number(message) == 7) {
                    Runtime.getRuntime().halt(KILLED);
                }
                // Innocent calls are under way when the process dies.
                Thread.sleep(20);
                System.out.println("handled " + message.value());
            })) {
                drain(subscriber);
            }
        }
    }

    @Test
    void aMessageThatKillsTheProcessIsDeadLetteredAndNoOtherIs(EmbeddedKafka kafka) throws Exception {
        Set<String> handled = new HashSet<>();
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publish(40, i -> "k" + i % 10);
            int deaths = 0;
            for (int exit = KILLED; exit == KILLED; deaths += exit == KILLED ? 1 : 0) {
                // Three deaths find the suspects, at most five halve them, and the rest cost the killer an attempt.
                assertThat(deaths).isLessThanOrEqualTo(3 + 5 + 2);
                try (Child child = new Child(scene, DiesOfOneMessage.class)) {
                    exit = child.awaitExit();
                    assertThat(exit).isIn(0, KILLED);
                    handled.addAll(child.said("handled"));
                }
            }
            assertThat(handled).hasSize(39).doesNotContain("7");
            assertThat(scene.read(scene.name + ".dead")).singleElement().satisfies(letter -> {
                assertThat(letter.value()).isEqualTo("7");
                assertThat(letter.headers().lastHeader("sluice.attempts").value())
                        .asString(UTF_8)
                        .isEqualTo("2");
                assertThat(letter.headers().lastHeader("sluice.error").value())
                        .asString(UTF_8)
                        .contains("process died");
            });
        }
    }

    static final class HoldsLeases implements Child.Program {
        static final Duration LEASE = Duration.ofSeconds(6);

        @Override
        public void run(Subscription<String, String> subscription, String name) throws Exception {
            var subscriber = subscription.exactlyOnce().lease(LEASE).startPolling();
            subscriber.snapshot();
            long before = System.currentTimeMillis();
            List<Delivery<String, String>> held = next(subscriber, 10);
            held.get(3).ackDurably().get();
            held.get(8).ackDurably().get();
            System.out.println("leased after " + before);
        }
    }

    @Test
    void underExactlyOnceLeasesAndConfirmedAcksOutliveACrash(EmbeddedKafka kafka) throws Exception {
        try (Scene scene = new Scene(kafka, 1)) {
            scene.publish(10, i -> "k" + i);
            long leasedAfter;
            try (Child child = new Child(scene, HoldsLeases.class)) {
                leasedAfter = Long.parseLong(child.awaitLine("leased after"));
            }
            long leasesEnd = leasedAfter + HoldsLeases.LEASE.toMillis();
            scene.publish(1, i -> "new");
            List<Long> early = new CopyOnWriteArrayList<>();
            try (var subscriber = successor(scene).exactlyOnce().start(message -> {
                history.add(message);
                if (message.offset() < 10 && System.currentTimeMillis() < leasesEnd) {
                    early.add(message.offset());
                }
            })) {
                until(() -> !history.of("new").isEmpty());
                String why = subscriber.status().intakePaused().orElse("");
                assertThat(why.contains("an earlier owner") || System.currentTimeMillis() >= leasesEnd)
                        .as(why)
                        .isTrue();
                drain(subscriber);
            }
            assertThat(early).isEmpty();
            assertThat(history.values()).containsExactly(0, 1, 2, 4, 5, 6, 7, 9, 10);
        }
    }
}
