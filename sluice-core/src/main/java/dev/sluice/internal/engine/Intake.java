package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Ranges;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * Holds what the reader fetched, and admits it to lanes only as takers need it. Few lanes then exist at a time, so they stay
 * in the processor's cache and checkpoints stay small.
 */
public final class Intake {
    private static final long MAX_INBOX = 8 << 20;

    private final Engine engine;
    private final ArrayDeque<Partition> feeding = new ArrayDeque<>();
    private long inboxLimit;
    private long inboxCost;
    private int planVersion;

    /** What waited was dropped to free memory, so nothing is read until a taker asks for more. */
    boolean evicted;

    /** The part of the read-ahead budget that is for lanes. */
    long laneBudget;

    /** Grants until the next admission. Without it, retries that never let the queue empty would starve new keys. */
    int grantsUntilDue;

    Intake(Engine engine, long readAhead) {
        this.engine = engine;
        split(readAhead);
    }

    private void split(long readAhead) {
        inboxLimit = Math.max(1, Math.min(readAhead / 4, MAX_INBOX));
        laneBudget = Math.max(1, readAhead - inboxLimit);
    }

    public void readAhead(long bytes) {
        split(bytes);
        engine.partitions().forEach(engine::reopen);
        engine.effects.room();
    }

    /** Changes whenever the plan does, other than by what the reader itself offers. */
    public int planVersion() {
        return planVersion;
    }

    public List<Want> plan() {
        List<Want> plan = new ArrayList<>();
        for (Partition partition : engine.partitions.values()) {
            int epoch = partition.leaderEpoch;
            for (Fetched fetched : partition.inbox) {
                epoch = fetched.next > partition.frontier ? fetched.epochAfter(epoch) : epoch;
            }
            plan.add(new Want(partition, partition.fetched, epoch, partition.isOpen() && !partition.held));
        }
        return plan;
    }

    public void replan() {
        planVersion++;
        engine.effects.replan();
    }

    public boolean hasRoom() {
        return inboxCost < inboxLimit && !evicted;
    }

    /** Takes the stretch if it is the one that the plan asks for. */
    public void offer(Fetched fetched) {
        Partition partition = fetched.partition;
        if (!partition.live || partition.truncatedAt >= 0 || fetched.from != partition.fetched) {
            replan();
            return;
        }
        if (diverges(fetched)) {
            return;
        }
        // A stretch with no message costs nothing in the budget, so a row of them must not grow.
        if (partition.inbox.isEmpty() || !partition.inbox.getLast().absorb(fetched)) {
            partition.inbox.addLast(fetched);
        }
        account(partition, fetched.cost);
        partition.fetched = fetched.next;
        engine.tally.filtered += fetched.filtered;
        partition.filteredBelow = Math.max(partition.filteredBelow, fetched.next);
        countLost(partition, fetched.expired());
        long needed = partition.restored.ceiling(fetched.next, partition.frontier);
        if (needed - fetched.next > engine.rules.sizes().skip()) {
            partition.fetched = needed;
            replan();
        }
        engine.commits.coverFetched(partition);
        reconsider(partition);
        finishEmpty(partition);
    }

    /** A record below the frontier from a later leader than the frontier's is not the one that was acked. */
    boolean diverges(Fetched fetched) {
        Partition partition = fetched.partition;
        for (Entry entry = fetched.first; entry != null && entry.offset < partition.frontier; entry = entry.next) {
            if (partition.leaderEpoch >= 0 && entry.record.leaderEpoch().orElse(-1) > partition.leaderEpoch) {
                truncate(partition, entry.offset);
                return true;
            }
        }
        return false;
    }

    /** The log no longer holds what was read from this offset on. The next cut takes the ledger back there. */
    public void truncate(Partition partition, long offset) {
        partition.truncatedAt = partition.truncatedAt < 0 ? offset : Math.min(offset, partition.truncatedAt);
        replan();
        engine.effects.commit();
    }

    /** Retention has overtaken the reader. Returns how many unacked offsets that removed. */
    public long expire(Partition partition, long from, long logStart) {
        if (!partition.live || from != partition.fetched) {
            return 0;
        }
        Ranges.Builder removed = new Ranges.Builder();
        removed.add(from, logStart);
        long lost = countLost(partition, removed.build());
        offer(new Fetched(partition, from, logStart, Fetched.EXPIRED));
        replan();
        return lost;
    }

    /** Counts those of these unread offsets that are unacked and were not counted before, and returns how many. */
    private long countLost(Partition partition, Ranges gone) {
        if (gone.count() == 0) {
            return 0;
        }
        Ranges.Builder all = new Ranges.Builder();
        all.add(partition.countedLost, partition.position, Long.MAX_VALUE);
        long before = unacked(partition, all.build());
        all.add(gone, 0, Long.MAX_VALUE);
        partition.countedLost = all.build();
        long lost = unacked(partition, partition.countedLost) - before;
        engine.tally.lostToRetention += lost;
        return lost;
    }

    /** How many of these unread offsets are unacked, apart from those of parked keys. */
    private static long unacked(Partition partition, Ranges offsets) {
        long unacked = offsets.size(partition.frontier, Long.MAX_VALUE);
        for (int i = 0; i < offsets.count(); i++) {
            unacked += partition.restored.size(offsets.start(i), offsets.end(i));
        }
        return unacked;
    }

