package dev.sluice.server.catalog;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.sluice.server.api.Tasks;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The catalogue in memory. Any thread may read it, and one at a time may change it. */
final class Entries {
    private static final int STRIPES = 1 << 13;

    /** Goes before a Kafka topic's name in the index, which also holds the names of topics. */
    private static final String KAFKA_TOPIC = "log ";

    private final Map<String, ConcurrentNavigableMap<String, Row>> byTag = new HashMap<>();

    /** By the entry's kind, a topic or Kafka topic that it refers to, and its name. */
    private final ConcurrentNavigableMap<String, Entry> index = new ConcurrentSkipListMap<>();

    /** The offset after the latest write, by the hash of a key or of a kind's prefix. Keys that share a stripe only cause a retry. */
    private final AtomicLongArray writtenAt = new AtomicLongArray(STRIPES);

    private final Multiset<String> counts = ConcurrentHashMultiset.create();
    private final AtomicLong heap = new AtomicLong();
    private final AtomicLong version = new AtomicLong();
    private final List<Consumer<List<Entry>>> watchers = new CopyOnWriteArrayList<>();

    /** An entry, and the value that it was read from. */
    @SuppressWarnings("ArrayRecordComponent") // Rows are never compared.
    record Row(Entry entry, byte[] value) {
        static Row decode(String key, byte[] value) {
            return new Row(Kind.decode(key, value), value);
        }

        /** Objects take several times the bytes that they are stored in. */
        long heap() {
            return 1024 + 5L * value.length;
        }
    }

    /** @param row null for a removal */
    record Write(String key, @Nullable Row row, long offsetAfter) {}

    Entries() {
        Kind.ALL.forEach(kind -> byTag.put(kind.tag(), new ConcurrentSkipListMap<>()));
    }

    long version() {
        return version.get();
    }

    @Nullable
    Row row(String key) {
        return row(Kind.tagIn(key), Kind.nameIn(key));
    }

    @Nullable
    Row row(String tag, String name) {
        return rows(tag).get(name);
    }

    Stream<String> keys() {
        return Kind.ALL.stream()
                .flatMap(kind -> rows(kind.tag()).keySet().stream().map(kind::key));
    }

    /** A view, by name. */
    <T extends Entry> NavigableMap<String, T> withPrefix(Kind<T> kind, String prefix) {
        return Maps.transformValues(
                startingWith(rows(kind.tag()), prefix), row -> kind.type().cast(row.entry()));
    }

    <T extends Entry> Stream<T> ofTopic(Kind<T> kind, String topic) {
        return startingWith(index, indexKey(kind, topic)).values().stream().map(kind.type()::cast);
    }

    <T extends Entry> Stream<T> onKafkaTopic(Kind<T> kind, String kafkaTopic) {
        return ofTopic(kind, KAFKA_TOPIC + kafkaTopic);
    }

    /** @param prefix a kind's, or that of a project's collection */
    int count(String prefix) {
        return counts.count(prefix);
    }

    /** About how much of the heap all entries take. */
    long heap() {
        return heap.get();
    }

    /** False only if the key, or for {@code TAG:} any key of the kind, has not been written at the offset or later. */
    boolean mayBeWrittenSince(String key, long offset) {
        return writtenAt.get(stripe(key)) > offset;
    }

    /** For a reader that has started from the beginning, and so has not seen the removals that Kafka has dropped. */
    void assumeAllWrittenBefore(long offset) {
        for (int stripe = 0; stripe < STRIPES; stripe++) {
            writtenAt.set(stripe, offset);
        }
    }

    void watch(Consumer<List<Entry>> watcher) {
        watchers.add(watcher);
    }

    void apply(List<Write> writes) {
        List<Entry> removed = new ArrayList<>();
        for (Write write : writes) {
            if (byTag.containsKey(Kind.tagIn(write.key()))) {
                apply(write, removed);
            }
        }
        version.incrementAndGet();
        watchers.forEach(watcher -> Tasks.guarded(() -> watcher.accept(removed)).run());
    }

    private void apply(Write write, List<Entry> removed) {
        String key = write.key();
        String tag = Kind.tagIn(key);
        Row row = write.row();
        Row before =
                row == null ? rows(tag).remove(Kind.nameIn(key)) : rows(tag).put(Kind.nameIn(key), row);
        Set<String> indexed = indexKeys(row);
        if (row != null) {
            indexed.forEach(indexKey -> index.put(indexKey, row.entry()));
        }
        indexKeys(before).stream().filter(old -> !indexed.contains(old)).forEach(index::remove);
        heap.addAndGet((row == null ? 0 : row.heap()) - (before == null ? 0 : before.heap()));

        List<String> prefixes = List.of(tag + ":", key.substring(0, key.lastIndexOf('/') + 1));
        if (before == null && row != null) {
            prefixes.forEach(counts::add);
        } else if (before != null && row == null) {
            prefixes.forEach(counts::remove);
            removed.add(before.entry());
        }
        writtenAt.accumulateAndGet(stripe(key), write.offsetAfter(), Math::max);
        writtenAt.accumulateAndGet(stripe(tag + ":"), write.offsetAfter(), Math::max);
    }

    private ConcurrentNavigableMap<String, Row> rows(String tag) {
        return Objects.requireNonNull(byTag.get(tag));
    }

    private static Set<String> indexKeys(@Nullable Row row) {
        if (row == null) {
            return Set.of();
        }
        Entry entry = row.entry();
        return references(entry)
                .map(name -> indexKey(Kind.of(entry), name) + entry.name())
                .collect(Collectors.toSet());
    }

    private static Stream<String> references(Entry entry) {
        if (entry instanceof SubscriptionEntry subscription) {
            return Stream.of(
                    subscription.settings().getTopic(),
                    KAFKA_TOPIC + subscription.source().kafkaTopic());
        }
        if (entry instanceof SnapshotEntry snapshot) {
            return Stream.of(
                    snapshot.settings().getTopic(),
                    KAFKA_TOPIC + snapshot.source().kafkaTopic());
        }
        return entry instanceof TopicEntry topic
                ? Stream.of(KAFKA_TOPIC + topic.source().kafkaTopic())
                : Stream.empty();
    }

    private static String indexKey(Kind<?> kind, String reference) {
        return kind.key(reference) + "\n";
    }

    private static <V> ConcurrentNavigableMap<String, V> startingWith(
            ConcurrentNavigableMap<String, V> map, String prefix) {
        return map.subMap(prefix, prefix + Character.MAX_VALUE);
    }

    private static int stripe(String key) {
        return Math.floorMod(key.hashCode(), STRIPES);
    }
}
