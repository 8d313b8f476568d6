package dev.sluice.server.catalog;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.sluice.Snapshot;
import dev.sluice.server.proto.Stored;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** Turns entries into the messages of {@code stored.proto}, and back. */
final class EntryFormat {
    static final byte VERSION = 2;

    private EntryFormat() {}

    /** @param before the value that this one replaces, whose fields of later releases are kept */
    static ByteString write(Entry entry, byte @Nullable [] before) {
        Message stored = toStored(entry);
        if (before != null && before[0] == VERSION) {
            try {
                stored = withUnknownFields(stored, stored.getParserForType().parseFrom(before, 1, before.length - 1));
            } catch (InvalidProtocolBufferException e) {
                throw new IllegalStateException("The entry " + entry.name() + " was readable before", e);
            }
        }
        return ByteString.copyFrom(new byte[] {VERSION}).concat(stored.toByteString());
    }

    /** Google's messages are left alone, because an entry holds those as they are, with their unknown fields. */
    private static Message withUnknownFields(Message message, Message before) {
        Message.Builder kept = message.toBuilder().setUnknownFields(before.getUnknownFields());
        for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
            if (!field.isRepeated()
                    && message.getField(field) instanceof Message inner
                    && field.getMessageType().getFile().equals(Stored.getDescriptor())) {
                kept.setField(field, withUnknownFields(inner, (Message) before.getField(field)));
            }
        }
        return kept.build();
    }

    static Entry read(String tag, byte[] value) throws InvalidProtocolBufferException {
        ByteBuffer body = ByteBuffer.wrap(value, 1, value.length - 1);
        return switch (tag) {
            case "log" -> {
                Stored.Log kafkaTopic = Stored.Log.parseFrom(body);
                yield new KafkaTopicEntry(
                        kafkaTopic.getName(),
                        Uuid.fromString(kafkaTopic.getId()),
                        Duration.ofMillis(kafkaTopic.getRetentionMillis()));
            }
            case "topic" -> {
                Stored.Topic topic = Stored.Topic.parseFrom(body);
                yield new TopicEntry(topic.getSettings(), source(topic.getSource()));
            }
            case "subscription" -> subscription(Stored.Subscription.parseFrom(body));
            case "snapshot" -> {
                Stored.Snapshot snapshot = Stored.Snapshot.parseFrom(body);
                yield new SnapshotEntry(
                        snapshot.getSettings(), source(snapshot.getSource()), unacked(snapshot.getUnacked()));
            }
            case "schema" -> {
                Stored.Schema schema = Stored.Schema.parseFrom(body);
                yield new SchemaEntry(schema.getRevision(), schema.getSequence());
            }
            case "signing-key" -> {
                Stored.SigningKey key = Stored.SigningKey.parseFrom(body);
                yield new SigningKeyEntry(key.getName(), key.getPkcs8());
            }
            case "policy" -> {
                Stored.Policy policy = Stored.Policy.parseFrom(body);
                yield new PolicyEntry(policy.getName(), policy.getPolicy(), policy.getForeignLogId());
            }
            case "cluster" -> {
                Stored.Cluster cluster = Stored.Cluster.parseFrom(body);
                yield new ClusterEntry(cluster.getSecret(), cluster.getShards());
            }
            default -> throw Kind.fromLaterRelease();
        };
    }

    static Message toStored(Entry entry) {
        if (entry instanceof SubscriptionEntry subscription) {
            return stored(subscription);
        }
        if (entry instanceof KafkaTopicEntry kafkaTopic) {
            return Stored.Log.newBuilder()
                    .setName(kafkaTopic.name())
                    .setId(kafkaTopic.id().toString())
                    .setRetentionMillis(kafkaTopic.retention().toMillis())
                    .build();
        }
        if (entry instanceof TopicEntry topic) {
            return Stored.Topic.newBuilder()
                    .setSettings(topic.settings())
                    .setSource(stored(topic.source()))
                    .build();
        }
        if (entry instanceof SnapshotEntry snapshot) {
            return Stored.Snapshot.newBuilder()
                    .setSettings(snapshot.settings())
                    .setSource(stored(snapshot.source()))
                    .setUnacked(ByteString.copyFrom(snapshot.unacked().toBytes()))
                    .build();
        }
        if (entry instanceof SchemaEntry schema) {
            return Stored.Schema.newBuilder()
                    .setRevision(schema.revision())
                    .setSequence(schema.sequence())
                    .build();
        }
        if (entry instanceof SigningKeyEntry key) {
            return Stored.SigningKey.newBuilder()
                    .setName(key.name())
                    .setPkcs8(key.pkcs8())
                    .build();
        }
        if (entry instanceof PolicyEntry policy) {
            return Stored.Policy.newBuilder()
                    .setName(policy.name())
                    .setPolicy(policy.policy())
                    .setForeignLogId(policy.foreignLogId())
                    .build();
        }
        if (entry instanceof ClusterEntry cluster) {
            return Stored.Cluster.newBuilder()
                    .setSecret(cluster.secret())
                    .setShards(cluster.shards())
                    .build();
        }
        throw new IllegalArgumentException("This release does not write " + entry);
    }

    private static SubscriptionEntry subscription(Stored.Subscription stored) {
        Source source = source(stored.getSource());
        Stored.Position position = stored.getPosition();
        return new SubscriptionEntry(
                stored.getSettings(),
                stored.getIncarnation(),
                source,
                offsets(source.kafkaTopic(), stored.getCreatedAtMap()),
                offsets(source.kafkaTopic(), stored.getEndsMap()),
                new StoredPosition(
                        position.getEpoch(),
                        unacked(position.getUnacked()),
                        Instant.ofEpochMilli(position.getSavedAt()),
                        Instant.ofEpochMilli(position.getHeldUntil())),
                Instant.ofEpochMilli(stored.getLastUsed()));
    }

    private static Stored.Subscription stored(SubscriptionEntry subscription) {
        StoredPosition position = subscription.position();
        return Stored.Subscription.newBuilder()
                .setSettings(subscription.settings())
                .setIncarnation(subscription.incarnation())
                .setSource(stored(subscription.source()))
                .putAllCreatedAt(byNumber(subscription.createdAt()))
                .putAllEnds(byNumber(subscription.ends()))
                .setPosition(Stored.Position.newBuilder()
                        .setEpoch(position.epoch())
                        .setUnacked(ByteString.copyFrom(position.unacked().toBytes()))
                        .setSavedAt(position.savedAt().toEpochMilli())
                        .setHeldUntil(position.heldUntil().toEpochMilli()))
                .setLastUsed(subscription.lastUsed().toEpochMilli())
                .build();
    }

    private static Source source(Stored.Source stored) {
        return new Source(
                stored.getLog(),
                stored.getOwned(),
                stored.getIncarnation(),
                offsets(stored.getLog(), stored.getStartsMap()));
    }

    private static Stored.Source stored(Source source) {
        return Stored.Source.newBuilder()
                .setLog(source.kafkaTopic())
                .setOwned(source.owned())
                .setIncarnation(source.incarnation())
                .putAllStarts(byNumber(source.starts()))
                .build();
    }

    private static Snapshot unacked(ByteString bytes) {
        return Snapshot.fromBytes(bytes.toByteArray());
    }

    private static Map<TopicPartition, Long> offsets(String kafkaTopic, Map<Integer, Long> byNumber) {
        return byNumber.entrySet().stream()
                .collect(Collectors.toUnmodifiableMap(
                        offset -> new TopicPartition(kafkaTopic, offset.getKey()), Map.Entry::getValue));
    }

    private static Map<Integer, Long> byNumber(Map<TopicPartition, Long> offsets) {
        Map<Integer, Long> byNumber = new TreeMap<>();
        offsets.forEach((partition, offset) -> byNumber.put(partition.partition(), offset));
        return byNumber;
    }
}
