package dev.sluice.internal.engine;

import java.util.function.BiConsumer;

/** Maps the hashes of keys to times, and forgets those that have passed whenever it runs out of room. */
final class KeyRateTable {
    private static final int MIN_SLOTS = 64;

    /** It includes the times that have passed since the last {@link #purge}. */
    int size;

    private final long spread;

    /** Each slot is a hash and its time, side by side. A time of zero marks a free slot. */
    private long[] slots = new long[2 * MIN_SLOTS];

    /** The seed keeps chosen keys from crowding one slot. */
    KeyRateTable(long seed) {
        spread = seed | 1;
    }

    /** Returns zero for a key that has no time. */
    long get(long hash) {
        return slots[find(hash) + 1];
    }

    /** Makes the key's time at least this one, which must be above zero. */
    void raise(long hash, long time, long now) {
        int at = find(hash);
        size += slots[at + 1] == 0 ? 1 : 0;
        slots[at] = hash;
        slots[at + 1] = Math.max(slots[at + 1], time);
        if (size > slots.length / 4) {
            purge(now);
        }
    }

    private int find(long hash) {
        int at = (int) ((hash * spread) >>> 32) * 2 & (slots.length - 1);
        while (slots[at + 1] != 0 && slots[at] != hash) {
            at = (at + 2) & (slots.length - 1);
        }
        return at;
    }

    void purge(long now) {
        long[] old = slots;
        size = 0;
        for (int at = 0; at < old.length; at += 2) {
            size += old[at + 1] > now ? 1 : 0;
        }
        slots = new long[2 * Math.max(MIN_SLOTS, 2 * Integer.highestOneBit(3 * size))];
        for (int at = 0; at < old.length; at += 2) {
            if (old[at + 1] > now) {
                System.arraycopy(old, at, slots, find(old[at]), 2);
            }
        }
    }

    void forEachAfter(long time, BiConsumer<Long, Long> action) {
        for (int at = 0; at < slots.length; at += 2) {
            if (slots[at + 1] > time) {
                action.accept(slots[at], slots[at + 1]);
            }
        }
    }
}
