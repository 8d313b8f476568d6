package dev.sluice.internal.engine;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.checkpoint.Ledger;
import dev.sluice.internal.checkpoint.Vitals;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Cuts checkpoints, and releases what waited for them. Every cut must be answered, with {@link #confirm} or {@link #fail},
 * before its partition is cut again.
 */
public final class Commits {
    static final String LEFT = "the partition left first";
    private static final long OUTBOX_LIMIT = 32 << 20;

    private final Engine engine;
    private long outboxCost;
    private long cutAt;

    /** The horizon runs ahead of the leases by this much or twice it, so that ordinary commits keep it up. */
    private long slack = Engine.SECOND;

    Commits(Engine engine) {
        this.engine = engine;
    }

    /** Cuts the partitions that have changed, or all. */
    public List<Cut> cut(boolean all) {
        cutAt = engine.now;
        List<Cut> cuts = new ArrayList<>();
        for (Partition found : engine.partitions()) {
            Partition partition = found.truncatedAt < 0 ? found : cutBack(found);
            if (all || partition.dirty) {
                // Leases go on being granted under the last horizon while this one is stored, so it may not shrink.
                long below = Math.max(partition.fetched, partition.coveredBelow);
                cuts.add(cut(partition, partition.unclean, horizon(partition, below, partition.wantedUntil)));
            }
        }
        return cuts;
    }

    /** The last cut of a tenure. It ends in the same step, so no ack can count and yet be left out. */
    public Cut release(Partition partition) {
        long until = 0;
        for (Lane lane : partition.lanes.all()) {
            for (Entry entry = lane.head; entry != null && entry.state != Entry.State.WAITING; entry = entry.next) {
                until = Math.max(until, entry.deadline);
            }
        }
        // Acks that are waiting end with the tenure.
        partition.pulse.overtaken = false;
        Cut cut = cut(partition, 0, horizon(partition, partition.frontier, until));
        engine.drop(partition, true);
        return cut;
    }

    private Cut cut(Partition partition, int unclean, Horizon horizon) {
        List<Output> outputs = partition.outbox;
        partition.outbox = new ArrayList<>();
        Vitals vitals = partition.pulse.read(engine, partition);
        return new Cut(partition, checkpoint(partition, unclean, horizon).with(vitals), outputs);
    }

    Checkpoint checkpoint(Partition partition, int unclean, Horizon horizon) {
        Ledger ledger = Ledgers.of(engine, partition, unclean == 0);
        boolean truncated = partition.truncatedAt >= 0;
        return new Checkpoint(
                truncated
                        ? partition.basis.with(partition.basis.cutoff().within(0, partition.truncatedAt))
                        : partition.basis,
                truncated ? ledger.cutAt(partition.truncatedAt) : ledger,
                truncated ? -1 : partition.leaderEpoch,
                unclean,
                horizon,
                partition.revivedBelow,
                Vitals.NONE);
    }

    /** Starts a truncated partition again from what still holds. */
    private Partition cutBack(Partition partition) {
        Horizon leased = horizon(partition, partition.frontier, partition.wantedUntil);
        return succeed(partition, checkpoint(partition, 0, leased));
    }

    /** Replaces a tenure. Acks that counted in the old one were accepted, so their outputs and waiters carry over. */
    Partition succeed(Partition partition, Checkpoint checkpoint) {
        List<Output> owed = partition.outbox;
        CompletableFuture<Long> waiters = partition.nextCommit;
        partition.outbox = new ArrayList<>();
        partition.nextCommit = null;
        Partition successor = engine.assign(partition.id, checkpoint);
        successor.outbox = owed;
        successor.nextCommit = waiters;
        successor.draining = partition.draining;
        return successor;
    }

    private Horizon horizon(Partition partition, long below, long until) {
        Horizon inherited =
                partition.inherited.until() > engine.wallOf(engine.now) ? partition.inherited : Horizon.NONE;
        if (!engine.rules.leaseHorizon()) {
            return inherited;
        }
        long wall = until > engine.now ? engine.wallOf(until) + 1 : 0;
        return new Horizon(
                Math.max(Math.max(below, partition.frontier), inherited.below()), Math.max(wall, inherited.until()));
    }

    /** As {@link #confirm(Cut)}. With a reason, only a part of the cut was stored, and those who wait are told so. */
    public void confirm(Cut cut, @Nullable String whyPartial) {
        if (whyPartial != null) {
            disappoint(cut.waiters, whyPartial);
        }
        confirm(cut);
    }

    public void confirm(Cut cut) {
        spend(cut.outputs);
        CompletableFuture<Long> waiters = cut.waiters;
        if (waiters != null) {
            engine.effects.later(() -> waiters.complete(cut.checkpoint.ledger().floor()));
        }
        Partition partition = cut.partition;
        if (partition.live) {
            // A horizon that slow commits have used up by the time it is stored would never let anything out.
            slack = Math.max(Engine.SECOND, Math.min(engine.now - cutAt, 10 * Engine.SECOND));
            boolean first = partition.confirmedCut == 0;
            partition.confirmedCut = cut.number;
            partition.coveredUntil = cut.leasedUntil;
            partition.coveredBelow = cut.checkpoint.horizon().below();
            engine.hunt.confirmed(partition, first);
            engine.reopen(partition);
            if (first) {
                engine.intake.replan();
            }
        }
    }

    /**
     * The cut was not stored, or may not have been. Its outputs must not have been.
     *
     * @param giveUp what to tell those who wait for it, or null to have them wait for the next
     */
    public void fail(Cut cut, @Nullable String giveUp) {
        Partition partition = cut.partition;
        if (partition.live) {
            partition.dirty = true;
            partition.outbox.addAll(0, cut.outputs);
        } else {
            spend(cut.outputs);
        }
        if (cut.waiters != null && partition.live && giveUp == null) {
            completeAfterNext(partition, cut.waiters);
        } else {
            disappoint(cut.waiters, giveUp == null ? LEFT : giveUp);
        }
    }

    /** Completes, with the floor, when all that counts in the partition now is stored. It is shared, so do not complete it. */
    public CompletableFuture<Long> next(Partition partition) {
        if (!partition.live) {
            return CompletableFuture.failedFuture(notStored(LEFT));
        }
        if (partition.nextCommit == null) {
            partition.nextCommit = new CompletableFuture<>();
            partition.dirty = true;
            engine.effects.commit();
        }
        return partition.nextCommit;
    }

    /** Acks, and completes the future when that has come to count and is stored. */
    public boolean ackDurably(Entry entry, long token, CompletableFuture<Long> stored) {
        if (!entry.isLeasedAs(token)) {
            return false;
        }
        entry.durable = stored;
        return engine.leases.ack(entry, token);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The outcome goes to the follower.
    void completeAfterNext(Partition partition, CompletableFuture<Long> follower) {
        CompletableFuture<Long> next = next(partition);
        engine.effects.later(() -> next.whenComplete((floor, failure) -> {
            if (failure == null) {
                follower.complete(floor);
            } else {
                follower.completeExceptionally(failure);
            }
        }));
    }

    void disappoint(Entry entry, String why) {
        disappoint(entry.durable, why);
        entry.durable = null;
    }

    private void disappoint(@Nullable CompletableFuture<Long> waiters, String why) {
        if (waiters != null) {
            engine.effects.later(() -> waiters.completeExceptionally(notStored(why)));
        }
    }

    private static SluiceException notStored(String why) {
        return new SluiceException("The commit was not confirmed: " + why);
    }

    /** Call in the step that settled the entry. */
    public void emit(Entry entry, List<ProducerRecord<byte[], byte[]>> records) {
        for (ProducerRecord<byte[], byte[]> record : records) {
            Output output = new Output(entry.offset, record);
            entry.partition().outbox.add(output);
            outboxCost += output.cost();
        }
        if (outboxCost > OUTBOX_LIMIT / 2) {
            engine.effects.commit();
        }
    }

    private void spend(List<Output> outputs) {
        for (Output output : outputs) {
            outboxCost -= output.cost();
        }
    }

    /** So much output is uncommitted that no more should be made. */
    boolean isBehind() {
        return outboxCost > OUTBOX_LIMIT;
    }

    /** Whether a lease may run to this time. If not, it asks for the commit that will allow it. */
    boolean cover(Partition partition, long deadline) {
        if (!engine.rules.leaseHorizon()) {
            return true;
        }
        if (deadline + slack > partition.wantedUntil) {
            partition.wantedUntil = deadline + 2 * slack;
            partition.dirty = true;
        }
        if (deadline > partition.coveredUntil) {
            engine.effects.commit();
            return false;
        }
        return true;
    }

    boolean covers(Fetched fetched) {
        return !engine.rules.leaseHorizon() || fetched.next <= fetched.partition.coveredBelow;
    }

    void coverFetched(Partition partition) {
        if (engine.rules.leaseHorizon()) {
            partition.dirty = true;
            engine.effects.commit();
        }
    }

    void forget(Partition partition) {
        spend(partition.outbox);
        partition.outbox = new ArrayList<>();
        disappoint(partition.nextCommit, LEFT);
        partition.nextCommit = null;
    }
}
