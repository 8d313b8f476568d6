package dev.sluice.server.catalog;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.List;

/** A kind of entry. An entry's key in Kafka is {@code TAG:NAME}, and its value opens with a byte that names the format. */
public record Kind<T extends Entry>(String tag, Class<T> type) {
    public static final Kind<KafkaTopicEntry> KAFKA_TOPIC = new Kind<>("log", KafkaTopicEntry.class);
    public static final Kind<TopicEntry> TOPIC = new Kind<>("topic", TopicEntry.class);
    public static final Kind<SubscriptionEntry> SUBSCRIPTION = new Kind<>("subscription", SubscriptionEntry.class);
    public static final Kind<SnapshotEntry> SNAPSHOT = new Kind<>("snapshot", SnapshotEntry.class);
    public static final Kind<SchemaEntry> SCHEMA = new Kind<>("schema", SchemaEntry.class);
    public static final Kind<SigningKeyEntry> SIGNING_KEY = new Kind<>("signing-key", SigningKeyEntry.class);
    public static final Kind<ServerEntry> SERVER = new Kind<>("server", ServerEntry.class);
    public static final Kind<PolicyEntry> POLICY = new Kind<>("policy", PolicyEntry.class);
    public static final Kind<ClusterEntry> CLUSTER = new Kind<>("cluster", ClusterEntry.class);

    static final List<Kind<?>> ALL =
            List.of(KAFKA_TOPIC, TOPIC, SUBSCRIPTION, SNAPSHOT, SCHEMA, SIGNING_KEY, SERVER, POLICY, CLUSTER);

    static Kind<?> of(Entry entry) {
        return ALL.stream()
                .filter(kind -> kind.type.isInstance(entry))
                .findFirst()
                .orElseThrow();
    }

    /** In bytes, as it is stored. */
    public static int sizeOf(Entry entry) {
        return 1 + EntryFormat.toStored(entry).getSerializedSize();
    }

    /** An entry that is not understood stops the server, because going on without it could delete what it protects. */
    static Entry decode(String key, byte[] value) {
        try {
            return switch (value[0]) {
                case FirstFormat.VERSION -> new FirstFormat(value).read(tagIn(key));
                case EntryFormat.VERSION -> EntryFormat.read(tagIn(key), value);
                default -> throw fromLaterRelease();
            };
        } catch (RuntimeException | InvalidProtocolBufferException e) {
            throw new IllegalStateException("Cannot read '" + key + "' in the catalogue: " + e.getMessage(), e);
        }
    }

    static IllegalArgumentException fromLaterRelease() {
        return new IllegalArgumentException("it is from a later release of Sluice");
    }

    static String tagIn(String key) {
        return key.substring(0, Math.max(0, key.indexOf(':')));
    }

    static String nameIn(String key) {
        return key.substring(key.indexOf(':') + 1);
    }

    String key(String name) {
        return tag + ":" + name;
    }
}
