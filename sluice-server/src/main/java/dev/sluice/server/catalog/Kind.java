package dev.sluice.server.catalog;

import java.util.List;
import java.util.function.Function;

/**
 * A kind of entry and its stored format. The key is {@code TAG:NAME}, and the value opens with the version.
 *
 * @param version goes up whenever the entry writes something new. Its reader must go on reading all earlier ones.
 */
public record Kind<T extends Entry>(String tag, int version, Class<T> type, Function<EntryInput, T> reader) {
    public static final Kind<LogEntry> LOG = new Kind<>("log", 1, LogEntry.class, LogEntry::read);
    public static final Kind<TopicEntry> TOPIC = new Kind<>("topic", 1, TopicEntry.class, TopicEntry::read);
    public static final Kind<SubscriptionEntry> SUBSCRIPTION =
            new Kind<>("subscription", 1, SubscriptionEntry.class, SubscriptionEntry::read);
    public static final Kind<SnapshotEntry> SNAPSHOT =
            new Kind<>("snapshot", 1, SnapshotEntry.class, SnapshotEntry::read);

    public static final Kind<SchemaEntry> SCHEMA = new Kind<>("schema", 1, SchemaEntry.class, SchemaEntry::read);
    public static final Kind<SigningKeyEntry> SIGNING_KEY =
            new Kind<>("signing-key", 1, SigningKeyEntry.class, SigningKeyEntry::read);

    public static final Kind<ServerEntry> SERVER = new Kind<>("server", 1, ServerEntry.class, ServerEntry::read);

    public static final Kind<PolicyEntry> POLICY = new Kind<>("policy", 1, PolicyEntry.class, PolicyEntry::read);

    private static final List<Kind<?>> ALL =
            List.of(LOG, TOPIC, SUBSCRIPTION, SNAPSHOT, SCHEMA, SIGNING_KEY, SERVER, POLICY);

    static Kind<?> of(Entry entry) {
        return ALL.stream()
                .filter(kind -> kind.type.isInstance(entry))
                .findFirst()
                .orElseThrow();
    }

    /** In bytes, as it is stored. */
    public static int sizeOf(Entry entry) {
        return encode(entry).length;
    }

    static byte[] encode(Entry entry) {
        EntryOutput out = new EntryOutput(of(entry).version);
        entry.write(out);
        return out.toBytes();
    }

    /** An entry that is not understood stops the server, because going on without it could delete what it protects. */
    static Entry decode(String key, byte[] value) {
        try {
            EntryInput in = new EntryInput(value);
            return ALL.stream()
                    .filter(kind -> key.startsWith(kind.key("")) && in.version() <= kind.version)
                    .findFirst()
                    .orElseThrow(() -> new IllegalArgumentException("it is from a later release of Sluice"))
                    .reader
                    .apply(in);
        } catch (RuntimeException e) {
            throw new IllegalStateException("Cannot read '" + key + "' in the catalogue: " + e.getMessage(), e);
        }
    }

    String key(String name) {
        return tag + ":" + name;
    }
}
