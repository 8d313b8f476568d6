package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.texts;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.ALREADY_EXISTS;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static io.grpc.Status.Code.OK;
import static io.grpc.Status.Code.UNAUTHENTICATED;
import static io.grpc.Status.Code.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import com.google.protobuf.Timestamp;
import com.google.protobuf.util.Durations;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.admin.KafkaTopicRequests;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.KafkaTopicEntry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.cluster.OneNamePerShard;
import dev.sluice.server.proto.GroupGeneration;
import dev.sluice.server.proto.PeersGrpc;
import dev.sluice.server.proto.WriteRequest;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Three servers on one Kafka. They have a broker to themselves, or they would take over other tests' subscriptions. */
@Execution(ExecutionMode.SAME_THREAD)
@Timeout(60)
class SeveralServersTest {
    private static EmbeddedKafka kafka;
    private static List<Node> nodes;

    private final Pubsub first = nodes.get(0).pubsub();
    private final String topic = first.topic();

    private record Node(SluiceServer server, Pubsub pubsub) implements AutoCloseable {
        static Node start() {
            SluiceServer server = SharedServer.on(kafka)
                    .kafka(Map.of("metadata.max.age.ms", 200))
                    .partitions(1)
                    .drainTimeout(Duration.ofSeconds(1))
                    .start();
            return new Node(server, new Pubsub(server.endpoint()));
        }

        boolean owns(String name) {
            return server.assembly().servers().owns(name);
        }

        String ownName() {
            return Stream.generate(() -> Pubsub.newName("subscriptions"))
                    .filter(this::owns)
                    .findFirst()
                    .orElseThrow();
        }

        HttpResponse<String> get(String path) throws Exception {
            return HttpClient.newHttpClient()
                    .send(
                            HttpRequest.newBuilder(URI.create("http://" + server.endpoint() + path))
                                    .build(),
                            HttpResponse.BodyHandlers.ofString());
        }

        @Override
        public void close() {
            server.close();
            pubsub.close();
        }
    }

    @BeforeAll
    static void startTogether() {
        kafka = EmbeddedKafka.builder()
                .setting("auto.create.topics.enable", "true")
                .start();
        nodes = atOnce(List.of(Node::start, Node::start, Node::start));
        awaitThreeSettled();
    }

    @AfterEach
    void awaitThoseThatLeft() {
        awaitThreeSettled();
    }

    private static void awaitThreeSettled() {
        Awaiting.until(() -> nodes.stream()
                .map(node -> node.server().assembly().servers())
                .allMatch(servers -> servers.serverCount() == 3 && servers.hasItsShards()));
    }

    @AfterAll
    static void stop() {
        atOnce(nodes.stream()
                .<Supplier<Node>>map(node -> () -> {
                    node.close();
                    return node;
                })
                .toList());
        kafka.close();
    }

    @Test
    void racingCreatesHaveOneWinner() {
        for (int round = 0; round < 5; round++) {
            String name = Pubsub.newName("topics");
            List<Status.Code> results = atOnce(nodes.stream()
                    .<Supplier<Status.Code>>map(
                            node -> () -> codeOf(() -> node.pubsub().topic(name)))
                    .toList());
            assertThat(results).containsExactlyInAnyOrder(OK, ALREADY_EXISTS, ALREADY_EXISTS);
        }
    }

    @Test
    void ofManySubscriptionsThatAreCreatedAtOnceEachNameHasOneWinner() {
        List<String> names =
                Stream.generate(() -> Pubsub.newName("subscriptions")).limit(12).toList();
        List<Supplier<Status.Code>> creates = new ArrayList<>();
        names.forEach(name -> nodes.forEach(node ->
                creates.add(() -> codeOf(() -> node.pubsub().subscription(topic, s -> s.setName(name))))));

        assertThat(Lists.partition(atOnce(creates), nodes.size()))
                .allSatisfy(
                        results -> assertThat(results).containsExactlyInAnyOrder(OK, ALREADY_EXISTS, ALREADY_EXISTS));
        names.forEach(name -> assertThat(first.get(name).getTopic()).isEqualTo(topic));
    }

