package dev.sluice.internal.engine;

/**
 * What an engine is told once. Times are in nanoseconds.
 *
 * @param maxAttempts failures before a message is dead-lettered; {@link Integer#MAX_VALUE} for never
 * @param singleLane a partition has only one key, so reading past a blocked one is pointless
 * @param leaseHorizon leases are covered by a commit before they are granted
 * @param huntKillers look for a message that kills the process, after repeated unclean starts
 */
public record Rules(
        long firstBackoff,
        long longestBackoff,
        int maxAttempts,
        boolean singleLane,
        boolean leaseHorizon,
        boolean huntKillers,
        Sizes sizes) {

    /**
     * Thresholds that the simulation shrinks, to reach with few messages what takes many in production.
     *
     * @param chunk messages moved from the inbox into lanes at a time
     * @param maxStuckKeys intake pauses while this many keys are waiting
     * @param summary a lane this long is checkpointed as a parked key, and not offset by offset
     * @param skip a reader seeks past a stretch of this many offsets that it has no use for
     * @param outage this many first attempts failing in a row slow the intake
     * @param roomWait how long a taker's leases are first waited for, when they leave too little room for what comes next
     */
    public record Sizes(int chunk, int maxStuckKeys, int summary, int skip, int outage, long roomWait) {
        public static final Sizes DEFAULT = new Sizes(256, 120_000, 32, 5_000, 1_000, Engine.SECOND);
    }
}
