package dev.sluice.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.iam.v1.Policy;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;

/** Entries as their second format wrote them, which every later release must read. */
class ProtobufFormatTest {
    private static final String SOURCE = "0a016f" + "1001" + "190900000000000000" + "2204" + "08021005";
    private static final String UNACKED = StoredFormatTest.UNACKED;
    private static final String POSITION = "0803" + "1253" + UNACKED + "18e807" + "20d00f";

    /** Field 15, with the value 1. */
    private static final String LATER_FIELD = "7801";

    private final TopicPartition partition = new TopicPartition("o", 2);
    private final Source source = new Source("o", true, 9, Map.of(partition, 5L));
    private final Snapshot unacked = Snapshot.fromBytes(bytes(UNACKED));

    @Test
    void aSubscription() {
        assertStoredAs(
                subscription(POSITION, "38b817"),
                new SubscriptionEntry(
                        Subscription.newBuilder().setName("s").build(),
                        7,
                        source,
                        Map.of(partition, 6L),
                        Map.of(partition, 8L),
                        new StoredPosition(3, unacked, Instant.ofEpochSecond(1), Instant.ofEpochSecond(2)),
                        Instant.ofEpochSecond(3)));
    }

    @Test
    void theOtherKinds() {
        assertStoredAs(
                field("0a", "0a0174") + field("12", SOURCE),
                new TopicEntry(Topic.newBuilder().setName("t").build(), source));
        assertStoredAs(
                field("0a", "0a016e") + field("12", SOURCE) + field("1a", UNACKED),
                new SnapshotEntry(
                        com.google.pubsub.v1.Snapshot.newBuilder().setName("n").build(), source, unacked));
        assertStoredAs(
                "0a016f" + field("12", "41".repeat(21) + "51") + "18e807",
                new KafkaTopicEntry("o", new Uuid(0, 1), Duration.ofSeconds(1)));
        assertStoredAs(
                field("0a", "0a0161" + "220172") + "1004",
                new SchemaEntry(
                        Schema.newBuilder().setName("a").setRevisionId("r").build(), 4));
        assertStoredAs("0a016b" + "12026162", new SigningKeyEntry("k", ByteString.copyFromUtf8("ab")));
        assertStoredAs("0a026162" + "100c", new ClusterEntry(ByteString.copyFromUtf8("ab"), 12));
        assertStoredAs(
                "0a0174" + "12020801" + "1a026964",
                new PolicyEntry("t", Policy.newBuilder().setVersion(1).build(), "id"));
    }

    @Test
    void fieldsOfALaterReleaseSurviveAChangeByThisOne() {
        byte[] later = bytes("02" + subscription(POSITION + LATER_FIELD, "38b817" + LATER_FIELD));
        SubscriptionEntry changed =
                ((SubscriptionEntry) Kind.decode("subscription:s", later)).usedAt(Instant.ofEpochMilli(1));
        assertThat(EntryFormat.write(changed, later).toByteArray())
                .isEqualTo(bytes("02" + subscription(POSITION + LATER_FIELD, "3801" + LATER_FIELD)));
    }

    private static String subscription(String position, String rest) {
        return field("0a", "0a0173") + "1507000000" + field("1a", SOURCE) + field("22", "08021006")
                + field("2a", "08021008") + field("32", position) + rest;
    }

    private static void assertStoredAs(String hex, Entry entry) {
        byte[] value = bytes("02" + hex);
        assertThat(EntryFormat.write(entry, null).toByteArray()).isEqualTo(value);
        assertThat(EntryFormat.write(Kind.decode(Kind.of(entry).key(entry.name()), value), null)
                        .toByteArray())
                .isEqualTo(value);
    }

    private static String field(String tag, String hex) {
        return tag + HexFormat.of().toHexDigits((byte) (hex.length() / 2)) + hex;
    }

    private static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex);
    }
}
