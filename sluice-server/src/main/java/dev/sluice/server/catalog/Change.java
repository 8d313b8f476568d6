package dev.sluice.server.catalog;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Writes to the catalogue that take effect together or not at all. */
public final class Change {
    private final Map<String, Optional<Entry>> writes = new LinkedHashMap<>();

    public Change put(Entry entry) {
        writes.put(Kind.of(entry).key(entry.name()), Optional.of(entry));
        return this;
    }

    public Change remove(Entry entry) {
        writes.put(Kind.of(entry).key(entry.name()), Optional.empty());
        return this;
    }

    /** By key. Empty stands for a removal. */
    Map<String, Optional<Entry>> writes() {
        return writes;
    }
}
