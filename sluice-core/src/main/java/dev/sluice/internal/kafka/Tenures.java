package dev.sluice.internal.kafka;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Basis;
import dev.sluice.internal.engine.Cut;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.hub.Hub;
import dev.sluice.internal.kafka.Committer.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * The life of each partition that the member owns, on the member's thread.
 *
 * <pre>
 * assigned -> unloaded -> in the engine -> draining -> released, with its last cut -> gone
 *                      -> halted, until a seek
 * </pre>
 */
final class Tenures {
    private static final long RETRY = TimeUnit.MILLISECONDS.toNanos(200);

    /** A predecessor's open transaction holds up the look-up, and the other partitions' commits wait meanwhile. */
    private static final Duration LOOK_UP = Duration.ofSeconds(2);

    private final Hub hub;
    private final Engine engine;
    private final Connection kafka;
    private final Consumer<byte[], byte[]> consumer;
    private final Loader loader;
    private final Committer committer;
    private final @Nullable Transactions transactions;
    private final Listeners listeners;
    private final Set<TopicPartition> owned = new HashSet<>();
    private final Set<TopicPartition> unloaded = new HashSet<>();

    /** Unloaded, but by this member's own choice, which must not count as a crash. */
    private final Set<TopicPartition> reloading = new HashSet<>();

    private final Map<TopicPartition, Cut> released = new ConcurrentHashMap<>();
    private boolean joined;
    private long loadAt;

    /** The group has said what this member owns, and all of that is loaded or halted. For any thread. */
    volatile boolean settled;

    /** For any thread to read. */
    final Set<TopicPartition> halted = ConcurrentHashMap.newKeySet();

    /** Set once, before the thread starts. */
    Runnable onLoad = () -> {};

    Tenures(
            Hub hub,
            Connection kafka,
            Consumer<byte[], byte[]> consumer,
            Loader loader,
            Committer committer,
            @Nullable Transactions transactions,
            Listeners listeners) {
        this.hub = hub;
        this.kafka = kafka;
        this.consumer = consumer;
        this.loader = loader;
        this.committer = committer;
        this.transactions = transactions;
        this.listeners = listeners;
        engine = hub.engine;
    }

    Set<TopicPartition> owned() {
        return new HashSet<>(owned);
    }

    /** For any thread: the tenures that have ended, and whose last commit is under way. */
    List<Partition> leaving() {
        return released.values().stream().map(cut -> cut.partition).toList();
    }

    void assign(Collection<TopicPartition> partitions) {
        joined = true;
        partitions.stream().filter(owned::add).forEach(unloaded::add);
        settled = unloaded.isEmpty();
    }

    void load() {
        if (unloaded.isEmpty() || hub.now() < loadAt) {
            return;
        }
        loadAt = hub.now() + RETRY;
        Loader.Loaded loaded;
        try {
            Set<TopicPartition> granted = granted();
            loaded = loader.load(granted, committed(granted));
        } catch (GroupAuthorizationException | TransactionalIdAuthorizationException e) {
            throw e;
        } catch (AuthenticationException e) {
            // Caught apart, since the superclass that it shares with those is not theirs in kafka-clients 3.9.
            throw e;
        } catch (WakeupException closing) {
            return;
        } catch (KafkaException e) {
            String hint = transactions != null && e instanceof TimeoutException
                    ? ", or a transaction of an earlier owner is still open"
                    : "";
            hub.problems.flash("loading", "checkpoints cannot be read yet: " + kafka.errors.explain(e) + hint);
            return;
        }
        hub.problems.clear("loading");
        loaded.halted().forEach(this::halt);
        hub.run(() -> loaded.checkpoints()
                .forEach((id, found) -> engine.assign(id, reloading.remove(id) ? found.unblamed() : found)));
        unloaded.removeAll(loaded.checkpoints().keySet());
        loadAt = unloaded.isEmpty() ? 0 : loadAt;
        Set<TopicPartition> arrived = new HashSet<>(loaded.checkpoints().keySet());
        arrived.addAll(loaded.halted().keySet());
        hub.run(() -> engine.announce(arrived));
        listeners.assigned(arrived);
        hub.run(() -> engine.announce(Set.of()));
        if (!arrived.isEmpty()) {
            onLoad.run();
        }
        settled = joined && unloaded.isEmpty();
    }

    /**
     * Under the consumer protocol, a member that wakes from a freeze may act on an assignment from before it. Kafka accepts any
     * member's commit for any partition, so the coordinator is asked before a partition is taken up.
     */
    private Set<TopicPartition> granted() {
        Set<TopicPartition> granted = new HashSet<>(unloaded);
        String group = kafka.settings.name;
        if (group != null && kafka.config.usesConsumerProtocol()) {
            String self = consumer.groupMetadata().memberId();
            granted.retainAll(kafka.admin.members(group).stream()
                    .filter(member -> member.consumerId().equals(self))
                    .flatMap(member -> member.assignment().topicPartitions().stream())
                    .collect(Collectors.toSet()));
        }
        return granted;
    }

    private Map<TopicPartition, OffsetAndMetadata> committed(Set<TopicPartition> partitions) {
        if (transactions != null) {
            transactions.prepare();
        }
        return kafka.settings.name == null ? Map.of() : consumer.committed(partitions, LOOK_UP);
    }

