package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.next;
import static dev.sluice.faults.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Delivery;
import dev.sluice.Handler;
import dev.sluice.PartitionListener;
import dev.sluice.Position;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ExtendWith(KafkaExtension.class)
class RebalanceFaultTest {
    @ParameterizedTest
    @EnumSource
    void rollingRestartsWithHalfTheAttemptsFailingLoseRepeatAndOvertakeNothing(Protocol protocol, EmbeddedKafka kafka)
            throws Exception {
        History history = new History().failing(message -> message.attempt() == 1 && message.offset() % 2 == 0);
        Set<String> done = ConcurrentHashMap.newKeySet();
        Handler<String, String> handler = message -> {
            history.handle(message);
            done.add(message.partition() + "@" + message.offset());
        };
        List<Subscriber> members = new ArrayList<>();
        try (Scene scene = new Scene(kafka, 6)) {
            var subscription = protocol.subscription(scene).kafka(Map.of("auto.commit.interval.ms", 5));
            for (int round = 0; round < 12; round++) {
                scene.publish(300, i -> "k" + i % 40);
                if (members.size() == 3) {
                    members.remove(0).close();
                }
                Subscriber newest = subscription.start(handler);
                members.add(newest);
                until(() -> {
                    scene.publish(5, i -> "k" + i % 40);
                    scene.commits().forEach((partition, commit) -> {
                        for (long offset = 0; offset < commit.offset(); offset++) {
                            if (!done.contains(partition.partition() + "@" + offset)) {
                                throw new IllegalStateException(commit + " passes unacked offset " + offset);
                            }
                        }
                    });
                    return !newest.status().partitions().isEmpty();
                });
            }
            long total =
                    scene.published().values().stream().mapToLong(List::size).sum();
            eventually(() -> assertThat(scene.committed()).isEqualTo(total));
            members.forEach(Waits::awaitHealth);
            history.assertIs(scene.published());
        } finally {
            members.forEach(Subscriber::close);
        }
    }

    @ParameterizedTest
    @EnumSource
    void fiftyRevocationsLeakNoPermitsAndNoMetrics(Protocol protocol, EmbeddedKafka kafka) throws Exception {
        Queue<Delivery<String, String>> held = new ConcurrentLinkedQueue<>();
        AtomicInteger revocations = new AtomicInteger();
        try (Scene scene = new Scene(kafka, 2)) {
            scene.publish(200, i -> "k" + i);
            try (Subscriber subscriber = protocol.subscription(scene)
                    .flowControl(10, 1 << 20)
                    .drainTimeout(Duration.ZERO)
                    .listener(new PartitionListener() {
                        @Override
                        public void revoked(Subscriber self, Set<TopicPartition> partitions) {
                            revocations.incrementAndGet();
                        }
                    })
                    .startManual(held::add)) {
                int metrics = 0;
                while (revocations.get() < 50) {
                    until(() -> subscriber.status().partitions().size() == 2
                            && subscriber.status().outstanding() == 10);
                    metrics = revocations.get() < 10 ? subscriber.kafkaMetrics().size() : metrics;
                    protocol.visit(scene).close();
                }
                until(() -> subscriber.status().partitions().size() == 2
                        && held.stream().filter(one -> !one.isStale()).count() == 10);
                until(() -> {
                    for (var one = held.poll(); one != null; one = held.poll()) {
                        one.ack();
                    }
                    return scene.committed() == 200;
                });
                assertThat(subscriber.status().outstanding()).isZero();
                assertThat(subscriber.status().outstandingBytes()).isZero();
                assertThat(subscriber.status().bufferedBytes()).isZero();
                // A partition has a few of its own, which come with its first fetch.
                assertThat(subscriber.kafkaMetrics()).hasSizeLessThan(metrics + 20);
            }
            assertThat(scene.leftovers()).isEmpty();
        }
    }

    @ParameterizedTest
    @EnumSource
    void handlesFromBeforeAPartitionLeftAndCameBackAreStaleAndDisturbNothing(Protocol protocol, EmbeddedKafka kafka)
            throws Exception {
        History history = new History();
        try (Scene scene = withTwoKeysInEachOfTwoPartitions(kafka);
                var subscriber =
                        protocol.subscription(scene).drainTimeout(Duration.ZERO).startPolling()) {
            List<Delivery<String, String>> first = next(subscriber, 4);
            protocol.visit(scene).close();
            List<Delivery<String, String>> live = new ArrayList<>(first);
            until(() -> {
                live.addAll(subscriber.poll(Duration.ZERO));
                live.removeIf(Delivery::isStale);
                return live.size() == 4;
            });

            List<Delivery<String, String>> stale = new ArrayList<>(first);
            stale.removeAll(live);
            Collections.reverse(stale);
            assertThat(stale)
                    .hasSize(protocol == Protocol.EAGER ? 4 : 2)
                    .noneMatch(Delivery::ack)
                    .noneMatch(Delivery::nack);
            Status status = subscriber.status();
            assertThat(status.outstanding()).isEqualTo(4);
            assertThat(status.counts().acked() + status.counts().nacked()).isZero();
            assertThat(status.problem()).isEmpty();

            until(() -> {
                live.addAll(subscriber.poll(Duration.ZERO));
                live.stream().filter(Delivery::ack).forEach(history::add);
                live.clear();
                return history.size() == 20;
            });
            history.assertIs(scene.published());
        }
    }