    @Test
    void whatOneServerConfirmedTheNextCallSeesOnAnother() {
        String name = "";
        for (int round = 0; round < 6; round++) {
            Pubsub writer = nodes.get(round % 3).pubsub();
            Pubsub reader = nodes.get((round + 1) % 3).pubsub();
            String made = writer.topic();
            assertThat(reader.publish(made, "seen")).hasSize(1);
            writer.deleteTopic(made);
            assertRefused(NOT_FOUND, idOf(made), () -> reader.publish(made, "too late"));
            name = idOf(made);
        }
        // This Kafka makes a topic for any producer that still asks for it.
        String last = name;
        Awaiting.patiently()
                .during(Duration.ofMillis(600))
                .until(() -> !StockKafka.topics(kafka).contains(last));
    }

    @Test
    void anyServerTakesAnyCallOnASubscription() throws Exception {
        Node owner = nodes.get(2);
        Pubsub second = nodes.get(1).pubsub();
        String subscription = first.subscription(
                topic,
                s -> s.setName(owner.ownName())
                        .setEnableExactlyOnceDelivery(true)
                        .setRetainAckedMessages(true));
        second.publish(topic, "one", "two");

        List<ReceivedMessage> pulled = first.pull(subscription, 2);
        second.ack(subscription, pulled.get(0));
        second.nack(subscription, pulled.get(1));
        try (TestStream stream = second.stream(subscription)) {
            List<ReceivedMessage> again = stream.take(1);
            assertThat(texts(again)).containsExactly(Pubsub.text(pulled.get(1)));
            assertThat(ExactlyOnceTest.failures(() -> first.ack(subscription, pulled.get(1))))
                    .containsOnlyKeys(pulled.get(1).getAckId());
            assertThat(nodes.get(0).get("/v1/" + subscription + ":status").body())
                    .containsPattern("\"outstanding\": ?\"1\"");
            stream.ack(again);
            assertThat(stream.next().getAcknowledgeConfirmation().getAckIdsList())
                    .isEqualTo(Pubsub.ackIds(again));

            first.seek(subscription, Timestamp.getDefaultInstance());
            assertThat(texts(stream.take(2))).containsExactlyInAnyOrder("one", "two");
            stream.halfClose();
            assertThat(stream.end().getCode()).isEqualTo(OK);
        }
        for (Node node : nodes) {
            assertThat(node.get("/metrics").body().contains('"' + idOf(subscription) + '"'))
                    .isEqualTo(node.equals(owner));
        }
        first.stream(subscription, request -> request.setStreamAckDeadlineSeconds(1))
                .assertEnds(INVALID_ARGUMENT, "stream_ack_deadline_seconds");
        TestStream open = first.stream(subscription);
        second.delete(subscription);
        open.assertEnds(NOT_FOUND, idOf(subscription));
    }

    @Test
    void aForwardedStreamThatIsNotReadHoldsLittleAndHoldsUpNoOther() {
        Node owner = nodes.get(1);
        String subscription = first.subscription(topic, s -> s.setName(owner.ownName()));
        try (Pubsub own = new Pubsub(first.endpoint);
                TestStream deaf = new TestStream(own.channel, false)) {
            deaf.send(TestStream.opening(subscription));
            for (int i = 0; i < 30; i++) {
                first.publish(topic, "x".repeat(1 << 20));
            }
            try (TestStream reading = first.stream(subscription)) {
                for (int i = 0; i < 20; i++) {
                    reading.ack(reading.take(1));
                }
            }
        }
        first.delete(subscription);
    }

    @Test
    void pushesSpreadAndFollowServersThatComeAndGo() throws IOException {
        try (PushEndpoint endpoint = new PushEndpoint()) {
            List<String> subscriptions;
            try (Node fourth = Node.start()) {
                subscriptions = Stream.concat(nodes.stream(), Stream.of(fourth))
                        .map(node -> endpoint.subscribe(first, topic, s -> s.setName(node.ownName())))
                        .toList();
                first.publish(topic, "before");
                endpoint.await(4);
                assertThat(fourth.server().assembly().registry().active())
                        .anyMatch(active -> active.name().equals(subscriptions.get(3)))
                        .noneMatch(active -> subscriptions.subList(0, 3).contains(active.name()));
            }
            first.publish(topic, "after");
            endpoint.await(8);
            subscriptions.forEach(first::delete);
            assertThat(endpoint.texts()).filteredOn("before"::equals).hasSize(4);
            assertThat(endpoint.texts()).filteredOn("after"::equals).hasSize(4);
        }
    }

