package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A partition's checkpoint on its way to Kafka, with the transactional output of the acks that are new in it. */
public final class PendingCommit {
    public final OwnedPartition partition;
    public final Checkpoint checkpoint;
    public final List<OutputRecord> outputs;

    final int number;
    final long leasesUntil;
    final @Nullable CompletableFuture<Long> waiters;

    PendingCommit(
            OwnedPartition partition,
            Checkpoint checkpoint,
            List<OutputRecord> outputs,
            @Nullable CompletableFuture<Long> waiters) {
        this.partition = partition;
        this.checkpoint = checkpoint;
        this.outputs = outputs;
        this.waiters = waiters;
        number = partition.commit.prepare();
        leasesUntil = partition.commit.wantedUntil;
    }
}
