package dev.sluice.server.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteArrayDataInput;
import com.google.common.io.ByteStreams;
import com.google.iam.v1.Policy;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/** Reads one entry as release 0.1.0 wrote it. Such an entry stays in Kafka until it is next changed. */
final class FirstFormat {
    static final byte VERSION = 1;

    private final ByteArrayDataInput in;

    FirstFormat(byte[] value) {
        in = ByteStreams.newDataInput(value, 1);
    }

    Entry read(String tag) throws InvalidProtocolBufferException {
        return switch (tag) {
            case "log" -> new KafkaTopicEntry(text(), Uuid.fromString(text()), Duration.ofMillis(in.readLong()));
            case "topic" -> new TopicEntry(Topic.parseFrom(bytes()), source());
            case "subscription" -> subscription();
            case "snapshot" ->
                new SnapshotEntry(
                        com.google.pubsub.v1.Snapshot.parseFrom(bytes()), source(), Snapshot.fromBytes(bytes()));
            case "schema" -> new SchemaEntry(Schema.parseFrom(bytes()), in.readLong());
            case "signing-key" -> new SigningKeyEntry(text(), ByteString.copyFrom(bytes()));
            case "server" -> new ServerEntry(text(), text(), text());
            case "policy" -> new PolicyEntry(text(), Policy.parseFrom(bytes()), text());
            default -> throw Kind.fromLaterRelease();
        };
    }

    private SubscriptionEntry subscription() throws InvalidProtocolBufferException {
        Subscription settings = Subscription.parseFrom(bytes());
        int incarnation = (int) in.readLong();
        Source source = source();
        return new SubscriptionEntry(
                settings,
                incarnation,
                source,
                offsets(source.kafkaTopic()),
                offsets(source.kafkaTopic()),
                new StoredPosition(in.readLong(), Snapshot.fromBytes(bytes()), time(), time()),
                time());
    }

    private Source source() {
        String kafkaTopic = text();
        return new Source(kafkaTopic, in.readBoolean(), in.readLong(), offsets(kafkaTopic));
    }

    private byte[] bytes() {
        byte[] value = new byte[in.readInt()];
        in.readFully(value);
        return value;
    }

    private String text() {
        return new String(bytes(), UTF_8);
    }

    private Instant time() {
        return Instant.ofEpochMilli(in.readLong());
    }

    private Map<TopicPartition, Long> offsets(String kafkaTopic) {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        for (long left = in.readLong(); left > 0; left--) {
            offsets.put(new TopicPartition(kafkaTopic, (int) in.readLong()), in.readLong());
        }
        return Map.copyOf(offsets);
    }
}
