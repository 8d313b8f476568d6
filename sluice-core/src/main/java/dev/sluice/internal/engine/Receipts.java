package dev.sluice.internal.engine;

import dev.sluice.Receipt;
import dev.sluice.Receipt.Result;
import org.jspecify.annotations.Nullable;

/** Finds and acks deliveries by their receipts, for clients in other processes, which hold no handle. */
final class Receipts extends EnginePart {
    private final Leases leases;

    /** The last entry that was found. Receipts mostly come in the order of a run, so the next one is usually just behind it. */
    private @Nullable LaneEntry cursor;

    Receipts(Leases leases) {
        super(leases);
        this.leases = leases;
    }

    Result ack(Receipt receipt) {
        OwnedPartition partition = partitions.get(receipt.partition());
        if (partition == null || (receipt.token() >= leases.firstToken && receipt.token() < partition.firstToken)) {
            return Result.STALE;
        }
        LaneEntry entry = find(partition, receipt);
        if (entry == null) {
            boolean counts =
                    isSettled(partition, receipt) && (!config.leaseHorizon() || mayHaveSettledIt(partition, receipt));
            return counts ? Result.DONE : Result.STALE;
        }
        boolean first = entry == entry.lane.head;
        if (config.leaseHorizon()) {
            if (!entry.isLeasedAs(receipt.token())) {
                return Result.STALE;
            }
            if (!first) {
                return Result.OUT_OF_ORDER;
            }
        } else if (entry.state == LaneEntry.State.ACKED) {
            return Result.DONE;
        } else if (!isOwn(partition, receipt)
                || entry.lane.deadLettering
                || (entry.state == LaneEntry.State.WAITING && !first)) {
            return Result.STALE;
        }
        leases.accept(entry);
        return Result.DONE;
    }

    private boolean isOwn(OwnedPartition partition, Receipt receipt) {
        return receipt.token() >= partition.firstToken && receipt.token() < leases.nextToken;
    }

    /** An earlier owner's lease can have settled a message only if the message was settled when this owner began. */
    private boolean mayHaveSettledIt(OwnedPartition partition, Receipt receipt) {
        if (isOwn(partition, receipt)) {
            return !leases.revoked.contains(receipt.token());
        }
        ReadProgress read = partition.read;
        long offset = receipt.offset();
        return offset < read.restoredFrontier
                && !read.restored.contains(offset)
                && offset < read.restoredParkedFrom.getOrDefault(receipt.lane(), Long.MAX_VALUE);
    }

    private static boolean isSettled(OwnedPartition partition, Receipt receipt) {
        long offset = receipt.offset();
        Lane lane = partition.lanes.get(receipt.lane());
        return offset < partition.read.frontier
                && !(offset >= partition.read.position && partition.read.restored.contains(offset))
                && (lane == null || offset < lane.floor());
    }

    /** Returns the receipt's message if that very lease still holds. */
    @Nullable
    LaneEntry findLeased(Receipt receipt) {
        OwnedPartition partition = partitions.get(receipt.partition());
        LaneEntry entry = partition == null ? null : find(partition, receipt);
        return entry != null && entry.isLeasedAs(receipt.token()) ? entry : null;
    }

    private @Nullable LaneEntry find(OwnedPartition partition, Receipt receipt) {
        Lane lane = partition.lanes.get(receipt.lane());
        if (lane == null) {
            return null;
        }
        LaneEntry entry = cursor;
        if (entry == null
                || entry.lane != lane
                || entry.state == LaneEntry.State.GONE
                || entry.offset > receipt.offset()) {
            entry = lane.head;
        }
        // Only a lane's first entries have ever been leased, so a false receipt cannot cause a long walk.
        while (entry != null && entry.offset < receipt.offset() && entry.token != 0) {
            entry = entry.next;
        }
        cursor = entry;
        return entry != null && entry.offset == receipt.offset() ? entry : null;
    }
}
