package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Ranges;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a blocked key from filling the buffer. When the budget is used up and takers need more, the tails of the slow lanes
 * are dropped, and only their place in the log is kept. A second reader fetches them again as the lanes move.
 */
public final class Parking {
    private final Engine engine;

    /** The heap that each moving parked lane may refill to. */
    private long share = Long.MAX_VALUE;

    Parking(Engine engine) {
        this.engine = engine;
    }

    /** See {@link Shedding#evictExcess}. */
    public void evictExcess() {
        engine.shedding.evictExcess();
    }

    /** See {@link Shedding#postponeEviction}. */
    public void postponeEviction() {
        engine.shedding.postponeEviction();
    }

    /** Call when a lane that may be parked has changed. */
    void notice(Lane lane) {
        if (lane.parked != null && !lane.partition.hungry && wants(lane, share / 2)) {
            lane.partition.hungry = true;
            engine.effects.refill();
        }
    }

    void reconsider(Partition partition) {
        if (partition.hungry) {
            engine.effects.refill();
        }
    }

    /**
     * A failing lane takes only its head, and only when that is due. One that waits for a stuck call has no claim on room,
     * or such lanes could take turns at it for ever, and keep it from those that can move.
     */
    private boolean wants(Lane lane, long upTo) {
        boolean heldUp = !lane.isFree() && engine.now - lane.movedAt >= Shedding.LAGGING;
        if (lane.wakeAt > engine.now || lane.aside || (heldUp && lane.leased == 0)) {
            return false;
        }
        // Redriven messages that are still to be admitted go before the key's parked range.
        if (lane.parked != null && lane.parked.revivedCount() == 0 && lane.partition.isReviving()) {
            return false;
        }
        return lane.trouble != null ? lane.head == null : (lane.size == lane.leased && !heldUp) || lane.cost < upTo;
    }

    /**
     * Where the second reader should read next: for each partition, the oldest offset that one of its emptiest lanes waits
     * for. Planning anew after each stretch keeps a long scan for a rare key from starving a hot one.
     */
    public List<Want> plan() {
        List<Want> plan = new ArrayList<>();
        long moving = 0;
        for (Partition partition : engine.partitions.values()) {
            Lane neediest = isHungry(partition) ? neediest(partition) : null;
            ParkedTail parked = neediest == null ? null : neediest.parked;
            if (neediest != null && parked != null && hasRoomFor(neediest)) {
                long ahead = parked.next() - partition.refilledTo;
                boolean near = partition.refilledTo >= 0
                        && ahead >= 0
                        && ahead <= engine.rules.sizes().skip();
                plan.add(new Want(partition, near ? partition.refilledTo : parked.next(), partition.leaderEpoch, true));
            } else if (partition.refilledTo >= 0) {
                plan.add(new Want(partition, partition.refilledTo, -1, false));
            }
            moving += partition.movingParked;
        }
        share = engine.intake.laneBudget / 2 / Math.max(1, moving);
        return plan;
    }

    private boolean hasRoomFor(Lane lane) {
        long budget = engine.intake.laneBudget;
        // Retries would take all room as it comes free, so they leave a part to new messages that wait.
        long limit = lane.trouble != null && engine.intake.isWaiting() ? budget - budget / 4 : budget;
        return lane.head == null ? engine.shedding.makeRoom(limit) : !engine.intake.isFull();
    }

    /** Whether a lane waits for a refill, which {@link #plan} may be putting off for lack of room. */
    public boolean isHungry() {
        return engine.partitions.values().stream().anyMatch(this::isHungry);
    }

    private boolean isHungry(Partition partition) {
        return partition.hungry && partition.isOpen() && !engine.intake.evicted;
    }

    private @Nullable Lane neediest(Partition partition) {
        Lane best = null;
        long bestRank = Long.MAX_VALUE;
        partition.movingParked = 0;
        for (Lane lane : partition.lanes.all()) {
            if (lane.parked == null) {
                continue;
            }
            partition.movingParked += lane.trouble == null ? 1 : 0;
            long rank = lane.parked.next() + (wants(lane, share / 8) ? 0 : 1L << 62);
            if (rank < bestRank && wants(lane, share / 2)) {
                best = lane;
                bestRank = rank;
            }
        }
        partition.hungry = best != null;
        return best;
    }

