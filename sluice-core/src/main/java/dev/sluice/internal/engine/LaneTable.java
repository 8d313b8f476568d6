package dev.sluice.internal.engine;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A partition's lanes by hash. A {@code HashMap} would box a key and make a node for nearly every message. */
final class LaneTable {
    private static final int MIN_SLOTS = 64;
    private static final int MAX_IDLE_SLOTS = 4096;

    private final long spread;
    private @Nullable Lane[] slots = new Lane[MIN_SLOTS];
    private int size;
    private @Nullable Lane oldest;
    private @Nullable Lane newest;

    /** The seed keeps chosen keys from crowding one slot. */
    LaneTable(long seed) {
        spread = seed | 1;
    }

    /** Returns the first of a list that goes on by {@link Lane#newer}, which is nearly the order of the lanes' offsets. */
    @Nullable
    Lane oldest() {
        return oldest;
    }

    @Nullable
    Lane get(long hash) {
        Lane lane = slots[slot(hash)];
        while (lane != null && lane.hash != hash) {
            lane = lane.chain;
        }
        return lane;
    }

    void add(Lane lane) {
        if (size == slots.length / 4) {
            resize(slots.length * 2);
        }
        link(lane);
        lane.older = newest;
        if (newest != null) {
            newest.newer = lane;
        } else {
            oldest = lane;
        }
        newest = lane;
        size++;
    }

    /** Returns false if this very lane was not here. */
    boolean remove(Lane lane) {
        int slot = slot(lane.hash);
        Lane before = null;
        for (Lane at = slots[slot]; at != null; before = at, at = at.chain) {
            if (at == lane) {
                if (before == null) {
                    slots[slot] = lane.chain;
                } else {
                    before.chain = lane.chain;
                }
                lane.chain = null;
                unlist(lane);
                size--;
                if (slots.length > MAX_IDLE_SLOTS && size < slots.length / 64) {
                    resize(slots.length / 4);
                }
                return true;
            }
        }
        return false;
    }

    private void unlist(Lane lane) {
        if (lane.older == null) {
            oldest = lane.newer;
        } else {
            lane.older.newer = lane.newer;
        }
        if (lane.newer == null) {
            newest = lane.older;
        } else {
            lane.newer.older = lane.older;
        }
        lane.older = null;
        lane.newer = null;
    }

    /** Returns a copy, oldest first, so that the caller may add and remove lanes while it goes through them. */
    List<Lane> all() {
        Lane[] all = new Lane[size];
        int at = size;
        for (Lane lane = newest; lane != null; lane = lane.older) {
            all[--at] = lane;
        }
        return Arrays.asList(all);
    }

    private void resize(int length) {
        List<Lane> all = all();
        slots = new Lane[length];
        all.forEach(this::link);
    }

    private void link(Lane lane) {
        int slot = slot(lane.hash);
        lane.chain = slots[slot];
        slots[slot] = lane;
    }

    /** Up to 256 hashes in a row get slots in a row. */
    private int slot(long hash) {
        return (int) (hash + (((hash >>> 8) * spread) >>> 40)) & (slots.length - 1);
    }
}
