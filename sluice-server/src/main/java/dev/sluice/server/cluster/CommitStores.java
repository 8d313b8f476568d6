package dev.sluice.server.cluster;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.sluice.server.api.Futures;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Entry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.CommitStore;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The commits of the subscriptions in this server's shards. Thread-safe. */
final class CommitStores implements AutoCloseable {
    /** How often to {@link #tend}. */
    static final Duration INTERVAL = Duration.ofMillis(250);

    private static final Logger LOG = LoggerFactory.getLogger(CommitStores.class);
    private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(3);

    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final KafkaSettings kafka;
    private final Supplier<Membership> membership;
    private final GroupLookups lookups;
    private final GroupMirror mirror;
    private final Map<ShardTerm, Shard> shards = new ConcurrentHashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool(new ThreadFactoryBuilder()
            .setNameFormat("sluice-shard-%d")
            .setDaemon(true)
            .build());

    /** A subscription that has been opened in a term, or is being. */
    private record Opened(SubscriptionEntry subscription, CompletableFuture<CommitStore> store) {}

    /** One term's commits, and its opened subscriptions by group. */
    private static final class Shard implements GroupMirror.Source {
        final ShardTerm term;
        final ShardStore store;
        final Map<String, Opened> opened = new ConcurrentHashMap<>();
        volatile boolean heldAtStop;

        Shard(ShardTerm term, ShardStore store) {
            this.term = term;
            this.store = store;
        }

        /** Once the term has ended the groups are the next owner's. At a stop there may be none, so the last copies are made. */
        boolean mayCopy() {
            return (heldAtStop || !term.is(ShardTerm.Phase.ENDED)) && !store.isFenced();
        }

        /** A partition that has no commit shows where the subscription began. */
        @Override
        public Map<TopicPartition, OffsetAndMetadata> toShow(String group) {
            Opened known = opened.get(group);
            Map<TopicPartition, OffsetAndMetadata> shown = new HashMap<>();
            // Until it is open, the group may hold the only copy of its commits.
            if (known != null
                    && known.store().isDone()
                    && !known.store().isCompletedExceptionally()
                    && !known.subscription().settings().getDetached()
                    && mayCopy()) {
                known.subscription()
                        .position()
                        .unacked()
                        .offsets()
                        .forEach((partition, offset) -> shown.put(partition, new OffsetAndMetadata(offset)));
                shown.putAll(store.committed(group));
            }
            return shown;
        }
    }

    CommitStores(Catalog catalog, KafkaAdmin admin, KafkaSettings kafka, Supplier<Membership> membership) {
        this.catalog = catalog;
        this.admin = admin;
        this.kafka = kafka;
        this.membership = membership;
        this.lookups = new GroupLookups(admin);
        this.mirror = new GroupMirror(admin);
        catalog.watch(this::removeDeleted);
    }

    /** Fences and reads shards before they are needed: those that have subscriptions at once, and the others in turn. */
    void load(List<ShardTerm> terms) {
        Set<Integer> inUse = catalog.all(Kind.SUBSCRIPTION)
                .map(subscription -> membership.get().shardOf(subscription.name()))
                .collect(Collectors.toSet());
        List<CompletableFuture<Void>> first = terms.stream()
                .filter(term -> inUse.contains(term.shard()))
                .map(term -> shard(term).store.load())
                .toList();
        // After a failure, the rest load when they are first needed.
        CompletableFuture<Void> last = CompletableFuture.allOf(first.toArray(CompletableFuture<?>[]::new));
        for (ShardTerm term : terms) {
            last = last.thenCompose(loaded -> shard(term).store.load());
        }
    }

    CompletableFuture<CommitStore> open(ShardTerm term, SubscriptionEntry subscription) {
        Shard shard = shard(term);
        String group = subscription.group();
        Opened mine = new Opened(subscription, new CompletableFuture<>());
        Opened earlier = shard.opened.putIfAbsent(group, mine);
        if (earlier != null) {
            return earlier.store().copy();
        }
        CompletableFuture<Void> loading = shard.store.load();
        CompletableFuture<Map<TopicPartition, OffsetAndMetadata>> inGroup =
                loading.thenCompose(loaded -> lookups.committed(group));
        Futures.whenDone(
                loading.thenCompose(loaded -> importIfNew(shard.store, group, inGroup)),
                Runnable::run,
                ready -> {
                    mine.store().complete(shard.store.of(group));
                    mirrorUnlessShown(shard, group, inGroup);
                },
                failure -> {
                    shard.opened.remove(group, mine);
                    mine.store().completeExceptionally(Failures.unwrap(failure));
                });
        return mine.store().copy();
    }

    /** Removes the commits and the group of a subscription that is deleted or detached. */
    void drop(SubscriptionEntry subscription) {
        Membership member = membership.get();
        member.term(member.shardOf(subscription.name())).ifPresent(term -> remove(shard(term), subscription.group()));
    }

