package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What one partition has committed, and what waits for its next commit. */
final class CommitProgress {
    /** The partition has changed since its last checkpoint was taken. */
    boolean dirty = true;

    /** Commits are numbered from one. These are the numbers of the latest that was prepared and that was confirmed. */
    int prepared;

    int confirmed;

    /** The lease horizon that an earlier owner stored. */
    final Horizon inheritedHorizon;

    /** The lease horizon that Kafka holds now, with its time on the engine's clock. */
    long coveredUntil;

    long coveredBelow;

    // Written by LeaseHorizon: the time that the next commit will store.
    long wantedUntil;

    // Written by LeaseHorizon: the length of the lease that it last refused, or 0 if it has allowed one since.
    long refusedLease;

    // Written by Commits: the output of the acks that the next commit will store.
    List<OutputRecord> outbox = new ArrayList<>();

    // Written by CommitWaiters.
    @Nullable
    CompletableFuture<Long> waiters;

    CommitProgress(Horizon inheritedHorizon) {
        this.inheritedHorizon = inheritedHorizon;
    }

    void markDirty() {
        dirty = true;
    }

    /** Returns the number of the new commit. */
    int prepare() {
        dirty = false;
        return ++prepared;
    }

    void confirm(int number, long leasesBelow, long leasesUntil) {
        confirmed = number;
        coveredBelow = leasesBelow;
        coveredUntil = leasesUntil;
    }
}
