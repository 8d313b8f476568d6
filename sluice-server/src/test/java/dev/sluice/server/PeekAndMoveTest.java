package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.api.Fields;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.MoveResponse;
import dev.sluice.server.proto.PeekResponse;
import dev.sluice.spi.RangeReader;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The operations that show a server's subscription's messages and move its position. */
@ExtendWith(SharedServer.class)
class PeekAndMoveTest {
    private Pubsub pubsub;
    private Operator operator;
    private String topic;

    @BeforeEach
    void connect(Pubsub shared) {
        pubsub = shared;
        operator = new Operator(pubsub.endpoint);
        topic = pubsub.topic();
    }

    private static List<Long> counts(MoveResponse response) {
        return List.of(response.getReplayed(), response.getDiscarded());
    }

    @Test
    void aSeekSaysBeforehandAndAfterwardsWhatItChanges() {
        String name = pubsub.subscription(topic, settings -> settings.setRetainAckedMessages(true));
        pubsub.publish(topic, "a", "b", "c");
        pubsub.ack(name, pubsub.pull(name, 3));
        pubsub.publish(topic, "d", "e");

        MoveResponse preview = operator.previewSeek(name, "{'ago': '600s'}");
        assertThat(counts(preview)).containsExactly(3L, 0L);
        assertThat(preview.getAckedMessagesKept()).isTrue();
        assertThat(Fields.toJava(preview.getTime()))
                .isEqualTo(Fields.toJava(preview.getServerTime()).minusSeconds(600));
        assertThat(counts(operator.previewSeek(name, "{'edge': 'END'}"))).containsExactly(0L, 2L);
        assertThat(operator.peekAll(name, 20)).containsExactlyInAnyOrder("d", "e");

        assertThat(counts(operator.move(name, "{'ago': '600s'}"))).containsExactly(3L, 0L);
        assertThat(operator.peekAll(name, 20)).containsExactlyInAnyOrder("a", "b", "c", "d", "e");
        assertThat(operator.status(name).getSummary().getName()).isEqualTo(name);
        String snapshot = pubsub.snapshot(name).getName();
        assertThat(counts(operator.move(name, "{'edge': 'END'}"))).containsExactly(0L, 5L);
        assertThat(operator.peekAll(name, 20)).isEmpty();
        assertThat(counts(operator.move(name, "{'snapshot': '" + snapshot + "'}")))
                .containsExactly(5L, 0L);
        pubsub.drain(name, "a", "b", "c", "d", "e");
    }

    @Test
    void aSeekSaysThatItReplayedNothingWhereAckedMessagesAreNotKept() {
        String name = pubsub.subscription(topic);
        pubsub.publish(topic, "gone");
        pubsub.drain(name, "gone");

        MoveResponse moved = operator.move(name, "{'edge': 'BEGINNING'}");
        assertThat(counts(moved)).containsExactly(0L, 0L);
        assertThat(moved.getAckedMessagesKept()).isFalse();
        pubsub.drain(name);
    }

    @Test
    void aTimeInTheFutureIsRefusedAndDiscardsNothing() {
        String name = pubsub.subscription(topic);
        pubsub.publish(topic, "kept");
        for (String call : List.of(name + ":move", name + ":previewSeek")) {
            operator.assertRefused(call, "{'time': '" + Instant.now().plusSeconds(3_600) + "'}", 400, "in the future");
            operator.assertRefused(call, "{'ago': '-60s'}", 400, "ago");
            operator.assertRefused(call, "{}", 400, "must be given");
        }
        operator.assertRefused(name + ":pause", "{}", 400, "Only a library subscription");
        pubsub.drain(name, "kept");
    }

