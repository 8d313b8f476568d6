package dev.sluice.internal.engine;

import java.util.BitSet;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The tokens of leases that ended without an ack. Once a message is settled, only this tells a repeat of the ack that settled
 * it from the late ack of an earlier delivery.
 *
 * <p>It is exact for at least the last two million leases. Older tokens may count as revoked although they were acked.
 */
final class RevokedLeases {
    private static final int PAGE = 1024;
    private static final int MAX_PAGES = 2048;

    private final NavigableMap<Long, BitSet> pages = new TreeMap<>();
    private long forgottenBelow;

    void add(long token) {
        if (token >= forgottenBelow) {
            pages.computeIfAbsent(token / PAGE, absent -> new BitSet()).set((int) (token % PAGE));
        }
        if (pages.size() > MAX_PAGES) {
            long oldest = pages.firstKey();
            pages.remove(oldest);
            forgottenBelow = (oldest + 1) * PAGE;
        }
    }

    boolean contains(long token) {
        BitSet page = pages.get(token / PAGE);
        return token < forgottenBelow || (page != null && page.get((int) (token % PAGE)));
    }
}
