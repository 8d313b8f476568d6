package dev.sluice.internal.engine;

import java.util.function.LongConsumer;

/** Rising offsets, at eight bytes each. */
final class OffsetQueue {
    private long[] offsets = new long[2];
    private int first;
    private int size;

    int size() {
        return size;
    }

    /** The lowest, or {@link Long#MAX_VALUE} if there is none. */
    long peek() {
        return size == 0 ? Long.MAX_VALUE : offsets[first];
    }

    /** Adds an offset that is above all the others, or below them all. */
    void add(long offset) {
        if (size == offsets.length) {
            long[] larger = new long[2 * size];
            for (int i = 0; i < size; i++) {
                larger[i] = offsets[slot(i)];
            }
            offsets = larger;
            first = 0;
        }
        if (size > 0 && offset > offsets[slot(size - 1)]) {
            offsets[slot(size++)] = offset;
        } else {
            first = slot(-1);
            offsets[first] = offset;
            size++;
        }
    }

    /** Returns how many it removed. */
    int removeBelow(long offset) {
        int before = size;
        for (; peek() < offset; size--) {
            first = slot(1);
        }
        return before - size;
    }

    void forEach(LongConsumer action) {
        for (int i = 0; i < size; i++) {
            action.accept(offsets[slot(i)]);
        }
    }

    private int slot(int index) {
        return (first + index) & (offsets.length - 1);
    }
}
