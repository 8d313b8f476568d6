package dev.sluice.internal.engine;

import java.util.PriorityQueue;

/**
 * Keeps a message that does not fit a receiver's byte limit from holding up those that do.
 *
 * <p>Such a message first waits at the front of the queue, so that smaller ones cannot use the room that it needs. If the
 * room does not come, the receiver's leases count as slow, and every message that cannot fit beside them is set aside until
 * they end. A message waits twice as long at each return, so leases that are slow but not stuck cannot starve it.
 */
final class LargeMessages extends EnginePart {
    private record Waiting(int bytes, Lane lane) implements Comparable<Waiting> {
        @Override
        public int compareTo(Waiting other) {
            return Integer.compare(bytes, other.bytes);
        }
    }

    /** A receiver with less than one part in so many free is full, and looking further for a message that fits is waste. */
    private static final int FREE_PART = 16;

    private static final int MAX_DOUBLINGS = 20;

    private final ReadyQueue ready;
    private final Leases leases;
    private final PriorityQueue<Waiting> smallestFirst = new PriorityQueue<>();

    LargeMessages(ReadyQueue ready, Leases leases) {
        super(ready);
        this.ready = ready;
        this.leases = leases;
    }

    boolean isEmpty() {
        return smallestFirst.isEmpty();
    }

    /** The first ready lane has this head, which is too large for the receiver now. Returns whether it was set aside. */
    boolean setAside(LaneEntry head, FlowControl flow) {
        Lane lane = head.lane;
        if (flow.maxBytes - flow.outstandingBytes <= flow.maxBytes / FREE_PART) {
            return false;
        }
        boolean waited = flow.fitsBesideSlow(head.bytes);
        if (waited
                && !flow.stopWaitingForRoom(config.sizes().roomWait() << lane.timesSetAside, leases.nextToken, clock)) {
            return false;
        }
        lane.setTimesSetAside(Math.max(1, Math.min(lane.timesSetAside + (waited ? 1 : 0), MAX_DOUBLINGS)));
        smallestFirst.add(new Waiting(head.bytes, ready.setAside(ready.removeFirst())));
        return true;
    }

    /** Puts one lane back at the front if this receiver could take it, unless such a lane is there already. */
    void bringBack(FlowControl flow) {
        for (Waiting next = smallestFirst.peek(); next != null; next = smallestFirst.peek()) {
            Lane first = ready.lanes.peekFirst();
            if (next.lane.aside && (!flow.fitsBesideSlow(next.bytes) || (first != null && first.timesSetAside > 0))) {
                return;
            }
            ready.bringBack(smallestFirst.remove().lane);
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

    void forget(OwnedPartition partition) {
        smallestFirst.removeIf(waiting -> waiting.lane.partition == partition);
    }
}
