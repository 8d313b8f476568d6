package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.engine.Effects.Need;
import java.util.Collection;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Adds partitions to the engine and removes them, and decides which of them may deliver. */
final class PartitionRegistry extends EnginePart {
    boolean paused;

    /** Past this time the group may have given the partitions to another member. */
    long ownedUntil = NEVER;

    private final Set<TopicPartition> pausedPartitions = new HashSet<>();
    private final Set<TopicPartition> pausedByCommand = new HashSet<>();
    private final ReadyQueue ready;
    private final FetchBuffer buffer;
    private final ParkingRules parked;
    private final RunningCalls calls;
    private final LaneScheduler lanes;
    private final Leases leases;
    private final CrashLoopDetector crashes;
    private final LargeMessages large;
    private final DeadLetterTracker deadLetters;
    private final Commits commits;
    private final OutageDetector outages;
    private final DueTimes due;

    PartitionRegistry(
            ReadyQueue ready,
            FetchBuffer buffer,
            ParkingRules parked,
            RunningCalls calls,
            LaneScheduler lanes,
            Leases leases,
            CrashLoopDetector crashes,
            LargeMessages large,
            DeadLetterTracker deadLetters,
            Commits commits,
            OutageDetector outages,
            DueTimes due) {
        super(ready);
        this.ready = ready;
        this.buffer = buffer;
        this.parked = parked;
        this.calls = calls;
        this.lanes = lanes;
        this.leases = leases;
        this.crashes = crashes;
        this.large = large;
        this.deadLetters = deadLetters;
        this.commits = commits;
        this.outages = outages;
        this.due = due;
    }

    /**
     * Starts the partition from a checkpoint, in place of any earlier one.
     *
     * @param continues whether this is a seek or a truncation, after which the earlier one's uncommitted output is still owed
     */
    OwnedPartition add(TopicPartition id, Checkpoint checkpoint, boolean continues) {
        OwnedPartition partition =
                new OwnedPartition(id, checkpoint, leases.nextToken, random.nextLong(), clock.wallMillis());
        OwnedPartition earlier = partitions.get(id);
        if (earlier != null) {
            partition.moveTo(earlier.isDraining() ? PartitionState.DRAINING : PartitionState.STARTING);
            buffer.setLogEnd(partition, earlier.read.logEnd);
            commits.handOver(earlier, continues ? partition : null);
            remove(earlier, PartitionState.GONE, false);
        }
        partitions.put(id, partition);
        crashes.start(partition, checkpoint);
        due.start(partition, checkpoint, earlier);
        outages.start(checkpoint, leases.nextToken);
        for (AckLedger.Parked key : checkpoint.ledger().parked()) {
            Lane lane = lanes.open(partition, key.hash());
            parked.tailFrom(lane, key.from()).addToRange(key.from(), key.last(), key.count());
            lanes.schedule(lane);
        }
        update(partition);
        buffer.replan();
        effects.need(Need.COMMIT);
        return partition;
    }

    void remove(OwnedPartition partition, PartitionState end, boolean interruptCalls) {
        if (!partition.isLive()) {
            return;
        }
        partition.moveTo(end);
        partitions.remove(partition.id);
        for (Lane lane : partition.lanes.all()) {
            calls.orphan(lane, interruptCalls);
            leases.abandon(lane);
        }
        lanes.forget(partition);
        large.forget(partition);
        outages.forget(partition);
        deadLetters.forget(partition);
        buffer.forget(partition);
        commits.handOver(partition, null);
    }

    void moveTo(OwnedPartition partition, PartitionState next) {
        PartitionState before = partition.state();
        partition.moveTo(next);
        if (partition.state() != before) {
            update(partition);
            buffer.replan();
        }
    }

    void confirm(PendingCommit commit, @Nullable String whyPartial) {
        OwnedPartition partition = commit.partition;
        boolean first = partition.commit.confirmed == 0;
        commits.confirm(commit, whyPartial);
        if (partition.isLive()) {
            crashes.committed(partition, first);
            if (partition.state() == PartitionState.STARTING) {
                moveTo(partition, PartitionState.ACTIVE);
            }
            update(partition);
        }
    }

    /** Resuming also ends the pauses of single partitions. */
    void setPaused(boolean pause) {
        paused = pause;
        if (!pause) {
            pausedPartitions.clear();
        }
        updateAll();
    }

    void setPaused(Collection<TopicPartition> ids, boolean pause) {
        if (pause) {
            pausedPartitions.addAll(ids);
        } else {
            ids.forEach(pausedPartitions::remove);
        }
        ids.stream().map(partitions::get).filter(Objects::nonNull).forEach(this::update);
    }

    void setPausedByCommand(TopicPartition id, boolean pause) {
        OwnedPartition partition = partitions.get(id);
        if ((pause ? pausedByCommand.add(id) : pausedByCommand.remove(id)) && partition != null) {
            update(partition);
        }
    }

    boolean isPausedByCommand(OwnedPartition partition) {
        return pausedByCommand.contains(partition.id);
    }

    void setOwnedUntil(long time) {
        ownedUntil = time;
        partitions.values().forEach(this::publishDeliveryLimit);
    }

    void updateAll() {
        partitions.values().forEach(this::update);
    }

    private void publishDeliveryLimit(OwnedPartition partition) {
        partition.allowDeliveries(
                pausedPartitions.contains(partition.id),
                isPausedByCommand(partition) || partition.isRedriving(),
                paused ? 0 : ownedUntil);
    }

    /** Looks again at everything that waited for this partition's state to change. */
    void update(OwnedPartition partition) {
        publishDeliveryLimit(partition);
        ready.ungate(partition);
        buffer.reconsider(partition);
        if (partition.needsRefill) {
            effects.need(Need.CATCH_UP);
        }
    }
}
