package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Ranges;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * One partition, from an assignment, a seek or a truncation until the next. Each of those makes a new object, so that a
 * delivery or a fetch from before cannot affect it. Outside the engine it is a handle.
 */
public final class OwnedPartition {
    public final TopicPartition id;
    public final CheckpointScope scope;

    final LaneTable lanes;
    final PartitionStats stats;
    final ReadProgress read;
    final CommitProgress commit;

    /** Leases with a lower token were granted for an earlier object. */
    final long firstToken;

    private volatile PartitionState state = PartitionState.STARTING;
    boolean paused;

    /** A command keeps it from leasing. Unlike a paused partition it is still read, so that a message of it can be dead-lettered. */
    private boolean held;

    /** Calls may begin until this time. It is zero while the partition or the whole subscriber delivers nothing. */
    private volatile long deliverUntil;

    private long subscriberDeliversUntil;

    // Written by Leases.
    int outstanding;

    // Written by DeadLetterBacklog.
    int deadLetters;
    long deadLetterCost;

    // Written by ParkingRules.
    final Set<Lane> parkedLanes = new LinkedHashSet<>();
    boolean needsRefill;

    // Written by ParkedLaneRefiller. A round is a row of fetches that has read from roundFrom to refilledTo without a
    // gap.
    long roundFrom = -1;
    long refilledTo = -1;
    long retriesFrom;
    int movingParkedLanes;
    long rescanAt;

    @Nullable
    Lane neediestLane;

    // Written by CrashLoopDetector.
    int uncleanStarts;
    boolean announcesDeliveries;
    long openedAt;

    // Written by DueTimes, if there is a limit for each key: when each key may go again, and when any may first.
    @Nullable
    KeyRateTable keyTimes;

    long keysHeldUntil;

    // Written by Redrives: the acked offsets that are unacked again, and are delivered once the partition begins anew.
    Ranges redriving = Ranges.EMPTY;
    long redrivingSince;

    /** Ready lanes that wait for the partition to open, or for a commit. */
    final List<Lane> gated = new ArrayList<>();

    /** The failed attempts and deferrals of messages that are not in memory, by offset. */
    final Map<Long, PastAttempts> notes = new HashMap<>();

    OwnedPartition(TopicPartition id, Checkpoint checkpoint, long firstToken, long seed, long wallMillis) {
        this.id = id;
        this.firstToken = firstToken;
        scope = checkpoint.scope();
        lanes = new LaneTable(seed);
        stats = new PartitionStats(wallMillis);
        read = new ReadProgress(checkpoint);
        commit = new CommitProgress(checkpoint.horizon());
    }

    /** May be read without the lock. */
    public PartitionState state() {
        return state;
    }

    /** A truncated or draining partition never delivers again, so it only moves on towards its end. */
    void moveTo(PartitionState next) {
        if (state.compareTo(PartitionState.TRUNCATED) < 0 || next.compareTo(state) > 0) {
            PartitionState entered =
                    next == PartitionState.STARTING && commit.confirmed > 0 ? PartitionState.ACTIVE : next;
            assert state.canBecome(entered) : id + " went from " + state + " to " + entered;
            state = entered;
            allowDeliveries(paused, held, subscriberDeliversUntil);
        }
    }

    void allowDeliveries(boolean pause, boolean hold, long until) {
        paused = pause;
        held = hold;
        subscriberDeliversUntil = until;
        deliverUntil = mayLease() ? until : 0;
    }

    /** May be called without the lock. */
    public boolean mayBeginCall(long now) {
        return now <= deliverUntil;
    }

    boolean isLive() {
        return state.isInEngine();
    }

    boolean isOpen() {
        return state == PartitionState.ACTIVE && !paused;
    }

    boolean mayLease() {
        return isOpen() && !held;
    }

    /** Says whether a pause of either kind, or a redrive that waits for a drain, has stopped its deliveries. */
    boolean isStopped() {
        return paused || held;
    }

    boolean isRedriving() {
        return redriving.count() > 0;
    }

    boolean isDraining() {
        return state == PartitionState.DRAINING;
    }

    boolean isDrained() {
        return outstanding == 0 && deadLetters == 0;
    }

    /** Returns the oldest offset that may be unacked, or any unacked one below the first argument. */
    long floor(long lowEnough) {
        long floor = Math.min(read.nextUnadmitted(), redriving.ceiling(0, Long.MAX_VALUE));
        for (Lane lane = lanes.oldest(); lane != null && floor >= lowEnough; lane = lane.newer) {
            floor = Math.min(floor, lane.floor());
        }
        return floor;
    }
}
