package dev.sluice.server.catalog;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Writes to the catalogue that take effect together or not at all. */
public final class Change {
    private final Map<String, Optional<Entry>> writes = new LinkedHashMap<>();
    private Optional<Fence> fence = Optional.empty();

    public Change put(Entry entry) {
        writes.put(Kind.of(entry).key(entry.name()), Optional.of(entry));
        return this;
    }

    /** A resource takes its policy with it, so that the next one of its name inherits nothing. */
    public Change remove(Entry entry) {
        if (entry instanceof TopicEntry || entry instanceof SubscriptionEntry || entry instanceof SnapshotEntry) {
            removePolicy(entry.name());
        }
        writes.put(Kind.of(entry).key(entry.name()), Optional.empty());
        return this;
    }

    public Change removePolicy(String resource) {
        writes.put(Kind.POLICY.key(resource), Optional.empty());
        return this;
    }

    /** Has Kafka refuse the change if the hold on the shard ends first. */
    public Change fencedBy(Fence hold) {
        fence = Optional.of(hold);
        return this;
    }

    Optional<Fence> fence() {
        return fence;
    }

    /** By key. Empty stands for a removal. */
    Map<String, Optional<Entry>> writes() {
        return writes;
    }
}
