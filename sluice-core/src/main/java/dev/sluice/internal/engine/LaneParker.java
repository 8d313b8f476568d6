package dev.sluice.internal.engine;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Frees memory when admission or a refill needs room, by dropping the later messages of slow lanes for {@link ParkedLaneRefiller} to read
 * again. It also gives up every message that is not leased when other subscribers wait for memory.
 */
final class LaneParker extends EnginePart {
    /** A lane that has moved within this time, and whose head is not stuck, is merely busy. */
    private static final long BUSY = 100 * MILLISECOND;

    private static final long RETRY = 20 * MILLISECOND;

    private final LaneScheduler lanes;
    private final ParkingRules parked;
    private final FetchBuffer buffer;
    private long scanAt;
    private long withinBudgetAt;

    LaneParker(LaneScheduler lanes, ParkingRules parked, FetchBuffer buffer) {
        super(lanes);
        this.lanes = lanes;
        this.parked = parked;
        this.buffer = buffer;
    }

    /** Parks what can be parked if the lanes have reached this much heap. Returns whether they are below it. */
    boolean makeRoom(long limit) {
        if (memory.waitingInLanes() >= limit && clock.now >= scanAt) {
            parkSlowLanes();
            scanAt = clock.now + (memory.waitingInLanes() >= limit ? RETRY : SCAN_INTERVAL_PER_LANE / 5 * lanes.count);
        }
        if (memory.waitingInLanes() >= limit) {
            clock.wakeBy(scanAt);
            return false;
        }
        return true;
    }

    /** Cuts failing and waiting lanes back to their heads, and then the longest of the slow ones until half the budget is free. */
    private void parkSlowLanes() {
        List<Lane> slow = new ArrayList<>();
        for (OwnedPartition partition : partitions.values()) {
            for (Lane lane : partition.lanes.all()) {
                if (lane.head != null && (lane.failure != null || (lane.isWaiting(clock.now) && !isNearlyDue(lane)))) {
                    trim(lane, lane.head.cost, isHeadNeeded(lane));
                }
                if (lane.head != null && isSlow(lane, lane.head)) {
                    slow.add(lane);
                }
            }
        }
        long excess = memory.waitingInLanes() - memory.laneBudget / 2;
        long cap = memory.laneBudget;
        while (cap > 0 && costAbove(slow, cap) < excess) {
            cap /= 2;
        }
        for (Lane lane : slow) {
            if (excess > 0 && lane.cost > cap) {
                trim(lane, cap, isHeadNeeded(lane));
            }
        }
    }

    /**
     * Call it often. While other subscribers wait for memory, one that stays over its read-ahead, as a single large message
     * makes it, drops every message that is not leased. So subscribers that are stuck take turns with those that wait.
     */
    void shareMemory(boolean othersWait) {
        if (!othersWait || memory.held() <= memory.readAhead()) {
            withinBudgetAt = clock.now;
        } else if (clock.now - withinBudgetAt >= ParkingRules.STUCK && memory.buffered() > memory.readAhead()) {
            withinBudgetAt = clock.now;
            memory.setEvicted(true);
            for (OwnedPartition partition : partitions.values()) {
                buffer.dropInbox(partition);
                partition.lanes.all().forEach(lane -> trim(lane, 0, lane.deadLettering));
            }
        }
    }

    private boolean isSlow(Lane lane, LaneEntry head) {
        return lane.isHeldUp()
                || lane.aside
                || clock.now - lane.movedAt >= BUSY
                || clock.now - head.admittedAt >= ParkingRules.STUCK;
    }

    private boolean isHeadNeeded(Lane lane) {
        return lane.deadLettering
                || (((lane.queued && !lane.aside) || isNearlyDue(lane)) && !lane.partition.isStopped());
    }

    private boolean isNearlyDue(Lane lane) {
        return lane.isWaiting(clock.now) && lane.wakeAt - lane.lead <= clock.now;
    }

    private static long costAbove(List<Lane> slow, long cap) {
        long above = 0;
        for (Lane lane : slow) {
            above += Math.max(0, lane.cost - cap);
        }
        return above;
    }

    /** Drops the entries beyond the cap, except those that are leased. */
    private void trim(Lane lane, long cap, boolean keepHead) {
        LaneEntry kept = null;
        long cost = 0;
        for (LaneEntry entry = lane.head; entry != null; kept = entry, entry = entry.next) {
            cost += entry.cost;
            if (cost > cap && entry.state == LaneEntry.State.WAITING && !(kept == null && keepHead)) {
                parkFrom(lane, kept, entry);
                lanes.schedule(lane);
                return;
            }
        }
    }

    private void parkFrom(Lane lane, @Nullable LaneEntry kept, LaneEntry first) {
        ParkedTail tail = parked.tailFrom(lane, first.offset);
        tail.setTimestamp(first.record.timestamp());
        ArrayDeque<LaneEntry> redriven = new ArrayDeque<>();
        while (lane.tail != kept) {
            LaneEntry entry = lanes.removeAfter(lane, kept);
            if (entry.redriven && entry.offset < tail.from) {
                redriven.addFirst(entry);
            } else {
                tail.addToRange(entry.offset, entry.offset, 1);
            }
            // An announced message has not run since its announcement, so there is nothing to hold against it.
            Suspicion suspicion = entry.suspicion.needsTrial() ? entry.suspicion : Suspicion.NONE;
            long deferredUntil = entry.deferredUntil(clock.wallMillis());
            if (entry.attempts > 0 || suspicion != Suspicion.NONE || deferredUntil > 0) {
                lane.partition.notes.put(entry.offset, new PastAttempts(entry.attempts, suspicion, deferredUntil));
            }
        }
        // They are added newest first, because they go in front of any that are parked already.
        redriven.forEach(entry -> tail.addRedriven(entry.offset));
    }
}