    @Test
    void aSubscriptionMovesToANewcomerAndBackWithNoAckUndone() {
        // Some shard moves to a newcomer, but which one is not known before.
        Map<String, TestStream> streams = new HashMap<>();
        for (String name : OneNamePerShard.names()) {
            first.subscription(topic, s -> s.setName(name));
            streams.put(name, first.stream(name));
        }
        first.publish(topic, "acked before the move");
        streams.forEach((name, stream) -> first.ack(name, stream.take(1)));

        String moved;
        TestStream through;
        try (Node newcomer = Node.start()) {
            moved = streams.keySet().stream().filter(newcomer::owns).findFirst().orElseThrow();
            streams.get(moved).assertEnds(UNAVAILABLE, "");
            through = first.stream(moved);
            first.publish(topic, "acked after it");
            List<ReceivedMessage> received = through.take(1);
            assertThat(texts(received)).containsExactly("acked after it");
            assertThat(newcomer.server().assembly().registry().active())
                    .anyMatch(active -> active.name().equals(moved));
            first.ack(moved, received);

            List<String> stayed = streams.keySet().stream()
                    .filter(name -> !newcomer.owns(name))
                    .toList();
            assertThat(stayed).hasSize(9).allSatisfy(name -> {
                List<ReceivedMessage> undisturbed = streams.get(name).take(1);
                assertThat(texts(undisturbed)).containsExactly("acked after it");
                first.ack(name, undisturbed);
            });
        }
        through.assertEnds(UNAVAILABLE, "");
        first.publish(topic, "last");
        first.drain(moved, "last");
        streams.keySet().forEach(first::delete);
    }

    @Test
    void changesThatRaceOnDifferentServersUndoNoneOfEachOther() {
        String subscription = first.subscription(topic);
        List<Supplier<String>> edits = new ArrayList<>();
        for (int i = 0; i < 12; i++) {
            Catalog catalog = nodes.get(i % 3).server().assembly().catalog();
            String label = "label" + i;
            edits.add(() -> {
                catalog.change(change -> {
                    SubscriptionEntry before =
                            catalog.find(Kind.SUBSCRIPTION, subscription).orElseThrow();
                    change.put(before.withSettings(before.settings().toBuilder()
                            .putLabels(label, "set")
                            .build()));
                });
                return label;
            });
        }
        List<String> labels = atOnce(edits);
        assertThat(first.get(subscription).getLabelsMap()).containsOnlyKeys(labels);
    }

    @Test
    void anyServerLengthensAndReleasesALog() {
        for (Node node : nodes) {
            Pubsub pubsub = node.pubsub();
            String made = pubsub.topic();
            String subscription = pubsub.subscription(
                    made, s -> s.setName(node.ownName()).setMessageRetentionDuration(Durations.fromDays(20)));
            Awaiting.until(() -> StockKafka.retention(kafka, idOf(made)).equals(Duration.ofDays(20)));
            pubsub.deleteTopic(made);
            assertThat(StockKafka.topics(kafka)).contains(idOf(made));
            pubsub.delete(subscription);
            assertThat(StockKafka.topics(kafka)).doesNotContain(idOf(made));
        }
    }

