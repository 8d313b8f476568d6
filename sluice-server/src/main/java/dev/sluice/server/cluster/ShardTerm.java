package dev.sluice.server.cluster;

import com.google.common.collect.Comparators;
import java.util.concurrent.atomic.AtomicReference;

/** One unbroken hold of one shard by this server. If the shard leaves and comes back, that is another term. */
final class ShardTerm {
    /** In the order in which a term passes through them. It may skip some. */
    enum Phase {
        /** The server has yet to read what the last holder wrote to the catalogue. */
        TAKING,
        ACTIVE,
        /** Its subscriptions are making their last commits. */
        CLOSING,
        ENDED
    }

    private final int shard;
    private final long number;
    private final AtomicReference<Phase> phase = new AtomicReference<>(Phase.TAKING);

    ShardTerm(int shard, long number) {
        this.shard = shard;
        this.number = number;
    }

    int shard() {
        return shard;
    }

    /** Tells it from this server's other terms. */
    long number() {
        return number;
    }

    boolean is(Phase expected) {
        return phase.get() == expected;
    }

    /** Does nothing if the term is further on. */
    void advanceTo(Phase next) {
        phase.accumulateAndGet(next, Comparators::max);
    }
}