    @ParameterizedTest
    @EnumSource
    void aKeyWaitsForItsCallFromBeforeThePartitionLeftAndCameBack(Protocol protocol, EmbeddedKafka kafka)
            throws Exception {
        Semaphore gate = new Semaphore(0);
        Set<Integer> blocked = ConcurrentHashMap.newKeySet();
        History history = new History().failing(message -> {
            boolean block = message.offset() == 0 && blocked.add(message.partition());
            if (block) {
                gate.acquireUninterruptibly();
            }
            return block;
        });
        try (Scene scene = withTwoKeysInEachOfTwoPartitions(kafka);
                var subscriber =
                        protocol.subscription(scene).drainTimeout(Duration.ZERO).start(history)) {
            awaitAcked(subscriber, 10);
            protocol.visit(scene).close();
            scene.publishTo(0, 1, i -> "later in 0");
            scene.publishTo(1, 1, i -> "later in 1");
            awaitAcked(subscriber, 12);
            assertThat(history.of("a0")).isEmpty();
            assertThat(history.of("b0")).isEmpty();
            gate.release(2);
            drain(subscriber);
            history.assertIs(scene.published());
        }
    }

    @ParameterizedTest
    @EnumSource
    void aKeptPartitionCarriesOnWhenAnotherLeavesWithWorkUnfinished(Protocol protocol, EmbeddedKafka kafka) {
        History history = new History();
        CompletableFuture<Void> gate = new CompletableFuture<>();
        try (Scene scene = withTwoKeysInEachOfTwoPartitions(kafka);
                var subscriber = protocol.subscription(scene)
                        .drainTimeout(Duration.ofMillis(100))
                        .startAsync(message -> gate.thenRun(() -> history.add(message)))) {
            until(() -> subscriber.status().outstanding() == 4);
            try (var visitor = protocol.visit(scene)) {
                int kept = 1 - visitor.assignment().iterator().next().partition();
                gate.complete(null);
                eventually(() -> assertThat(
                                scene.commits().get(scene.partition(kept)).offset())
                        .isEqualTo(10));
                assertThat(scene.commits().get(scene.partition(1 - kept)).offset())
                        .isZero();
                assertThat(subscriber.status().outstanding()).isZero();
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void aPauseOutlastsARebalanceAndCanBeLiftedWhileThePartitionIsAway(Protocol protocol, EmbeddedKafka kafka)
            throws Exception {
        History history = new History();
        try (Scene scene = new Scene(kafka, 2);
                var subscriber = protocol.subscription(scene).start(history)) {
            List<TopicPartition> both = List.of(scene.partition(0), scene.partition(1));
            drain(subscriber);
            subscriber.pause(both);
            scene.publishTo(0, 10, i -> "a");
            scene.publishTo(1, 10, i -> "b");
            protocol.visit(scene).close();
            until(() -> subscriber.status().partitions().size() == 2);
            assertThat(subscriber.awaitEmpty(Duration.ofMillis(500))).isFalse();
            assertThat(history.size()).isZero();
            try (var visitor = protocol.visit(scene)) {
                subscriber.resume(visitor.assignment());
            }
            awaitAcked(subscriber, 10);
            subscriber.resume(both);
            drain(subscriber);
            history.assertIs(scene.published());
        }
    }

    @Test
    void manyMembersStartingAtOnceWithLatestAllFindTheGroupsCommits(EmbeddedKafka kafka) throws Exception {
        History history = new History();
        ExecutorService starters = Executors.newFixedThreadPool(8);
        try (Scene scene = new Scene(kafka, 8)) {
            scene.subscription().seek(Position.beginning());
            scene.publish(800, i -> "k" + i % 100);
            Callable<Subscriber> start = () -> Protocol.CONSUMER
                    .subscription(scene)
                    .kafka(Map.of("auto.offset.reset", "latest"))
                    .start(history);
            List<Future<Subscriber>> members = starters.invokeAll(Collections.nCopies(8, start));
            try {
                eventually(() -> assertThat(scene.committed()).isEqualTo(800));
            } finally {
                members.forEach(member -> Scene.get(member).close());
            }
            history.assertIs(scene.published());
        } finally {
            starters.shutdown();
        }
    }

    private static Scene withTwoKeysInEachOfTwoPartitions(EmbeddedKafka kafka) {
        Scene scene = new Scene(kafka, 2);
        scene.publishTo(0, 10, i -> "a" + i % 2);
        scene.publishTo(1, 10, i -> "b" + i % 2);
        return scene;
    }
}
