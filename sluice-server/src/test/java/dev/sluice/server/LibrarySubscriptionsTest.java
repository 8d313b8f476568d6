package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Ordering;
import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.SubscriptionKind;
import dev.sluice.server.proto.SubscriptionStatus;
import dev.sluice.server.proto.Summary;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The operations API on consumer groups that the library runs in the server's cluster. */
@ExtendWith(SharedServer.class)
class LibrarySubscriptionsTest {
    private EmbeddedKafka kafka;
    private Pubsub pubsub;
    private Operator operator;
    private String topic;
    private String name;
    private final List<String> handled = new CopyOnWriteArrayList<>();

    @BeforeEach
    void connect(Pubsub shared, EmbeddedKafka broker) {
        kafka = broker;
        pubsub = shared;
        operator = new Operator(pubsub.endpoint);
        topic = Pubsub.unique("library");
        name = "projects/local/groups/" + topic;
        kafka.createTopic(topic, 1);
    }

    private dev.sluice.Subscription<byte[], byte[]> subscription(String group) {
        return Sluice.subscription(group)
                .kafka(kafka.bootstrapServers())
                .topics(topic)
                .retry(Duration.ofHours(1), Duration.ofHours(1));
    }

    private void handle(dev.sluice.Message<byte[], byte[]> message) {
        String text = new String(message.value(), UTF_8);
        if (text.equals("bad")) {
            throw new IllegalStateException("declined");
        }
        handled.add(text);
    }

    private void produce(String key, int count, String text) {
        StockKafka.produce(
                kafka,
                Collections.nCopies(count, new ProducerRecord<>(topic, key.getBytes(UTF_8), text.getBytes(UTF_8))));
    }

    @Test
    void theMetersHaveTheTrueBacklogWhereKafkaShowsALag() {
        produce("stuck", 1, "bad");
        produce("other", 4_999, "fine");
        try (Subscriber member = subscription(topic).start(this::handle)) {
            until(() -> operator.meter("sluice_backlog_messages", "groups/" + topic) == 1);
            assertThat(operator.meter("sluice_acks_total", "groups/" + topic)).isNaN();
            SubscriptionStatus.Partition partition = operator.status(name).getPartitions(0);
            assertThat(partition.getLag()).isEqualTo(5_000);
            assertThat(partition.getBacklog()).isEqualTo(member.status().backlog());
            assertThat(partition.getMember()).isNotEmpty();
            assertThat(operator.peekAll(name, 20)).containsExactly("bad");
        }
        assertThat(operator.awaitRow(name, Health.NEEDS_ACTION).getReason()).contains("No subscriber is running");
        assertThat(operator.meter("sluice_healthy", "groups/" + topic)).isZero();
        assertThat(operator.status(name).getStuckKeys(0).getLastError()).contains("declined");
    }

    @Test
    void aRunningGroupOfAnyNameIsListedAndCommanded() {
        String group = "eu/pay: 100% \"ü\" ../" + topic;
        name = "projects/local/groups/eu~2Fpay~3A~20100~25~20~22~C3~BC~22~20..~2F" + topic;
        produce("k", 1, "bad");
        produce("k", 300, "behind");
        try (Subscriber member =
                subscription(group).deadLetter(topic + ".dead", 5).start(this::handle)) {
            until(() -> !member.status().stuckKeys().isEmpty());
            Summary row = operator.awaitRow(name, Health.NEEDS_ACTION);
            assertThat(row.getId()).isEqualTo(group);
            assertThat(row.getKind()).isEqualTo(SubscriptionKind.LIBRARY);
            assertThat(row.getTopicsList()).containsExactly(topic);
            assertThat(operator.diagnose(name).getFindings(0).getKind()).isEqualTo("STUCK_KEY");
            assertThat(operator.letters(name, "").getTotal()).isZero();
            assertThat(operator.status(name).hasWaitingDeadLetters()).isTrue();

            operator.assertRefused(name + ":deadLetter", "{'offset': 7}", 400, "FAILED_PRECONDITION");
            operator.deadLetter(name, 0, 0);
            until(() -> operator.status(name).getBacklog() == 0);
            assertThat(handled).hasSize(300);
            until(() -> operator.status(name).getWaitingDeadLetters() == 1);

            operator.post(name + ":pause", "{}");
            assertThat(operator.status(name).getPaused()).isTrue();
            assertThat(operator.awaitRow(name, Health.NOTICE).getReason()).contains("paused");
            assertThat(operator.redriveAll(name).getSent()).isEqualTo(1);
            assertThat(operator.letters(name, "").getLetters(0).getState()).isEqualTo("SENT");
            assertThat(operator.peekAll(name, 20)).containsExactly("bad");

            assertThat(operator.previewSeek(name, "{'ago': '600s'}").getReplayed())
                    .isEqualTo(300);
            assertThat(operator.move(name, "{'edge': 'END'}").getDiscarded()).isEqualTo(1);
            produce("k", 1, "later");
            assertThat(operator.peekAll(name, 20)).containsExactly("later");
            operator.post(name + ":resume", "{}");
            until(() -> handled.contains("later"));
            assertThat(operator.status(name).getPaused()).isFalse();
        }
    }

