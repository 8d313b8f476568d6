package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The state of one subscriber: its partitions, the time, and the parts that a message passes through.
 *
 * <p>{@link Intake} takes what was fetched and admits it to {@link Lanes}. {@link Leases} hands it out, by itself or
 * in {@link Runs}, and hears the verdict. {@link Burials} dead-letters it. {@link Commits} cuts checkpoints.
 * {@link Parking} leaves a blocked key's backlog in Kafka and brings it back.
 */
public final class Engine {
    public static final long NEVER = Long.MAX_VALUE;
    static final long MILLISECOND = 1_000_000;
    static final long SECOND = 1_000 * MILLISECOND;

    final Rules rules;
    final Effects effects;
    final SplittableRandom random;
    final Map<TopicPartition, Partition> partitions = new LinkedHashMap<>();
    final Tally tally = new Tally();
    final RateLimit rate = new RateLimit();
    final Lanes lanes;
    final AdmissionLimits admissionLimits;
    final Shedding shedding;
    final Picker picker;
    final KillerHunt hunt;
    final LargeMessages largeMessages;
    public final Intake intake;
    public final Leases leases;
    public final Runs runs;
    public final Burials burials;
    public final Commits commits;
    public final Parking parking;
    public final Receipts receipts;

    private final Set<TopicPartition> pausedPartitions = new HashSet<>();
    private Set<TopicPartition> announcing = Set.of();
    boolean paused;

    /** Past this time the group may have given the partitions to another member. */
    long ownedUntil = NEVER;

    /** Nanoseconds on a clock that starts above zero and never goes back. */
    long now = 1;

    private long wallAtZero;
    private long wakeAt = NEVER;

    public Engine(Rules rules, long readAhead, Effects effects, long seed) {
        this.rules = rules;
        this.effects = effects;
        random = new SplittableRandom(seed);
        lanes = new Lanes(this);
        admissionLimits = new AdmissionLimits(this);
        shedding = new Shedding(this);
        picker = new Picker(this);
        hunt = new KillerHunt(this);
        largeMessages = new LargeMessages(this);
        intake = new Intake(this, readAhead);
        leases = new Leases(this, 1 + random.nextLong(1L << 48));
        runs = new Runs(this);
        burials = new Burials(this);
        commits = new Commits(this);
        parking = new Parking(this);
        receipts = new Receipts(this);
    }

    public long now() {
        return now;
    }

    /** Moves the clock, and nothing else. */
    public void advance(long time) {
        now = Math.max(now, time);
    }

    /** Does what has fallen due: ends backoffs and lapsed leases. */
    public void tick(long wallMillis) {
        wallAtZero = wallMillis - now / MILLISECOND;
        wakeAt = NEVER;
        leases.lapse();
        lanes.ringAlarms();
        hunt.tick();
    }

    /** When {@link #tick} should next be called, and takers should try again. */
    public long wakeAt() {
        return wakeAt;
    }

    public void wakeBy(long time) {
        wakeAt = Math.min(wakeAt, time);
    }

    long wallOf(long time) {
        return wallAtZero + time / MILLISECOND;
    }

    long timeOf(long wallMillis) {
        return now + Math.max(0, Math.min(wallMillis - wallOf(now), 1L << 40)) * MILLISECOND;
    }

    public Collection<Partition> partitions() {
        return List.copyOf(partitions.values());
    }

    public @Nullable Partition partition(TopicPartition id) {
        return partitions.get(id);
    }

    /** Starts a tenure from this checkpoint. An earlier one ends: its deliveries go stale, and its calls run on. */
    public Partition assign(TopicPartition id, Checkpoint checkpoint) {
        Partition earlier = partitions.get(id);
        if (earlier != null) {
            drop(earlier, false);
        }
        Partition partition = new Partition(id, checkpoint, random.nextLong(), wallOf(now));
        partition.paused = pausedPartitions.contains(id);
        partition.announcing = announcing.contains(id);
        partition.firstToken = leases.nextToken;
        partition.logEnd = earlier == null ? 0 : earlier.logEnd;
        partitions.put(id, partition);
        Ledgers.restore(this, partition, checkpoint);
        effects.commit();
        return partition;
    }

    /** As {@link #assign}, for a seek: output that is acked but not yet committed is still owed. */
    public Partition move(TopicPartition id, Checkpoint checkpoint) {
        Partition earlier = partitions.get(id);
        return earlier == null ? assign(id, checkpoint) : commits.succeed(earlier, checkpoint);
    }

    /** Keeps these back, and no others, while a listener hears of them: it may commit, and then seek. */
    public void announce(Set<TopicPartition> ids) {
        Set<TopicPartition> changed = new HashSet<>(announcing);
        changed.addAll(ids);
        announcing = ids;
        for (Partition partition : partitions()) {
            if (changed.contains(partition.id)) {
                partition.announcing = ids.contains(partition.id);
                reopen(partition);
            }
        }
        intake.replan();
    }

    /** Hands out no more of this partition. */
    public void drain(Partition partition) {
        if (!partition.draining) {
            partition.draining = true;
            intake.replan();
        }
    }

    /** Ends a tenure with no checkpoint. See {@link Commits#release} for the clean way. */
    public void drop(Partition partition, boolean interrupt) {
        if (!partition.live) {
            return;
        }
        partition.live = false;
        partitions.remove(partition.id);
        for (Lane lane : partition.lanes.all()) {
            leases.abandon(lane, interrupt);
        }
        lanes.forget(partition);
        largeMessages.forget(partition);
        burials.forget(partition);
        intake.forget(partition);
        commits.forget(partition);
    }

    /** Nothing is in hand and nothing is uncommitted, so nothing can happen until more is fetched. */
    public boolean isAtRest() {
        for (Partition partition : partitions.values()) {
            if (partition.dirty || !partition.inbox.isEmpty()) {
                return false;
            }
        }
        return lanes.count == 0;
    }

    /** The heap of all messages in memory, whether they wait or are leased. */
    public long heldBytes() {
        return intake.bufferedCost() + leases.outstandingCost;
    }

    public void pause() {
        paused = true;
    }

    public void resume() {
        paused = false;
        setPaused(List.copyOf(pausedPartitions), false);
    }

    public void setPaused(Collection<TopicPartition> ids, boolean pause) {
        for (TopicPartition id : ids) {
            if (pause) {
                pausedPartitions.add(id);
            } else {
                pausedPartitions.remove(id);
            }
            Partition partition = partitions.get(id);
            if (partition != null) {
                partition.paused = pause;
                reopen(partition);
            }
        }
    }

    public void rateLimit(double perSecond) {
        rate.set(perSecond, now);
    }

    public void ownedUntil(long time) {
        ownedUntil = time;
    }

    public boolean isOwner() {
        return now <= ownedUntil;
    }

    /** Looks again at everything that waited for this partition's state to change. */
    void reopen(Partition partition) {
        lanes.ungate(partition);
        intake.reconsider(partition);
        parking.reconsider(partition);
    }
}