    @Test
    void pagesShowEachUnackedMessageOnceWithAllItsAttributes(EmbeddedKafka kafka) {
        String kafkaTopic = Pubsub.unique("peeked");
        kafka.createTopic(kafkaTopic, 3);
        String foreign = "projects/local/topics/" + kafkaTopic;
        String name = pubsub.subscription(foreign, settings -> settings.setFilter("NOT attributes:dropped"));
        List<String> unacked = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            unacked.add("m" + i);
            pubsub.publishKeyed(foreign, "k" + i, "m" + i);
        }
        pubsub.publish(foreign, Pubsub.message("filtered").putAttributes("dropped", ""));
        List<ReceivedMessage> acked = pubsub.pull(name, 40).stream()
                .filter(message -> Pubsub.text(message).endsWith("3"))
                .toList();
        pubsub.ack(name, acked);
        unacked.removeAll(Pubsub.texts(acked));

        assertThat(operator.peekAll(name, 7)).containsExactlyInAnyOrderElementsOf(unacked);
        operator.assertRefused(name + ":peek?pageToken=abc", "", 400, "page_token");

        String other = pubsub.subscription(topic);
        Map<String, String> attributes =
                IntStream.range(0, 100).boxed().collect(Collectors.toMap(i -> "a" + i, i -> "v".repeat(1_024)));
        pubsub.publish(
                topic,
                Collections.nCopies(
                        50, Pubsub.message("rich").putAllAttributes(attributes).build()));
        PeekResponse first = operator.peek(other, "limit=50");
        assertThat(first.getMessages(0).getMessage().getAttributesMap()).isEqualTo(attributes);
        assertThat(first.getSerializedSize()).isLessThan(4 << 20);
        assertThat(operator.peekAll(other, 50)).hasSize(50);
    }

    @Test
    void lettersComeInPagesAndARedriveThatWasCutShortLeavesNoneInDoubt(EmbeddedKafka kafka) {
        String dead = pubsub.topic();
        String name = pubsub.subscription(
                topic,
                settings -> settings.setDeadLetterPolicy(
                        DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead)));
        pubsub.publish(topic, "a", "b", "c");
        operator.peek(name, "")
                .getMessagesList()
                .forEach(each -> operator.deadLetter(name, each.getPartition(), each.getOffset()));
        var first = operator.letters(name, "limit=2");
        var second = operator.letters(name, "limit=2&pageToken=" + first.getNextPageToken());
        assertThat(second.getNextPageToken()).isEmpty();
        assertThat(Stream.of(first, second).flatMap(page -> page.getLettersList().stream()))
                .extracting(letter -> letter.getPreview().getMessage().getData().toStringUtf8())
                .containsExactlyInAnyOrder("a", "b", "c");

        assertThat(operator.redriveAll(name).getSent()).isEqualTo(3);
        // Writing the redrive's first records again leaves what a crash just after its commit would.
        List<ProducerRecord<byte[], byte[]>> begun = new ArrayList<>();
        try (RangeReader reader =
                new KafkaSettings(Map.of("bootstrap.servers", kafka.bootstrapServers())).newReader()) {
            String group = StockKafka.group(kafka, name);
            reader.readAll(
                    StockKafka.admin(
                                    kafka,
                                    admin -> admin.describeTopics(List.of("_sluice-redrives"))
                                            .allTopicNames())
                            .get("_sluice-redrives"),
                    record -> {
                        if (new String(record.key(), UTF_8).startsWith(group)
                                && new String(record.value(), UTF_8).contains("begun")) {
                            begun.add(new ProducerRecord<>(record.topic(), record.key(), record.value()));
                        }
                    });
        }
        assertThat(begun).hasSize(3);
        StockKafka.produce(kafka, begun);

        pubsub.drain(name, "a", "b", "c");
        assertThat(operator.peekAll(name, 20)).isEmpty();
        assertThat(operator.letters(name, "").getLettersList())
                .hasSize(3)
                .allMatch(letter -> letter.getState().equals("SENT"));
        assertThat(operator.redriveAll(name).getSkipped()).isEqualTo(3);
    }
}