    @Test
    void kafkaRefusesAChangeWhoseFenceIsOfAnEarlierGeneration() {
        for (Node node : nodes) {
            awaitThreeSettled();
            String subscription = first.subscription(topic, s -> s.setName(node.ownName()));
            Assembly assembly = node.server().assembly();
            GroupGeneration current = assembly.servers()
                    .fence(ResourceName.subscription("name", subscription))
                    .generation();
            // This is a server that froze after it had looked at its fence, and learns of its loss when it tries again.
            Iterator<GroupGeneration> once = List.of(current.toBuilder()
                            .setGeneration(current.getGeneration() - 1)
                            .build())
                    .iterator();
            SubscriptionEntry entry =
                    assembly.catalog().find(Kind.SUBSCRIPTION, subscription).orElseThrow();
            assertThatThrownBy(() -> assembly.catalog()
                            .change(change -> change.remove(entry).fencedBy(once::next)))
                    .isInstanceOf(NoSuchElementException.class);
            first.seek(subscription, Timestamp.getDefaultInstance());
            assertThat(assembly.catalog()
                            .find(Kind.SUBSCRIPTION, subscription)
                            .orElseThrow()
                            .position()
                            .epoch())
                    .isEqualTo(2);
        }
    }

    @Test
    void usersCannotActAsServers() {
        assertRefused(
                UNAUTHENTICATED,
                "servers",
                () -> PeersGrpc.newBlockingStub(first.channel).write(WriteRequest.getDefaultInstance()));

        String subscription =
                first.subscription(topic, s -> s.setName(nodes.get(1).ownName()));
        Metadata marked = new Metadata();
        marked.put(Metadata.Key.of("sluice-forwarded", Metadata.ASCII_STRING_MARSHALLER), "true");
        assertRefused(
                UNAVAILABLE,
                "another server",
                () -> first.subscriber
                        .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(marked))
                        .pull(PullRequest.newBuilder()
                                .setSubscription(subscription)
                                .setMaxMessages(1)
                                .build()));
    }

    @Test
    void aCreationThatACrashCutShortLeavesNoForeignTopicAndTakesNobodyElses() {
        String ours = Pubsub.newName("topics");
        String theirs = Pubsub.newName("topics");
        Duration week = Duration.ofDays(7);
        nodes.get(0)
                .server()
                .assembly()
                .catalog()
                .change(change -> change.put(KafkaTopicEntry.intended(idOf(ours), week))
                        .put(KafkaTopicEntry.intended(idOf(theirs), week)));
        StockKafka.admin(
                kafka,
                admin -> admin.createTopics(List.of(
                                new NewTopic(idOf(ours), 1, (short) 1)
                                        .configs(Map.of("delete.retention.ms", "86400417")),
                                new NewTopic(idOf(theirs), 1, (short) 1)))
                        .all());
        Awaiting.until(() -> StockKafka.topics(kafka).containsAll(List.of(idOf(ours), idOf(theirs))));

        assertRefused(NOT_FOUND, idOf(ours), () -> first.publish(ours, "early"));
        first.deleteTopic(first.topic(ours));
        nodes.forEach(node -> node.server().assembly().upkeep().seldom());

        assertThat(StockKafka.topics(kafka)).contains(idOf(theirs)).doesNotContain(idOf(ours));
        assertRefused(ALREADY_EXISTS, idOf(theirs), () -> first.topic(theirs));
    }

    @Test
    void aLogThatAFrozenServerIsAboutToDeleteIsNotUsedAgain() {
        String name = Pubsub.newName("topics");
        kafka.createTopic(idOf(name), 1);
        Assembly frozen = nodes.get(0).server().assembly();
        var id = frozen.admin().id(idOf(name)).orElseThrow();
        frozen.catalog().change(change -> change.put(new KafkaTopicEntry(idOf(name), id, Duration.ofDays(7)).doomed()));

        String subscription = first.subscription(first.topic(name));
        first.publish(name, "kept");
        KafkaTopicRequests.delete(frozen.admin(), idOf(name), id);

        first.drain(subscription, "kept");
    }

    private static Status.Code codeOf(Runnable call) {
        try {
            call.run();
            return OK;
        } catch (StatusRuntimeException e) {
            return e.getStatus().getCode();
        }
    }

    private static <T> List<T> atOnce(List<Supplier<T>> tasks) {
        List<CompletableFuture<T>> running = tasks.stream()
                .map(task -> CompletableFuture.supplyAsync(task, work -> new Thread(work).start()))
                .toList();
        return running.stream().map(CompletableFuture::join).toList();
    }
}
