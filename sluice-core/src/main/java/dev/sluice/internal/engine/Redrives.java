package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Ranges;
import java.util.List;

/**
 * Makes acked messages of a running partition unacked again.
 *
 * <p>They are in every checkpoint from the start. To deliver them, the partition must begin anew from its checkpoint, which makes its
 * leases stale. So it first stops leasing and waits for what is outstanding, as it does in a rebalance.
 */
final class Redrives extends EnginePart {
    private final PartitionRegistry registry;
    private final Commits commits;

    Redrives(PartitionRegistry registry, Commits commits) {
        super(registry);
        this.registry = registry;
        this.commits = commits;
    }

    void begin(OwnedPartition partition, Ranges offsets) {
        Ranges.Builder all = new Ranges.Builder();
        all.add(offsets, 0, Long.MAX_VALUE);
        all.add(partition.redriving, 0, Long.MAX_VALUE);
        partition.redriving = all.build();
        partition.redrivingSince = clock.now;
        registry.update(partition);
    }

    /** Begins anew the partitions that have waited long enough. Returns whether none is left. */
    boolean finish(long drainTimeout) {
        boolean finished = true;
        for (OwnedPartition partition : List.copyOf(partitions.values())) {
            if (partition.isRedriving() && partition.read.truncatedAt < 0 && hasWaited(partition, drainTimeout)) {
                registry.add(partition.id, commits.afterDrain(partition), true);
            } else if (partition.isRedriving()) {
                finished = false;
            }
        }
        return finished;
    }

    /** A message that has been out for the whole timeout already is not waited for, or each hung call would stop its partition. */
    private boolean hasWaited(OwnedPartition partition, long timeout) {
        if (partition.isDrained() || clock.now - partition.redrivingSince >= timeout) {
            return true;
        }
        for (Lane lane = partition.lanes.oldest(); lane != null; lane = lane.newer) {
            if (lane.leased > 0 && clock.now - lane.movedAt < timeout) {
                return false;
            }
        }
        return partition.deadLetters == 0;
    }
}
