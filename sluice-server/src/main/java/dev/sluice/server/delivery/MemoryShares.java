package dev.sluice.server.delivery;

/**
 * Divides the memory for messages among the running subscriptions. Those that hold none need little, so among many it goes to those that
 * do. The shares may add up to more for a second, which the server's budget bounds.
 *
 * @param running how many subscriptions have a subscriber
 * @param busy how many of those have held messages lately
 */
record MemoryShares(long budget, int running, int busy) {
    /** Up to this many subscriptions, each has an equal share, busy or not. */
    private static final int FEW = 16;

    /** A share that is smaller than this part of the budget would slow a subscription down in the second in which it wakes. */
    private static final int SMALLEST_IDLE_PART = 256;

    boolean isEqual() {
        return running <= FEW;
    }

    long of(boolean isBusy) {
        int parts = isBusy ? Math.max(busy, Math.min(running, FEW)) : Math.min(running, SMALLEST_IDLE_PART);
        return budget / Math.max(1, parts);
    }
}
