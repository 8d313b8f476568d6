package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A checkpoint on its way to Kafka, with the outputs of the acks that are new in it. */
public final class Cut {
    public final Partition partition;
    public final Checkpoint checkpoint;
    public final List<Output> outputs;
    final int number;
    final long leasedUntil;
    final @Nullable CompletableFuture<Long> waiters;

    /** Takes from the partition what has gathered since its last cut. */
    Cut(Partition partition, Checkpoint checkpoint, List<Output> outputs) {
        this.partition = partition;
        this.checkpoint = checkpoint;
        this.outputs = outputs;
        number = ++partition.cuts;
        leasedUntil = partition.wantedUntil;
        waiters = partition.nextCommit;
        partition.nextCommit = null;
        partition.dirty = false;
    }
}