    /** Gives a stretch of the log to every parked lane whose next message is in it. */
    public void refill(Fetched stretch) {
        Partition partition = stretch.partition;
        if (!partition.live || engine.intake.diverges(stretch)) {
            return;
        }
        noteExpired(partition, stretch.expired());
        for (Entry entry = stretch.poll(); entry != null; entry = stretch.poll()) {
            Lane lane = partition.lanes.get(entry.hash);
            ParkedTail parked = lane == null ? null : lane.parked;
            if (lane != null && parked != null && isFedBy(parked, stretch)) {
                offer(lane, parked, entry);
            }
        }
        partition.refilledTo = stretch.next;
        partition.dirty = true;
        for (Lane lane : partition.lanes.all()) {
            ParkedTail parked = lane.parked;
            if (parked != null) {
                if (isFedBy(parked, stretch)) {
                    pass(lane, parked, stretch.next);
                }
                parked.skipped = false;
                engine.lanes.schedule(lane);
            }
        }
    }

    /** A parked key that then gets fewer messages than it counted has lost the rest. */
    private static void noteExpired(Partition partition, Ranges expired) {
        if (expired.count() == 0) {
            return;
        }
        for (Lane lane : partition.lanes.all()) {
            ParkedTail parked = lane.parked;
            if (parked != null) {
                long last = Math.max(parked.last, parked.revivedCount() > 0 ? partition.revivedBelow - 1 : -1);
                parked.clipped |= expired.ceiling(parked.next(), Long.MAX_VALUE) <= last;
            }
        }
    }

    private void offer(Lane lane, ParkedTail parked, Entry entry) {
        passRevived(parked, entry.offset);
        entry.revived = parked.revivedCount() > 0;
        if (entry.revived ? entry.offset != parked.next() : entry.offset < parked.from || entry.offset > parked.last) {
            return;
        }
        boolean taken = wants(lane, engine.intake.isFull() ? 0 : share);
        if (taken) {
            engine.lanes.append(lane, entry);
            parked.removeRevivedBelow(entry.offset + 1);
        } else {
            parked.timestamp = entry.record.timestamp();
            parked.skipped = true;
        }
        if (!entry.revived) {
            parked.from = entry.offset + (taken ? 1 : 0);
            parked.count = Math.max(0, parked.count - (taken ? 1 : 0));
        }
    }

    private static boolean isFedBy(ParkedTail parked, Fetched stretch) {
        return !parked.skipped && parked.next() >= stretch.from;
    }

    /** The lane has all of its messages below this offset. Past its last one, it rejoins the live stream. */
    private void pass(Lane lane, ParkedTail parked, long offset) {
        parked.from = Math.max(parked.from, offset);
        passRevived(parked, offset);
        if (!parked.hasRange() && parked.revivedCount() == 0) {
            engine.tally.lostToRetention += parked.clipped ? parked.count : 0;
            lane.parked = null;
        }
    }

    /** Redriven messages that the reading has passed without finding them are no longer in the log. */
    private void passRevived(ParkedTail parked, long offset) {
        int missing = parked.removeRevivedBelow(offset);
        engine.tally.lostToRetention += parked.clipped ? missing : 0;
    }

    /** Retention has removed everything below this offset. Returns how many parked keys may have lost messages. */
    public int expire(Partition partition, long logStart) {
        int keys = 0;
        for (Lane lane : partition.lanes.all()) {
            ParkedTail parked = lane.parked;
            if (parked != null && parked.next() < logStart) {
                keys++;
                parked.clipped = true;
                pass(lane, parked, logStart);
                engine.lanes.schedule(lane);
            }
        }
        partition.refilledTo = -1;
        partition.dirty = true;
        return keys;
    }
}
