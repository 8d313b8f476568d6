package dev.sluice.internal.history;

import java.util.List;

/** One published message, and where it stands in a {@link History}. */
public final class Sent {
    enum State {
        OWED,
        OUT,
        /** Acked, but behind an earlier message of its key. */
        OVERTAKING,
        SETTLED,
        /** Settled, but a fault allows it to come again. */
        IN_DOUBT
    }

    public final int partition;
    public final long offset;

    /** What it is ordered by, or null. */
    public final String key;

    /** All messages of its key, in log order. */
    final List<Sent> lane;

    final int place;
    State state = State.OWED;
    Object holder;
    boolean removed;

    Sent(int partition, long offset, String key, List<Sent> lane) {
        this.partition = partition;
        this.offset = offset;
        this.key = key;
        this.lane = lane;
        place = lane.size();
    }

    List<Sent> later() {
        return lane.subList(place + 1, lane.size());
    }

    public boolean isSettled() {
        return state == State.SETTLED || state == State.IN_DOUBT;
    }

    public boolean isSurelySettled() {
        return state == State.SETTLED;
    }

    public boolean isOvertaking() {
        return state == State.OVERTAKING;
    }

    public boolean isRemoved() {
        return removed;
    }

    /** It is still in the log, and nothing has taken it out of the subscription. */
    public boolean isOwed() {
        return !isSettled() && !removed;
    }

    /** The same object for all messages that are ordered together. */
    public Object lane() {
        return lane.get(0);
    }

    @Override
    public String toString() {
        return partition + "@" + offset + " of key " + key + " (" + state + (removed ? ", removed)" : ")");
    }
}
