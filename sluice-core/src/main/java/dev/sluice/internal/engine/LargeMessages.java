package dev.sluice.internal.engine;

import java.util.Comparator;
import java.util.PriorityQueue;

/**
 * Keeps a message that does not fit a taker's byte limit from holding up those that do.
 *
 * <p>Such a message first waits at the front of the queue, so that smaller ones cannot use the room that it needs. If the
 * room does not come, the taker's leases count as slow, and every message that cannot fit beside them is set aside until
 * they end. A message waits twice as long at each return, so leases that are slow but not stuck cannot starve it.
 */
final class LargeMessages {
    private record Waiting(int bytes, Lane lane) {}

    /** A taker with less than one part in so many free is full, and reading on to find a message that fits is waste. */
    private static final int FREE_PART = 16;

    private static final int MOST_DOUBLINGS = 20;

    private final Engine engine;
    private final PriorityQueue<Waiting> smallestFirst = new PriorityQueue<>(Comparator.comparingInt(Waiting::bytes));

    LargeMessages(Engine engine) {
        this.engine = engine;
    }

    boolean isEmpty() {
        return smallestFirst.isEmpty();
    }

    /** The first ready lane has this head, which is too large for the taker now. Returns whether it was set aside. */
    boolean setAside(Entry head, Taker taker) {
        Lane lane = head.lane;
        if (taker.maxBytes - taker.outstandingBytes <= taker.maxBytes / FREE_PART) {
            return false;
        }
        if (taker.fitsBesideSlow(head.bytes)) {
            if (!engine.picker.giveUpWaiting(taker, engine.rules.sizes().roomWait() << lane.timesSetAside)) {
                return false;
            }
            lane.timesSetAside = Math.min(lane.timesSetAside + 1, MOST_DOUBLINGS);
        }
        lane.timesSetAside = Math.max(1, lane.timesSetAside);
        smallestFirst.add(new Waiting(head.bytes, engine.lanes.setAsideFirst()));
        return true;
    }

    /** Puts one lane back at the front if this taker could take it, unless such a lane is there already. */
    void bringBack(Taker taker) {
        for (Waiting next = smallestFirst.peek(); next != null; next = smallestFirst.peek()) {
            Lane first = engine.lanes.ready.peekFirst();
            if (next.lane.aside && (!taker.fitsBesideSlow(next.bytes) || (first != null && first.timesSetAside > 0))) {
                return;
            }
            engine.lanes.bringBack(smallestFirst.remove().lane);
        }
    }

    /** Says what waits, given that something does. */
    String describe() {
        Waiting smallest = smallestFirst.element();
        int others = smallestFirst.size() - 1;
        return "a message of " + smallest.bytes + " bytes, at offset " + smallest.lane.floor() + " of "
                + smallest.lane.partition.id + ", does not fit the flow control until slow messages are settled"
                + (others == 0 ? "" : ", nor do " + others + " more") + "; smaller ones of other keys pass";
    }

    void forget(Partition partition) {
        smallestFirst.removeIf(waiting -> waiting.lane.partition == partition);
    }
}