    /** Acts on how a commit went. */
    void after(Outcome outcome) {
        if (outcome == Outcome.MUST_RELOAD) {
            hub.get(engine::partitions).forEach(this::unload);
        }
    }

    /** Forgets what is in memory. The partition is loaded again as soon as that is possible. */
    private void unload(Partition partition) {
        hub.run(() -> {
            if (engine.partition(partition.id) == partition) {
                settled = false;
                unloaded.add(partition.id);
                reloading.add(partition.id);
                engine.drop(partition, true);
            }
        });
    }

    void halt(Partition partition, String why) {
        if (hub.get(() -> engine.partition(partition.id) == partition)) {
            hub.run(() -> engine.drop(partition, true));
            halt(partition.id, why);
        }
    }

    private void halt(TopicPartition partition, String why) {
        unloaded.remove(partition);
        halted.add(partition);
        hub.problems.raise(partition.toString(), partition + " is halted until a seek, to rule out duplicates: " + why);
    }

    private void unhalt(TopicPartition partition) {
        halted.remove(partition);
        hub.problems.clear(partition.toString());
    }

    /** The partition's topic was deleted. If there is a basis, it is of a new topic with the same name. */
    void topicGone(Partition partition, @Nullable Basis successor) {
        if (leaving().contains(partition)) {
            discardReleased(Set.of(partition.id));
        } else if (successor == null) {
            unload(partition);
        } else if (hub.get(() -> engine.partition(partition.id) == partition)) {
            hub.problems.warn("the topic of " + partition.id + " was made anew, so reading starts at its beginning");
            hub.run(() -> engine.assign(partition.id, Checkpoint.at(successor, 0, -1)));
        }
    }

    /** Moves one partition, or all. Returns the tenures that this begins. */
    List<Partition> seek(@Nullable TopicPartition only, Position position) {
        if (only != null && !owned.contains(only)) {
            throw new SluiceException(only + " is not assigned to this member");
        }
        Set<TopicPartition> moving = only == null ? owned() : new HashSet<>(Set.of(only));
        if (moving.stream().anyMatch(unloaded::contains) || moving.stream().anyMatch(released::containsKey)) {
            throw new SluiceException("its partitions are changing hands");
        }
        Map<TopicPartition, Checkpoint> located = kafka.positions.target(position, moving);
        List<Partition> moved = new ArrayList<>();
        hub.run(() -> located.forEach((id, checkpoint) -> moved.add(engine.move(id, checkpoint))));
        located.keySet().forEach(this::unhalt);
        return moved;
    }

    /** Stops deliveries from these partitions, and returns whether nothing of them is outstanding. */
    boolean drain(Set<TopicPartition> partitions) {
        return hub.get(() -> {
            List<Partition> draining = inEngine(partitions);
            draining.forEach(engine::drain);
            return draining.stream().allMatch(Partition::isDrained);
        });
    }

    private List<Partition> inEngine(Set<TopicPartition> partitions) {
        return engine.partitions().stream()
                .filter(partition -> partitions.contains(partition.id))
                .toList();
    }

    void release(Set<TopicPartition> partitions) {
        hub.run(() -> inEngine(partitions)
                .forEach(partition -> released.put(partition.id, engine.commits.release(partition))));
    }

    /** Returns false if trying again might help. */
    boolean storeReleased(Duration timeout) {
        Outcome outcome = released.isEmpty() ? Outcome.STORED : committer.store(released.values(), timeout, true);
        if (outcome == Outcome.STORED) {
            released.clear();
        } else if (outcome == Outcome.MUST_RELOAD) {
            discardReleased(Set.copyOf(released.keySet()));
            after(outcome);
        }
        return released.isEmpty();
    }

    private void discardReleased(Set<TopicPartition> partitions) {
        List<Cut> unstored = released.values().stream()
                .filter(cut -> partitions.contains(cut.partition.id))
                .toList();
        if (!unstored.isEmpty()) {
            released.keySet().removeAll(partitions);
            committer.giveUp(unstored, Outcome.FAILED);
            hub.problems.warn(
                    "the last commit of " + unstored.size() + " partitions failed, so their latest acks will repeat");
        }
    }

    void finishRevoking(Set<TopicPartition> partitions) {
        forget(partitions);
        listeners.revoked(partitions);
    }

    /** Loses all others. */
    void retain(Set<TopicPartition> partitions) {
        if (!partitions.containsAll(owned)) {
            Set<TopicPartition> gone = owned();
            gone.removeAll(partitions);
            lose(gone);
        }
    }

    void lose(Set<TopicPartition> partitions) {
        hub.run(() -> inEngine(partitions).forEach(partition -> engine.drop(partition, true)));
        forget(partitions);
        listeners.lost(partitions);
    }

    private void forget(Set<TopicPartition> partitions) {
        discardReleased(partitions);
        owned.removeAll(partitions);
        unloaded.removeAll(partitions);
        reloading.removeAll(partitions);
        partitions.forEach(this::unhalt);
        // Until the group speaks again, having nothing does not mean that there is nothing to have.
        settled &= partitions.isEmpty();
    }

    /** Whatever is still owned when the member's thread ends was not let go cleanly. */
    void abandon() {
        lose(owned());
    }
}
