package dev.sluice.server.catalog;

import com.google.common.base.Preconditions;
import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.kafka.Cluster;
import dev.sluice.server.kafka.KafkaSettings;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.TopicExistsException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * All resources. Thread-safe. Reads come from memory and never block. A change is stored in Kafka before it shows.
 *
 * <p>Changes are decided and committed inside {@link #exclusively}, so that what was read there still holds when they are
 * stored: no other thread is in there, and the commit fails if another server has written since.
 */
public final class Catalog implements AutoCloseable {
    private final Cluster cluster;
    private final ConcurrentNavigableMap<String, Entry> entries = new ConcurrentSkipListMap<>();
    private final AtomicLong version = new AtomicLong();
    private final ReentrantLock lock = new ReentrantLock(true);
    private volatile @Nullable CatalogLog log;
    private volatile boolean closed;

    public Catalog(Cluster cluster) {
        this.cluster = cluster;
    }

    /** Makes the catalogue's log if the cluster has none, and reads it. */
    public void open() {
        try {
            if (cluster.limits(CatalogLog.NAME).isEmpty()) {
                cluster.create(
                        CatalogLog.NAME,
                        Optional.of(1),
                        Map.of("cleanup.policy", "compact", "segment.bytes", String.valueOf(32 << 20)));
            }
        } catch (TopicExistsException raced) {
            LoggerFactory.getLogger(Catalog.class).debug("Another server has just made the catalogue", raced);
        }
        recover();
    }

    /** After a write whose outcome is unknown, reads what Kafka holds. Otherwise it does nothing. */
    public void recover() {
        if (log == null) {
            exclusively(() -> true);
        }
    }

    /** Goes up after each change, for readers that keep something worked out from entries. */
    public long version() {
        return version.get();
    }

    public <T extends Entry> Optional<T> find(Kind<T> kind, String name) {
        return Optional.ofNullable(kind.type().cast(entries.get(kind.key(name))));
    }

    public <T extends Entry> T require(Kind<T> kind, ResourceName name) {
        return find(kind, name.toString()).orElseThrow(() -> ApiException.notFound(name));
    }

    /** In order of name. */
    public <T extends Entry> Stream<T> all(Kind<T> kind) {
        return withPrefix(kind, "");
    }

    public <T extends Entry> Stream<T> withPrefix(Kind<T> kind, String prefix) {
        String from = kind.key(prefix);
        return entries.subMap(from, from + Character.MAX_VALUE).values().stream()
                .map(kind.type()::cast);
    }

    /** The subscription's topic, unless that is deleted or has no entry. */
    public Optional<TopicEntry> topicOf(SubscriptionEntry subscription) {
        return find(Kind.TOPIC, subscription.settings().getTopic());
    }

    public Stream<SubscriptionEntry> subscriptionsOf(ResourceName topic) {
        String name = topic.toString();
        return all(Kind.SUBSCRIPTION)
                .filter(subscription -> subscription.settings().getTopic().equals(name));
    }

    public Stream<SnapshotEntry> snapshotsOf(ResourceName topic) {
        String name = topic.toString();
        return all(Kind.SNAPSHOT)
                .filter(snapshot -> snapshot.settings().getTopic().equals(name));
    }

    /** How long a subscription's messages are kept: the longer of its own retention and its topic's. */
    public Duration retention(SubscriptionEntry subscription) {
        Duration ofTopic = topicOf(subscription).map(TopicEntry::retention).orElse(Duration.ZERO);
        return Comparators.max(subscription.retention(), ofTopic);
    }

    /** Runs the work as the only writer. It may nest. */
    public <T> T exclusively(Supplier<T> work) {
        if (!Uninterruptibles.tryLockUninterruptibly(lock, KafkaSettings.PATIENCE)) {
            throw ApiException.unavailable("Earlier changes are still waiting for Kafka. Try again.");
        }
        try {
            if (log == null && lock.getHoldCount() == 1) {
                takeOver();
            }
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    /** Commits, as the only writer, what the work has put into the change. */
    public void change(Consumer<Change> work) {
        exclusively(() -> {
            Change change = new Change();
            work.accept(change);
            commit(change);
            return change;
        });
    }

    /** Stores the change and then shows it. Only for use inside {@link #exclusively}. */
    public void commit(Change change) {
        Preconditions.checkState(lock.isHeldByCurrentThread(), "not the writer");
        CatalogLog writer = log;
        if (writer == null) {
            throw ApiException.unavailable("An earlier write to the catalogue failed. Try again.");
        }
        if (change.writes().isEmpty()) {
            return;
        }
        try {
            writer.write(change);
        } catch (RuntimeException e) {
            log = null;
            writer.close();
            throw ApiException.unavailable("Kafka did not confirm the change: " + e.getMessage());
        }
        change.writes()
                .forEach(
                        (key, entry) -> entry.ifPresentOrElse(put -> entries.put(key, put), () -> entries.remove(key)));
        version.incrementAndGet();
    }

    @Override
    public void close() {
        closed = true;
        CatalogLog writer = log;
        if (writer != null) {
            writer.close();
        }
    }

    private void takeOver() {
        if (closed) {
            throw ApiException.unavailable("The server is stopping.");
        }
        CatalogLog writer = new CatalogLog(cluster.settings());
        try {
            Map<String, Entry> stored = writer.takeOver();
            entries.putAll(stored);
            entries.keySet().retainAll(stored.keySet());
            version.incrementAndGet();
            log = writer;
        } catch (RuntimeException e) {
            writer.close();
            throw e;
        }
    }
}
