package dev.sluice.server.cluster;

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
import java.util.IdentityHashMap;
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
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The commits of the subscriptions in this server's shards. Thread-safe. A shard is fenced and read when it is first needed, so
 * one that is not in use has no producer.
 */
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
    private final Map<Term, Shard> shards = new ConcurrentHashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool(new ThreadFactoryBuilder()
            .setNameFormat("sluice-shard-%d")
            .setDaemon(true)
            .build());

    /** @param opened the subscriptions that have been opened in this term, or are being, by group */
    private record Shard(ShardStore store, Map<String, CompletableFuture<CommitStore>> opened) {}

    CommitStores(Catalog catalog, KafkaAdmin admin, KafkaSettings kafka, Supplier<Membership> membership) {
        this.catalog = catalog;
        this.admin = admin;
        this.kafka = kafka;
        this.membership = membership;
        this.lookups = new GroupLookups(admin);
        this.mirror = new GroupMirror(admin);
        catalog.watch(this::removeDeleted);
    }

    CompletableFuture<CommitStore> open(Term term, String group) {
        Shard shard = shard(term);
        CompletableFuture<CommitStore> mine = new CompletableFuture<>();
        CompletableFuture<CommitStore> earlier = shard.opened().putIfAbsent(group, mine);
        if (earlier != null) {
            return earlier.copy();
        }
        ShardStore store = shard.store();
        Futures.whenDone(
                store.load().thenCompose(loaded -> importIfNew(store, group)),
                Runnable::run,
                ready -> mine.complete(store.of(group)),
                failure -> {
                    shard.opened().remove(group, mine);
                    mine.completeExceptionally(Failures.unwrap(failure));
                });
        return mine.copy();
    }

    /** Stores what has been committed, and refuses more. Blocks for a few seconds at most. */
    void drain(List<Term> terms) {
        CompletableFuture<?>[] drained =
                terms.stream().map(term -> shard(term).store().drain()).toArray(CompletableFuture<?>[]::new);
        CompletableFuture.allOf(drained)
                .completeOnTimeout(null, DRAIN_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    void tend() {
        shards.forEach((term, shard) -> {
            boolean ended = term.is(Term.Phase.ENDED);
            shard.store().tend();
            mirror.note(shard.store(), shard.store().takeChanged());
            if (ended) {
                shards.remove(term);
            }
        });
        mirror.tend();
    }

    /** Removes what a crash, or a deletion while the shard had no owner, has left behind. Blocks. */
    void sweep() {
        try {
            ShardLog.TOPIC.check(admin.settings(ShardLog.NAME));
        } catch (RuntimeException e) {
            LOG.warn("Failed in checking the settings of {}: {}", ShardLog.NAME, e.getMessage());
        }
        try {
            IdentityHashMap<Shard, Set<String>> stored = new IdentityHashMap<>();
            for (Term term : membership.get().terms()) {
                Shard shard = shard(term);
                Failures.await(shard.store().load());
                stored.put(shard, shard.store().groups());
            }
            // A subscription is in the catalogue before its first commit, so the catalogue is read second.
            Failures.await(catalog.readToEnd());
            Set<String> live = catalog.all(Kind.SUBSCRIPTION)
                    .filter(subscription -> !subscription.settings().getDetached())
                    .map(SubscriptionEntry::group)
                    .collect(Collectors.toSet());
            Map<ShardStore, Set<String>> kept = new HashMap<>();
            stored.forEach((shard, groups) -> {
                shard.opened().keySet().removeIf(group -> !live.contains(group) && !groups.contains(group));
                Sets.difference(groups, live).forEach(group -> {
                    remove(shard, group);
                    mirror.delete(group);
                });
                kept.put(shard.store(), Sets.intersection(groups, live));
            });
            mirror.refresh(kept);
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
        shards.values().forEach(shard -> shard.store().tend());
        threads.shutdownNow();
    }

    private Shard shard(Term term) {
        return shards.computeIfAbsent(
                term,
                absent -> new Shard(new ShardStore(kafka, membership.get(), term, threads), new ConcurrentHashMap<>()));
    }

    /** All partitions are imported at once, since the first record of a subscription says that its group no longer counts. */
    private CompletableFuture<Void> importIfNew(ShardStore store, String group) {
        if (!store.committed(group).isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        return lookups.checkpoints(group)
                .thenCompose(old -> old.isEmpty()
                        ? CompletableFuture.completedFuture(null)
                        : store.request(ShardState.Action.IMPORT, group, old));
    }

    private void removeDeleted(List<Entry> removed) {
        for (Entry entry : removed) {
            if (entry instanceof SubscriptionEntry subscription && !shards.isEmpty()) {
                Membership member = membership.get();
                member.term(member.shardOf(subscription.name()))
                        .map(shards::get)
                        .ifPresent(shard -> remove(shard, subscription.group()));
            }
        }
    }

    private void remove(Shard shard, String group) {
        shard.opened().remove(group);
        mirror.forget(group);
        // If this fails, the next sweep tries again.
        var unused = shard.store().request(ShardState.Action.REMOVE, group, Map.of());
    }
}
