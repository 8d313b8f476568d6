package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.cluster.OneNamePerShard;
import dev.sluice.spi.CommitStore;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Subscriptions' commits in the shards' topic. Nobody pulls from these subscriptions, so the tests commit for them. */
class CommitStoreTest {
    private static final String TOPIC = "projects/local/topics/orders";
    private static final TopicPartition FIRST = new TopicPartition("orders", 0);
    private static final TopicPartition SECOND = new TopicPartition("orders", 1);

    @AutoClose
    private final FaultyKafka broker = new FaultyKafka();

    private final EmbeddedKafka kafka = broker.kafka;

    CommitStoreTest() throws IOException {
        kafka.createTopic("orders", 2);
    }

    @Test
    void commitsOutliveTheServerAndKafkasToolsShowThem() {
        var small = new OffsetAndMetadata(7, Optional.of(0), "small");
        var large = new OffsetAndMetadata(9, "x".repeat(512 << 10));
        var overTheBrokersLimit = new OffsetAndMetadata(10, "x".repeat(5_000));
        SubscriptionEntry subscription;
        try (SluiceServer server = start("one")) {
            subscription = subscribe(server, Pubsub.newName("subscriptions"));
            CommitStore store = open(server, subscription);
            assertThat(store.committed()).isEmpty();
            assertThat(store.ownedUntil() - System.nanoTime()).isPositive();

            var refused = store.commit(Map.of(FIRST, new OffsetAndMetadata(1, "x".repeat(1_000_001))));
            store.commit(Map.of(FIRST, small, SECOND, large)).join();
            assertThatThrownBy(refused::join).hasCauseInstanceOf(OffsetMetadataTooLarge.class);
            assertThat(store.committed()).isEqualTo(Map.of(FIRST, small, SECOND, large));
            Awaiting.until(() -> mirrored(subscription).equals(Map.of(FIRST, small, SECOND, new OffsetAndMetadata(9))));
        }
        try (SluiceServer server = start("two")) {
            CommitStore store = open(server, subscription);
            assertThat(store.committed()).isEqualTo(Map.of(FIRST, small, SECOND, large));
            store.commit(Map.of(SECOND, overTheBrokersLimit)).join();
        }
        assertThat(mirrored(subscription)).isEqualTo(Map.of(FIRST, small, SECOND, new OffsetAndMetadata(10)));
    }

    @Test
    void aSubscriptionWithNoRecordResumesFromItsGroupOnce() {
        var old = Map.of(FIRST, new OffsetAndMetadata(3, "first"), SECOND, new OffsetAndMetadata(4, "second"));
        List<SubscriptionEntry> subscriptions;
        try (SluiceServer server = start("one")) {
            subscriptions = OneNamePerShard.names().stream()
                    .map(name -> subscribe(server, name))
                    .toList();
        }
        subscriptions.forEach(subscription -> commitToGroup(subscription, old));

        try (SluiceServer server = start("one")) {
            assertThat(subscriptions.stream()
                            .map(server.assembly().servers()::open)
                            .toList())
                    .allSatisfy(
                            opening -> assertThat(opening.join().committed()).isEqualTo(old));
        }
        commitToGroup(subscriptions.get(0), Map.of(SECOND, new OffsetAndMetadata(99, "reset by hand")));
        try (SluiceServer server = start("two")) {
            assertThat(open(server, subscriptions.get(0)).committed()).isEqualTo(old);
        }
    }

    @Test
    void theGroupOfAnIdleSubscriptionIsMadeAgainAndGoesWhenItIsDetached() {
        var start = Map.of(FIRST, new OffsetAndMetadata(0), SECOND, new OffsetAndMetadata(0));
        SubscriptionEntry subscription;
        try (SluiceServer server = start("one")) {
            subscription = subscribe(server, Pubsub.newName("subscriptions"));
            Awaiting.until(() -> mirrored(subscription).equals(start));
        }
        // Kafka does the same to a group that has been idle for a week.
        StockKafka.admin(
                kafka,
                admin -> admin.deleteConsumerGroups(List.of(subscription.group()))
                        .all());

        try (SluiceServer server = start("two");
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            server.assembly().servers().sweepCommits();
            Awaiting.until(() -> mirrored(subscription).equals(start));

            pubsub.detach(subscription.name());
            Awaiting.until(() -> !StockKafka.groups(kafka).contains(subscription.group()));
        }
    }

    @Test
    void theCommitsOfDeletedSubscriptionsAreRemovedEvenIfTheirShardWasNotLoaded() {
        var commit = Map.of(FIRST, new OffsetAndMetadata(1, "m"));
        List<SubscriptionEntry> subscriptions;
        try (SluiceServer server = start("one")) {
            subscriptions = OneNamePerShard.names().stream()
                    .limit(3)
                    .map(name -> subscribe(server, name))
                    .toList();
            subscriptions.forEach(
                    subscription -> open(server, subscription).commit(commit).join());
        }
        try (SluiceServer server = start("two");
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            CommitStore loaded = open(server, subscriptions.get(0));
            pubsub.delete(subscriptions.get(0).name());
            pubsub.delete(subscriptions.get(1).name());
            Awaiting.until(() -> loaded.committed().isEmpty());
            server.assembly().servers().sweepCommits();
        }
        try (SluiceServer server = start("three")) {
            assertThat(subscriptions)
                    .map(subscription -> open(server, subscription).committed())
                    .containsExactly(Map.of(), Map.of(), commit);
        }
    }