    /** Stores what has been committed, and refuses more. Blocks for a few seconds at most. */
    void drain(List<ShardTerm> terms) {
        CompletableFuture<?>[] drained =
                terms.stream().map(term -> shard(term).store.drain()).toArray(CompletableFuture<?>[]::new);
        CompletableFuture.allOf(drained)
                .completeOnTimeout(null, DRAIN_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    /** As {@link #drain}, and keeps the terms' last commits for {@link #flushMirror}. */
    void drainAtStop(List<ShardTerm> terms) {
        terms.forEach(term -> shard(term).heldAtStop = true);
        drain(terms);
    }

    void tend() {
        shards.forEach((term, shard) -> {
            boolean ended = term.is(ShardTerm.Phase.ENDED);
            shard.store.tend();
            copySoon(shard, shard.store.takeChanged());
            if (ended) {
                shards.remove(term);
            }
        });
        mirror.tend();
    }

    /**
     * Removes what a crash, or a deletion while the shard had no owner, has left behind. It also opens every subscription, so that
     * an idle one is imported from its group before Kafka expires that, and keeps showing its lag. Blocks.
     */
    void sweep() {
        try {
            ShardLog.TOPIC.check(admin.settings(ShardLog.NAME));
        } catch (RuntimeException e) {
            LOG.warn("Failed in checking the settings of {}: {}", ShardLog.NAME, e.getMessage());
        }
        try {
            Map<Shard, Set<String>> known = new HashMap<>();
            for (ShardTerm term : membership.get().terms()) {
                Shard shard = shard(term);
                Failures.await(shard.store.load());
                known.put(shard, Sets.union(shard.store.groups(), Set.copyOf(shard.opened.keySet())));
            }
            // A subscription is in the catalogue before it is opened, so the catalogue is read second.
            Failures.await(catalog.readToEnd());
            List<SubscriptionEntry> attached = catalog.all(Kind.SUBSCRIPTION)
                    .filter(subscription -> !subscription.settings().getDetached())
                    .toList();
            Set<String> live = attached.stream().map(SubscriptionEntry::group).collect(Collectors.toSet());
            Map<GroupMirror.Source, Set<String>> kept = new HashMap<>();
            known.forEach((shard, groups) -> {
                Sets.difference(groups, live).forEach(group -> remove(shard, group));
                kept.put(shard, Sets.intersection(groups, live));
            });
            mirror.refresh(kept);
            attached.forEach(this::openIfOwned);
        } catch (RuntimeException e) {
            LOG.debug("Commits are swept next time", e);
        }
    }

    void flushMirror() {
        tend();
        mirror.flush();
    }

    /** Call it once every term has ended. */
    @Override
    public void close() {
        shards.values().forEach(shard -> shard.store.tend());
        threads.shutdownNow();
    }

    private Shard shard(ShardTerm term) {
        return shards.computeIfAbsent(
                term, absent -> new Shard(term, new ShardStore(kafka, membership.get(), term, threads)));
    }

    private void openIfOwned(SubscriptionEntry subscription) {
        Membership member = membership.get();
        member.term(member.shardOf(subscription.name()))
                .filter(term -> term.is(ShardTerm.Phase.ACTIVE))
                .ifPresent(term -> {
                    var unused = open(term, subscription);
                });
    }

    /** All partitions are imported at once, since the first record of a subscription says that its group no longer counts. */
    private static CompletableFuture<Void> importIfNew(
            ShardStore store, String group, CompletableFuture<Map<TopicPartition, OffsetAndMetadata>> inGroup) {
        if (!store.committed(group).isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        // A commit with no metadata only shows the lag, and says nothing about acks.
        return inGroup.thenApply(commits ->
                        Maps.filterValues(commits, commit -> !commit.metadata().isEmpty()))
                .thenCompose(old -> old.isEmpty()
                        ? CompletableFuture.completedFuture(null)
                        : store.request(ShardState.Action.IMPORT, group, old));
    }

    /** Look-ups share requests and copies do not, so a start copies only to the groups that are out of date. */
    private void mirrorUnlessShown(
            Shard shard, String group, CompletableFuture<Map<TopicPartition, OffsetAndMetadata>> inGroup) {
        var unused = inGroup.exceptionally(failure -> Map.of()).thenAccept(shown -> {
            if (!offsets(shown).equals(offsets(shard.toShow(group)))) {
                copySoon(shard, Set.of(group));
            }
        });
    }

    /** An ended term must not take the place of a later one in the mirror's queue. */
    private void copySoon(Shard shard, Set<String> groups) {
        if (shard.mayCopy()) {
            mirror.note(shard, groups);
        }
    }

    private static Map<TopicPartition, Long> offsets(Map<TopicPartition, OffsetAndMetadata> commits) {
        return Maps.transformValues(commits, OffsetAndMetadata::offset);
    }

    private void removeDeleted(List<Entry> removed) {
        for (Entry entry : removed) {
            if (entry instanceof SubscriptionEntry subscription && !shards.isEmpty()) {
                drop(subscription);
            }
        }
    }

    private void remove(Shard shard, String group) {
        shard.opened.remove(group);
        mirror.delete(group);
        // If this fails, the next sweep tries again.
        var unused = shard.store.request(ShardState.Action.REMOVE, group, Map.of());
    }
}
