package dev.sluice.bench.library;

import java.io.Serializable;

/** A driver, the heap it gets, and whether it promises key order. */
public record Contender(Driver driver, int heapMegabytes, boolean ordered) implements Serializable {
    static final int SLUICE_HEAP = 256;
    static final int PEER_HEAP = 2048;

    public static Contender sluice(Driver driver) {
        return new Contender(driver, SLUICE_HEAP, true);
    }

    public static Contender peer(Driver driver) {
        return new Contender(driver, PEER_HEAP, true);
    }

    public Contender unordered() {
        return new Contender(driver, heapMegabytes, false);
    }
}