    @Test
    void aHolderThatIsFencedByMistakeOrLosesAnAnswerLoadsAgainAndGoesOn() {
        try (SluiceServer server = start("one")) {
            CommitStore store =
                    open(server, subscribe(server, OneNamePerShard.names().get(5)));
            store.commit(at(1)).join();
            StockKafka.admin(
                    kafka,
                    admin -> admin.fenceProducers(List.of("_sluice-shards-5")).all());
            assertThatThrownBy(store.commit(at(2))::join).hasCauseInstanceOf(KafkaException.class);
            store.commit(at(3)).join();

            broker.drop("dropped");
            assertThatThrownBy(store.commit(Map.of(SECOND, new OffsetAndMetadata(4, "dropped")))::join)
                    .hasCauseInstanceOf(KafkaException.class);
            Awaiting.patiently()
                    .ignoreExceptions()
                    .until(() -> store.commit(at(5)).thenApply(done -> true).join());
            assertThat(store.committed()).isEqualTo(at(5));
        }
    }

    @Test
    void aShardMovesWithItsCommitsAndItsLastHolderCanStoreNoMore() {
        try (SluiceServer first = start("one")) {
            List<String> names = OneNamePerShard.names();
            CommitStore staying = open(first, subscribe(first, names.get(0)));
            SubscriptionEntry moving = subscribe(first, names.get(11));
            CommitStore before = open(first, moving);
            before.commit(at(1)).join();

            try (SluiceServer second = start("two")) {
                assertThatThrownBy(before.commit(at(2))::join).hasCauseInstanceOf(CommitFailedException.class);
                assertThat(before.ownedUntil() - System.nanoTime()).isNegative();
                staying.commit(at(1)).join();

                CommitStore after = open(second, moving);
                assertThat(after.committed()).isEqualTo(at(1));
                after.commit(at(3)).join();

                // Only its heartbeats are cut off, so it does not know that it has lost the shard, and can still reach
                // the partition.
                String member = StockKafka.instanceIdOfServer(kafka, "two");
                broker.drop(member);
                Awaiting.until(() -> first.assembly().servers().owns(moving.name()));
                assertThat(after.ownedUntil() - System.nanoTime()).isNegative();
                CommitStore back = open(first, moving);
                assertThat(second.assembly().servers().owns(moving.name())).isTrue();
                assertThatThrownBy(after.commit(at(4))::join).hasCauseInstanceOf(KafkaException.class);
                back.commit(Map.of(SECOND, new OffsetAndMetadata(5, "m"))).join();

                broker.pass(member);
                Awaiting.until(() -> after.ownedUntil() - System.nanoTime() < 0
                        && second.assembly().servers().hasItsShards()
                        && back.ownedUntil() - System.nanoTime() < 0);
                assertThat(open(second, moving).committed())
                        .containsAllEntriesOf(at(3))
                        .hasSize(2);
                assertThatThrownBy(after.commit(at(6))::join).hasCauseInstanceOf(CommitFailedException.class);
            }
        }
    }

    @Test
    void aFormerOwnerCopiesNothingMoreToTheGroup() {
        try (SluiceServer first = start("one")) {
            SubscriptionEntry moving = subscribe(first, OneNamePerShard.names().get(11));
            CommitStore before = open(first, moving);
            // It commits up to the handover, so that a copy is queued then.
            CompletableFuture<Void> committing = CompletableFuture.runAsync(
                    () -> Awaiting.until(() -> before.commit(at(1))
                            .handle((done, failure) -> failure != null)
                            .join()),
                    task -> new Thread(task).start());

            try (SluiceServer second = start("two")) {
                committing.join();
                assertThat(second.assembly().servers().owns(moving.name())).isTrue();
                commitToGroup(moving, at(2));
                Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(4));
                assertThat(mirrored(moving)).containsAllEntriesOf(at(2));
            }
        }
    }

    private SluiceServer start(String clientId) {
        return SharedServer.on(kafka).kafka(Map.of("client.id", clientId)).start();
    }

    private static SubscriptionEntry subscribe(SluiceServer server, String name) {
        try (Pubsub pubsub = new Pubsub(server.endpoint())) {
            pubsub.subscription(TOPIC, s -> s.setName(name));
        }
        return server.assembly().catalog().find(Kind.SUBSCRIPTION, name).orElseThrow();
    }

    private static CommitStore open(SluiceServer server, SubscriptionEntry subscription) {
        return server.assembly().servers().open(subscription).join();
    }

    private static Map<TopicPartition, OffsetAndMetadata> at(long offset) {
        return Map.of(FIRST, new OffsetAndMetadata(offset, "m"));
    }

    private void commitToGroup(SubscriptionEntry subscription, Map<TopicPartition, OffsetAndMetadata> offsets) {
        StockKafka.admin(
                kafka,
                admin -> admin.alterConsumerGroupOffsets(subscription.group(), offsets)
                        .all());
    }

    private Map<TopicPartition, OffsetAndMetadata> mirrored(SubscriptionEntry subscription) {
        return StockKafka.admin(
                kafka,
                admin -> admin.listConsumerGroupOffsets(subscription.group()).partitionsToOffsetAndMetadata());
    }
}
