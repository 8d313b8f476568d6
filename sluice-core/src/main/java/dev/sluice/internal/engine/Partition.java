package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Basis;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.checkpoint.Ranges;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * One tenure of one partition. A seek, a truncation or a new assignment makes a new one, so that nothing left over from
 * before can touch it.
 */
public final class Partition {
    public final TopicPartition id;
    public final Basis basis;
    final LaneTable lanes;
    final Pulse pulse;

    boolean live = true;
    boolean paused;
    boolean draining;
    boolean announcing;

    /** Ready lanes that wait for the partition to open, or for a commit. */
    final List<Lane> gated = new ArrayList<>();

    int outstanding;
    int burying;
    long buryingCost;
    long firstToken;

    // Reading: floor <= position <= fetched. The frontier is the position, except while a restart reads up to it.

    long position;
    long frontier;
    int leaderEpoch;
    long fetched;
    long logEnd;

    /** The offsets that were unacked at the restart. Only those from the position on still count. */
    Ranges restored;

    /** Unread offsets that are counted as lost already. What is dropped from the inbox is fetched again. */
    Ranges countedLost = Ranges.EMPTY;

    /** Filtered records below this offset are counted already. Readers look at it without the lock. */
    volatile long filteredBelow;

    /** The frontier at the restart. */
    final long restoredFrontier;

    /** Under exactly-once, the first unacked offset of each key that was parked at the restart, by the key's hash. */
    final Map<Long, Long> restoredParkedFrom = new HashMap<>();

    /** See {@link Checkpoint#revivedBelow}. */
    final long revivedBelow;

    /** Of messages that are not in memory. */
    final Map<Long, PastAttempts> notes = new HashMap<>();

    final ArrayDeque<Fetched> inbox = new ArrayDeque<>();
    long inboxCost;
    long laneCost;

    /** In the intake's rotation. */
    boolean feeding;

    /** Not to be fetched, because it cannot take more for now. */
    boolean held;

    /** Where the log turned out to end, or -1. */
    long truncatedAt = -1;

    // Parking.

    /** How many keys were parked when the tenure began. */
    final int inheritedKeys;

    boolean hungry;
    int movingParked;
    long refilledTo = -1;

    // Committing.

    boolean dirty = true;
    int cuts;
    int confirmedCut;
    List<Output> outbox = new ArrayList<>();

    @Nullable
    CompletableFuture<Long> nextCommit;

    /** Leases that an earlier owner may have granted. */
    final Horizon inherited;

    /** The lease horizon, on the engine's clock: what the next commit will say, and what the last one said. */
    long wantedUntil;

    long coveredUntil;
    long coveredBelow;

    int unclean;
    boolean careful;
    long openedAt;

    Partition(TopicPartition id, Checkpoint checkpoint, long seed, long wallMillis) {
        this.id = id;
        basis = checkpoint.basis();
        lanes = new LaneTable(seed);
        pulse = new Pulse(wallMillis);
        revivedBelow = checkpoint.revivedBelow();
        restored = checkpoint.ledger().unacked();
        frontier = checkpoint.ledger().frontier();
        restoredFrontier = frontier;
        position = restored.ceiling(0, frontier);
        fetched = position;
        leaderEpoch = checkpoint.leaderEpoch();
        inherited = checkpoint.horizon();
        inheritedKeys = checkpoint.ledger().parked().size();
    }

    /** Nothing is delivered before a first commit, which stores the starting point and counts the start. */
    boolean isOpen() {
        return confirmedCut > 0 && !paused && !draining && !announcing && truncatedAt < 0;
    }

    /** Messages that were made unacked again are still to be admitted. They go before any parked ones of their keys. */
    boolean isReviving() {
        return position < revivedBelow && restored.ceiling(position, revivedBelow) < revivedBelow;
    }

    public boolean isDrained() {
        return outstanding == 0 && burying == 0;
    }

    /** The oldest offset that may be unacked. */
    public long floor() {
        long floor = restored.ceiling(position, frontier);
        for (Lane lane : lanes.all()) {
            floor = Math.min(floor, lane.floor());
        }
        return floor;
    }

    public boolean isSettledBelow(long offset) {
        return live && frontier >= offset && floor() >= offset;
    }

    public void logEndsAt(long offset) {
        logEnd = offset;
    }
}
