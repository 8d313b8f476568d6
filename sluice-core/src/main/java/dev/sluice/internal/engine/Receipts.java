package dev.sluice.internal.engine;

import dev.sluice.Receipt;
import dev.sluice.Receipt.Result;
import dev.sluice.internal.checkpoint.Checkpoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Finds deliveries by their receipts, for takers that hold no handle. */
public final class Receipts {
    final RevokedLeases revoked = new RevokedLeases();
    private final Engine engine;

    /** The last one found. Receipts mostly come in a run's order, so the next is usually just behind it. */
    private @Nullable Entry cursor;

    Receipts(Engine engine) {
        this.engine = engine;
    }

    public Result ack(Receipt receipt) {
        Partition partition = engine.partitions.get(receipt.partition());
        if (partition == null
                || (receipt.token() >= engine.leases.firstToken && receipt.token() < partition.firstToken)) {
            return Result.STALE;
        }
        Entry entry = find(partition, receipt);
        if (entry == null) {
            boolean counts = isSettled(partition, receipt)
                    && (!engine.rules.leaseHorizon() || mayHaveSettledIt(partition, receipt));
            return counts ? Result.DONE : Result.STALE;
        }
        boolean first = entry == entry.lane.head;
        if (engine.rules.leaseHorizon()) {
            if (!entry.isLeasedAs(receipt.token())) {
                return Result.STALE;
            }
            if (!first) {
                return Result.OUT_OF_ORDER;
            }
        } else if (entry.state == Entry.State.ACKED) {
            return Result.DONE;
        } else if (!isOwn(partition, receipt) || entry.lane.burying || (entry.state == Entry.State.WAITING && !first)) {
            return Result.STALE;
        }
        engine.leases.accept(entry);
        return Result.DONE;
    }

    public Result extend(Receipt receipt, long lease) {
        Entry entry = find(receipt);
        boolean done = entry != null
                && (lease == 0
                        ? engine.leases.nack(entry, receipt.token(), "it was nacked", Leases.BACKOFF)
                        : engine.leases.extend(entry, receipt.token(), lease));
        return done ? Result.DONE : Result.STALE;
    }

    /** Whether the partition's lease horizon is stored as far as this lease would run. */
    public boolean isCovered(Partition partition, long lease) {
        return lease > 0 && engine.now + lease <= partition.coveredUntil;
    }

    /** Every partition's checkpoint, as it would be if these were acked. */
    public Map<TopicPartition, Checkpoint> checkpointsAfter(List<Receipt> receipts) {
        List<Entry> asAcked = new ArrayList<>(receipts.size());
        for (Receipt receipt : receipts) {
            Entry entry = find(receipt);
            if (entry != null && entry.isLeasedAs(receipt.token())) {
                entry.asAcked = true;
                asAcked.add(entry);
            }
        }
        Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
        for (Partition partition : engine.partitions.values()) {
            checkpoints.put(partition.id, engine.commits.checkpoint(partition, 0, Checkpoint.Horizon.NONE));
        }
        asAcked.forEach(entry -> entry.asAcked = false);
        return checkpoints;
    }

    private boolean isOwn(Partition partition, Receipt receipt) {
        return receipt.token() >= partition.firstToken && receipt.token() < engine.leases.nextToken;
    }

    /** An earlier owner's lease can have settled a message only if that was settled when this owner began. */
    private boolean mayHaveSettledIt(Partition partition, Receipt receipt) {
        if (isOwn(partition, receipt)) {
            return !revoked.contains(receipt.token());
        }
        long offset = receipt.offset();
        return offset < partition.restoredFrontier
                && !partition.restored.contains(offset)
                && offset < partition.restoredParkedFrom.getOrDefault(receipt.lane(), Long.MAX_VALUE);
    }

    private static boolean isSettled(Partition partition, Receipt receipt) {
        long offset = receipt.offset();
        Lane lane = partition.lanes.get(receipt.lane());
        return offset < partition.frontier
                && !(offset >= partition.position && partition.restored.contains(offset))
                && (lane == null || offset < lane.floor());
    }

    private @Nullable Entry find(Receipt receipt) {
        Partition partition = engine.partitions.get(receipt.partition());
        return partition == null ? null : find(partition, receipt);
    }

    private @Nullable Entry find(Partition partition, Receipt receipt) {
        Lane lane = partition.lanes.get(receipt.lane());
        if (lane == null) {
            return null;
        }
        Entry entry = cursor;
        if (entry == null || entry.lane != lane || entry.state == Entry.State.GONE || entry.offset > receipt.offset()) {
            entry = lane.head;
        }
        // Only a lane's first entries have ever been out, so a false receipt cannot cause a long walk.
        while (entry != null && entry.offset < receipt.offset() && entry.token != 0) {
            entry = entry.next;
        }
        cursor = entry;
        return entry != null && entry.offset == receipt.offset() ? entry : null;
    }
}