    /** Call when a partition may have become able, or unable, to take more. */
    void reconsider(Partition partition) {
        long share = laneBudget / engine.partitions.size();
        boolean hold = partition.paused
                || (engine.rules.singleLane() && partition.laneCost > (partition.held ? share / 2 : share));
        if (hold != partition.held) {
            partition.held = hold;
            replan();
        }
        if (hold || partition.draining) {
            spareInbox(partition);
        } else if (!partition.feeding && !partition.inbox.isEmpty()) {
            partition.feeding = true;
            feeding.addLast(partition);
        }
    }

    /** A partition that stands still gives up what it has in the inbox, if that would crowd out the others. */
    private void spareInbox(Partition partition) {
        if (partition.inboxCost > inboxLimit / 2 / engine.partitions.size()) {
            readAgainLater(partition);
        }
    }

    void readAgainLater(Partition partition) {
        clearInbox(partition);
        partition.fetched = partition.restored.ceiling(partition.position, partition.frontier);
    }

    long readAhead() {
        return inboxLimit + laneBudget;
    }

    private void clearInbox(Partition partition) {
        partition.inbox.clear();
        account(partition, -partition.inboxCost);
        replan();
    }

    /** Whether {@link #admit} has anything to try. */
    boolean isWaiting() {
        return !feeding.isEmpty() || evicted;
    }

    /** Lets in one turn of retries and one chunk of new messages. Returns false if neither can move now. */
    boolean admit() {
        if (evicted) {
            evicted = false;
            engine.effects.room();
            engine.partitions.values().forEach(engine.parking::reconsider);
        }
        boolean retried = engine.lanes.admitRetries();
        boolean moved = admitChunk() || retried;
        grantsUntilDue = Math.max(engine.rules.sizes().chunk(), moved ? engine.lanes.ready.size() : 0);
        return moved;
    }

    private boolean admitChunk() {
        if (feeding.isEmpty() || !engine.admissionLimits.allowChunk()) {
            return false;
        }
        for (Partition partition = feeding.pollFirst(); partition != null; partition = feeding.pollFirst()) {
            partition.feeding = false;
            Fetched fetched = partition.inbox.peekFirst();
            if (partition.held || partition.draining) {
                spareInbox(partition);
            } else if (fetched != null
                    && partition.isOpen()
                    && partition.gated.isEmpty()
                    && engine.commits.covers(fetched)) {
                admit(fetched);
                reconsider(partition);
                engine.admissionLimits.admitted();
                return true;
            }
        }
        return false;
    }

    private void admit(Fetched fetched) {
        Partition partition = fetched.partition;
        long before = fetched.cost;
        Entry last = null;
        for (int left = engine.rules.sizes().chunk(); left > 0; left--) {
            Entry entry = fetched.poll();
            if (entry == null) {
                break;
            }
            if (entry.offset >= partition.frontier || partition.restored.contains(entry.offset)) {
                place(partition, entry);
            }
            last = entry;
            if (!engine.shedding.makeRoom(laneBudget)) {
                break;
            }
        }
        account(partition, fetched.cost - before);
        if (last != null) {
            int epoch = last.record.leaderEpoch().orElse(-1);
            reach(partition, last.offset + 1, Math.max(partition.leaderEpoch, epoch));
        }
        finishEmpty(partition);
    }

    private void place(Partition partition, Entry entry) {
        Lane lane = partition.lanes.get(entry.hash);
        if (lane == null) {
            lane = engine.lanes.open(partition, entry.hash);
        }
        entry.revived = entry.offset < partition.revivedBelow;
        ParkedTail parked = lane.parked;
        if (parked != null && !(entry.revived && entry.offset < parked.from)) {
            parked.addToRange(parked.hasRange() ? Math.max(parked.from, entry.offset) : entry.offset);
        } else if (parked != null && parked.revivedCount() > 0) {
            parked.addRevived(entry.offset);
        } else {
            engine.lanes.append(lane, entry);
            engine.lanes.schedule(lane);
        }
    }

    /** No taker will come for a stretch with no message in it, yet the commit should move. */
    private void finishEmpty(Partition partition) {
        while (!partition.inbox.isEmpty() && partition.inbox.getFirst().first == null) {
            Fetched fetched = partition.inbox.removeFirst();
            reach(partition, fetched.next, fetched.epochAfter(partition.leaderEpoch));
        }
    }

    private void reach(Partition partition, long position, int leaderEpoch) {
        boolean wasReviving = partition.isReviving();
        partition.position = position;
        partition.dirty = true;
        if (position > partition.frontier) {
            partition.frontier = position;
            partition.leaderEpoch = leaderEpoch;
        }
        if (wasReviving && !partition.isReviving()) {
            partition.lanes.all().forEach(engine.parking::notice);
        }
    }

    private void account(Partition partition, long cost) {
        boolean hadRoom = inboxCost < inboxLimit / 2 + 1;
        partition.inboxCost += cost;
        inboxCost += cost;
        if (!hadRoom && inboxCost < inboxLimit / 2 + 1) {
            engine.effects.room();
        }
    }

    /** The heap taken by entries that wait in lanes. */
    long waitingCost() {
        return engine.lanes.cost - engine.leases.outstandingCost;
    }

    long bufferedCost() {
        return waitingCost() + inboxCost;
    }

    boolean isFull() {
        return waitingCost() >= laneBudget;
    }

    void forget(Partition partition) {
        feeding.remove(partition);
        clearInbox(partition);
    }
}