    @Test
    void peekLeavesOutTheAckedMessagesBetweenThoseOfAParkedKey() {
        String behind = parkKey(Ordering.KEY);
        assertThat(operator.peekAll(name, 500)).hasSize(2_001).containsOnly("bad", behind);
    }

    @Test
    void peekRefusesToGuessWhichMessagesAParkedKeyHasUnderTheApplicationsOwnOrdering() {
        parkKey(Ordering.by("own", ConsumerRecord::key));
        operator.assertRefused(name + ":peek", "", 400, "only its members can tell");
    }

    /** Returns the text of the messages that wait behind the bad one. */
    private String parkKey(Ordering ordering) {
        produce("stuck", 1, "bad");
        String behind = "b".repeat(1_000);
        for (int i = 0; i < 4; i++) {
            produce("stuck", 500, behind);
            produce("other", 10, "fine");
        }
        try (Subscriber member =
                subscription(topic).ordering(ordering).readAhead(1 << 20).start(this::handle)) {
            until(() -> handled.size() == 40 && member.status().parkedKeys() == 1);
        }
        return behind;
    }

    @Test
    void aCommandThatIsStoredButNotConfirmedHasItsOwnAnswer() {
        CompletableFuture<Void> written = new CompletableFuture<>();
        produce("k", 1, "bad");
        try (Subscriber member = subscription(topic)
                .deadLetter((record, attempts, error) -> written, 5)
                .start(this::handle)) {
            until(() -> operator.row(name).isPresent() && operator.status(name).getStuckKeysCount() == 1);

            operator.assertRefused(name + ":deadLetter", "{}", 504, "COMMAND_PENDING", "will take effect");
            written.complete(null);
            until(() -> member.status().backlog() == 0);
        }
    }

    @Test
    void otherGroupsAndSluicesOwnTopicsAreOutOfReach() throws Exception {
        produce("k", 1, "fine");
        try (Subscriber member = subscription(topic).start(this::handle)) {
            Library.drain(member);
        }
        operator.post(name + ":pause", "{}");
        String commands = "_sluice-commands-" + topic;
        assertThat(StockKafka.topics(kafka)).contains(commands);
        assertThat(operator.send("/v1/projects/local/topics?pageSize=1000", "").body())
                .contains(topic)
                .doesNotContain("_sluice");
        operator.assertRefused(
                "projects/local/topics/" + commands + ":publish",
                "{'messages': [{'data': 'eA=='}]}",
                400,
                "must end in an id");

        String reader = topic + "-reader";
        try (Subscriber member = subscription(reader).topics(commands).start(message -> {})) {
            Library.drain(member);
        }
        String plain = topic + "-plain";
        StockKafka.admin(
                kafka,
                admin -> admin.alterConsumerGroupOffsets(
                                plain, Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(0)))
                        .all());
        String hosted = pubsub.subscription("projects/local/topics/" + topic);
        pubsub.drain(hosted);
        for (String group : List.of(reader, plain, StockKafka.group(kafka, hosted), "none")) {
            String hidden = "projects/local/groups/" + group;
            operator.assertRefused(hidden + ":status", "", 404, "NOT_FOUND");
            operator.assertRefused(hidden + ":peek", "", 404, "NOT_FOUND");
            operator.assertRefused(hidden + ":move", "{'edge': 'END'}", 404, "NOT_FOUND");
            operator.assertRefused(hidden + ":pause", "{}", 404, "NOT_FOUND");
        }
        operator.assertRefused("projects/other/groups/" + topic + ":status", "", 404, "NOT_FOUND");
        operator.awaitRow(hosted, Health.HEALTHY);
        operator.awaitRow(name, Health.NOTICE);
        assertThat(operator.overview("pageSize=1000").getSubscriptionsList())
                .extracting(Summary::getId)
                .doesNotContain(reader, plain, StockKafka.group(kafka, hosted));

        StockKafka.admin(
                kafka, admin -> admin.deleteConsumerGroups(List.of(topic)).all());
        until(() -> operator.row(name).isEmpty());
    }
}
