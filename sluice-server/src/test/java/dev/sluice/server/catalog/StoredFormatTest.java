package dev.sluice.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.Snapshot;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;

/** Entries as their first format wrote them, which every later release must read. */
class StoredFormatTest {
    private static final String LOG = "00000006" + "6f7264657273";
    private static final String SOURCE =
            LOG + "01" + "0000000000000009" + "0000000000000001" + "0000000000000002" + "0000000000000005";

    static final String UNACKED =
            "010201066f7264657273ac024201000102030405060708fffffffffffffffe03efffffff0f0d000000ea0700e80798dc97d012020004849b040101fffffffffffffffbf403b4b305c1020042f1833df5b221c3";
    private static final String POSITION = "00000053" + UNACKED;

    private final TopicPartition partition = new TopicPartition("orders", 2);
    private final Source source = new Source("orders", true, 9, Map.of(partition, 5L));
    private final dev.sluice.Snapshot unacked = dev.sluice.Snapshot.fromBytes(bytes(UNACKED));

    @Test
    void aSubscription() {
        String starts = "0000000000000001" + "0000000000000002" + "0000000000000006";
        String ends = "0000000000000001" + "0000000000000002" + "0000000000000008";
        String position = "0000000000000003" + POSITION + "00000000000003e8" + "00000000000007d0";
        String settings = "00000003" + "0a0173";
        assertThat(Kind.decode(
                        "subscription:s",
                        bytes("01" + settings + "0000000000000007" + SOURCE + starts + ends + position
                                + "0000000000000bb8")))
                .isEqualTo(new SubscriptionEntry(
                        Subscription.newBuilder().setName("s").build(),
                        7,
                        source,
                        Map.of(partition, 6L),
                        Map.of(partition, 8L),
                        new StoredPosition(3, unacked, Instant.ofEpochSecond(1), Instant.ofEpochSecond(2)),
                        Instant.ofEpochSecond(3)));
    }

    @Test
    void aSnapshot() {
        assertThat(Kind.decode("snapshot:n", bytes("01" + "00000003" + "0a016e" + SOURCE + POSITION)))
                .isEqualTo(new SnapshotEntry(Snapshot.newBuilder().setName("n").build(), source, unacked));
    }

    @Test
    void aSchema() {
        assertThat(Kind.decode("schema:a@r", bytes("01" + "00000006" + "0a0161" + "220172" + "0000000000000004")))
                .isEqualTo(new SchemaEntry(
                        Schema.newBuilder().setName("a").setRevisionId("r").build(), 4));
    }

    @Test
    void aSigningKey() {
        assertThat(Kind.decode("signing-key:k", bytes("01" + "00000001" + "6b" + "00000002" + "6162")))
                .isEqualTo(new SigningKeyEntry("k", ByteString.copyFromUtf8("ab")));
    }

    @Test
    void aServer() {
        assertThat(Kind.decode(
                        "server:h:1", bytes("01" + "00000003" + "683a31" + "00000001" + "73" + "00000001" + "66")))
                .isEqualTo(new ServerEntry("h:1", "s", "f"));
    }

    @Test
    void aTopic() {
        assertThat(Kind.decode("topic:t", bytes("01" + "00000003" + "0a0174" + SOURCE)))
                .isEqualTo(new TopicEntry(Topic.newBuilder().setName("t").build(), source));
    }

    @Test
    void aLog() {
        assertThat(Kind.decode(
                        "log:orders", bytes("01" + LOG + "00000016" + "41".repeat(21) + "51" + "00000000000003e8")))
                .isEqualTo(new KafkaTopicEntry("orders", new Uuid(0, 1), Duration.ofSeconds(1)));
    }

    @Test
    void whatIsFromALaterReleaseOrDamagedIsNotSkipped() {
        assertThatThrownBy(() -> Kind.decode("topic:t", bytes("ff"))).hasMessageContaining("later release");
        assertThatThrownBy(() -> Kind.decode("unheard-of:t", bytes("01"))).hasMessageContaining("later release");
        assertThatThrownBy(() -> Kind.decode("topic:t", bytes("010000"))).hasMessageContaining("Cannot read 'topic:t'");
    }

    private static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex);
    }
}
