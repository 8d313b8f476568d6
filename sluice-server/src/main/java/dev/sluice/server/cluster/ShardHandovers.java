package dev.sluice.server.cluster;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.Tasks;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.subscriber.Ownership;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.common.errors.AuthorizationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts and stops subscriptions as their shards come and go. One thread does it all in order, so that a shard that comes back
 * starts only once its earlier subscribers have closed. The group's thread never waits for it.
 */
final class ShardHandovers implements Membership.Listener, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ShardHandovers.class);
    private static final Duration RETRY = Duration.ofMillis(200);

    private final Catalog catalog;
    private final Supplier<Membership> membership;
    private final CommitStores commits;
    private final Ownership.Listener subscribers;
    private final ThreadPoolExecutor thread = new ThreadPoolExecutor(
            1,
            1,
            0,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            new ThreadFactoryBuilder()
                    .setNameFormat("sluice-handover")
                    .setDaemon(true)
                    .build(),
            new ThreadPoolExecutor.DiscardPolicy());

    private volatile Optional<Throwable> denial = Optional.empty();

    ShardHandovers(
            Catalog catalog, Supplier<Membership> membership, CommitStores commits, Ownership.Listener subscribers) {
        this.catalog = catalog;
        this.membership = membership;
        this.commits = commits;
        this.subscribers = subscribers;
    }

    /** The last time that Kafka refused this server for want of an ACL, as it took a shard. */
    Optional<Throwable> denial() {
        return denial;
    }

    @Override
    public void gained(List<ShardTerm> terms) {
        thread.execute(Tasks.guarded(() -> take(terms)));
    }

    @Override
    public void toGiveUp(List<ShardTerm> terms) {
        thread.execute(Tasks.guarded(() -> giveUp(terms)));
    }

    @Override
    public void lost(List<ShardTerm> terms) {
        thread.execute(Tasks.guarded(() -> subscribers.close(namesIn(terms))));
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }

    private void take(List<ShardTerm> terms) {
        while (!thread.isShutdown()) {
            Optional<ShardTerm> lasting = terms.stream()
                    .filter(term -> term.is(ShardTerm.Phase.TAKING))
                    .findFirst();
            if (lasting.isEmpty()) {
                return;
            }
            if (tryToCatchUp(lasting.get())) {
                terms.forEach(term -> term.advanceTo(ShardTerm.Phase.ACTIVE));
                commits.load(terms);
                subscribers.start();
                return;
            }
            Uninterruptibles.sleepUninterruptibly(RETRY);
        }
    }

    private boolean tryToCatchUp(ShardTerm term) {
        try {
            Failures.await(membership.get().confirm(term), KafkaSettings.PATIENCE);
            if (term.shard() == Servers.WRITERS_SHARD) {
                // A writer that crashed may have left a transaction open, which only the next can settle.
                catalog.followGroup();
            }
            // The last holder may have been in the middle of a seek.
            catalog.awaitOpenWrites();
            return true;
        } catch (RuntimeException e) {
            LOG.debug("Shard {} is not ready yet", term.shard(), e);
            if (Throwables.getRootCause(e) instanceof AuthorizationException) {
                denial = Optional.of(e);
            }
            return false;
        }
    }

    private void giveUp(List<ShardTerm> terms) {
        Predicate<String> names = namesIn(terms);
        try {
            Tasks.guarded(() -> subscribers.settle(names)).run();
            terms.forEach(term -> term.advanceTo(ShardTerm.Phase.CLOSING));
            subscribers.close(names);
            commits.drain(terms);
        } finally {
            membership.get().release(terms);
        }
    }

    private Predicate<String> namesIn(List<ShardTerm> terms) {
        Set<Integer> shards = terms.stream().map(ShardTerm::shard).collect(Collectors.toSet());
        return name -> shards.contains(membership.get().shardOf(name));
    }
}
