package dev.sluice.server.catalog;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The catalogue in memory, by key. Any thread may read it, and one at a time may change it. */
final class Entries {
    private final ConcurrentNavigableMap<String, Entry> byKey = new ConcurrentSkipListMap<>();
    private final Multiset<String> counts = ConcurrentHashMultiset.create();
    private final AtomicLong heap = new AtomicLong();
    private final AtomicLong version = new AtomicLong();
    private final List<Consumer<List<Entry>>> watchers = new CopyOnWriteArrayList<>();

    long version() {
        return version.get();
    }

    @Nullable
    Entry get(String key) {
        return byKey.get(key);
    }

    Set<String> keys() {
        return byKey.keySet();
    }

    Stream<Entry> withPrefix(String prefix) {
        return byKey.subMap(prefix, prefix + Character.MAX_VALUE).values().stream();
    }

    /** @param prefix a kind's, or that of a project's collection */
    int count(String prefix) {
        return counts.count(prefix);
    }

    /** About how much of the heap all entries take. */
    long heap() {
        return heap.get();
    }

    /** Objects take several times the bytes that they are stored in. */
    private static long heapOf(Entry entry) {
        return 1024 + 4L * Kind.sizeOf(entry);
    }

    void watch(Consumer<List<Entry>> watcher) {
        watchers.add(watcher);
    }

    /** Empty stands for a removal. */
    void apply(Map<String, Optional<Entry>> writes) {
        List<Entry> removed = new ArrayList<>();
        writes.forEach((key, entry) -> {
            Entry before = entry.isPresent() ? byKey.put(key, entry.get()) : byKey.remove(key);
            heap.addAndGet(entry.map(Entries::heapOf).orElse(0L) - (before == null ? 0 : heapOf(before)));
            if (before == null && entry.isPresent()) {
                prefixes(key).forEach(counts::add);
            } else if (before != null && entry.isEmpty()) {
                prefixes(key).forEach(counts::remove);
                removed.add(before);
            }
        });
        version.incrementAndGet();
        watchers.forEach(watcher -> watcher.accept(removed));
    }

    private static List<String> prefixes(String key) {
        return List.of(key.substring(0, key.indexOf(':') + 1), key.substring(0, key.lastIndexOf('/') + 1));
    }
}
