package dev.sluice.server.catalog;

import dev.sluice.server.proto.GroupGeneration;

/** One server's hold on a shard, as a condition for a change. */
@FunctionalInterface
public interface Fence {
    /** Returns the latest generation of the servers' group in which the hold lasts. It throws UNAVAILABLE once the hold has ended. */
    GroupGeneration generation();
}
