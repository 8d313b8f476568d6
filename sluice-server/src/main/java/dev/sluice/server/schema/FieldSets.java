package dev.sluice.server.schema;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** One set of field indexes for each level of a message, so that millions of submessages allocate none. */
final class FieldSets {
    private final List<BitSet> byDepth = new ArrayList<>();

    BitSet empty(int depth) {
        while (byDepth.size() <= depth) {
            byDepth.add(new BitSet(0));
        }
        BitSet set = byDepth.get(depth);
        set.clear();
        return set;
    }
}
