package dev.sluice.internal.engine;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** Frees memory by parking: it chooses the lanes, and drops their tails. {@link Parking} brings those back. */
final class Shedding {
    /** A lane that has moved this recently, and whose head has waited less than the second time, is merely busy. */
    private static final long STILL = 100 * Engine.MILLISECOND;

    static final long LAGGING = Engine.SECOND;
    private static final long RETRY = 20 * Engine.MILLISECOND;

    private final Engine engine;
    private long shedAt;
    private long withinBudgetAt;

    Shedding(Engine engine) {
        this.engine = engine;
    }

    /** Returns whether the lanes are below this much heap, after parking what can be parked. */
    boolean makeRoom(long limit) {
        if (engine.intake.waitingCost() < limit) {
            return true;
        }
        if (engine.now >= shedAt) {
            shed();
        }
        if (engine.intake.waitingCost() >= limit) {
            shedAt = engine.now < shedAt ? shedAt : engine.now + RETRY;
            engine.wakeBy(shedAt);
            return false;
        }
        return true;
    }

    /** Cuts failing lanes back to their heads, and then the longest of the slow ones until half the budget is free. */
    private void shed() {
        List<Lane> slow = new ArrayList<>();
        for (Partition partition : engine.partitions.values()) {
            for (Lane lane : partition.lanes.all()) {
                if (lane.head != null && lane.trouble != null) {
                    trim(lane, lane.head.cost);
                }
                if (lane.head != null && isSlow(lane, lane.head)) {
                    slow.add(lane);
                }
            }
        }
        long excess = engine.intake.waitingCost() - engine.intake.laneBudget / 2;
        long cap = engine.intake.laneBudget;
        while (cap > 0 && costAbove(slow, cap) < excess) {
            cap /= 2;
        }
        for (Lane lane : slow) {
            if (excess > 0 && lane.cost > cap) {
                trim(lane, cap);
            }
        }
    }

    /**
     * Call it often while others need this subscriber's memory. One that stays over its read-ahead, as a single large message
     * makes it, drops every message that is not leased. So subscribers that are stuck take turns with those that wait.
     */
    void evictExcess() {
        Intake intake = engine.intake;
        if (engine.heldBytes() <= intake.readAhead()) {
            withinBudgetAt = engine.now;
        } else if (engine.now - withinBudgetAt >= LAGGING && intake.bufferedCost() > intake.readAhead()) {
            withinBudgetAt = engine.now;
            intake.evicted = true;
            for (Partition partition : engine.partitions.values()) {
                intake.readAgainLater(partition);
                partition.lanes.all().forEach(lane -> trim(lane, 0, lane.burying));
            }
        }
    }

    /** Call it often while nobody needs the memory, so that a message which arrives in a shortage has its full time. */
    void postponeEviction() {
        withinBudgetAt = engine.now;
    }

    private boolean isSlow(Lane lane, Entry head) {
        return lane.trouble != null
                || lane.aside
                || engine.now - lane.movedAt >= STILL
                || engine.now - head.admittedAt >= LAGGING;
    }

    private static long costAbove(List<Lane> lanes, long cap) {
        long above = 0;
        for (Lane lane : lanes) {
            above += Math.max(0, lane.cost - cap);
        }
        return above;
    }

    /** Drops the entries beyond the cap, but for those that are out or about to be. */
    private void trim(Lane lane, long cap) {
        trim(lane, cap, lane.burying || (lane.queued && !lane.aside && !lane.partition.paused));
    }

    private void trim(Lane lane, long cap, boolean headNeeded) {
        Entry kept = null;
        Entry first = lane.head;
        for (long cost = 0; first != null; kept = first, first = first.next) {
            cost += first.cost;
            if (cost > cap && first.state == Entry.State.WAITING && !(kept == null && headNeeded)) {
                break;
            }
        }
        if (first == null) {
            return;
        }
        if (kept == null) {
            lane.head = null;
        } else {
            kept.next = null;
        }
        lane.tail = kept;
        leaveBehind(lane, first);
        engine.lanes.schedule(lane);
    }

    private void leaveBehind(Lane lane, Entry first) {
        ParkedTail parked = lane.parked == null ? new ParkedTail() : lane.parked;
        lane.parked = parked;
        parked.timestamp = first.record.timestamp();
        ArrayDeque<Entry> revived = new ArrayDeque<>();
        for (Entry entry = first, next; entry != null; entry = next) {
            next = entry.next;
            entry.next = null;
            entry.state = Entry.State.GONE;
            if (entry.revived && entry.offset < parked.from) {
                revived.addFirst(entry);
            } else {
                parked.addToRange(entry.offset);
            }
            engine.lanes.account(lane, -1, -entry.cost);
            // It has not run since it was announced, so there is nothing to hold against it.
            Suspicion suspicion = entry.suspicion.needsTrial() ? entry.suspicion : Suspicion.NONE;
            if (entry.attempts > 0 || suspicion != Suspicion.NONE) {
                lane.partition.notes.put(entry.offset, new PastAttempts(entry.attempts, suspicion));
            }
        }
        // Newest first, because they go in front of any that are parked already.
        revived.forEach(entry -> parked.addRevived(entry.offset));
    }
}
