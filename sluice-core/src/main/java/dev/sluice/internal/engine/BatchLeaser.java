package dev.sluice.internal.engine;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Leases many messages at once, for a poll or a batch. The messages of one key among them are a run, and are in order. */
final class BatchLeaser extends EnginePart {
    private final ReadyQueue ready;
    private final Admission admission;
    private final LeaseHorizon horizon;
    private final Leases leases;
    private final CrashLoopDetector crashes;
    private final LanePicker picker;
    private final DueTimes due;

    BatchLeaser(
            ReadyQueue ready,
            Admission admission,
            LeaseHorizon horizon,
            Leases leases,
            CrashLoopDetector crashes,
            LanePicker picker,
            DueTimes due) {
        super(ready);
        this.ready = ready;
        this.admission = admission;
        this.horizon = horizon;
        this.leases = leases;
        this.crashes = crashes;
        this.picker = picker;
        this.due = due;
    }

    /** See {@link Engine#takeRuns}. */
    void take(FlowControl flow, int maxMessages, long maxBytes, boolean oneCall, List<LaneEntry> into) {
        long bytes = 0;
        int most = maxMessages;
        boolean open = true;
        while (open && into.size() < most) {
            LaneEntry entry = next(flow);
            if (entry == null || (!into.isEmpty() && (entry.solo || bytes + entry.bytes > maxBytes))) {
                break;
            }
            most = entry.lane.batchLimit > 0 ? Math.min(most, entry.lane.batchLimit) : most;
            if (into.size() >= most) {
                break;
            }
            if (entry.lane.leased == 0) {
                ready.removeFirst();
            }
            int room = Math.min(flow.perKey, most - into.size());
            LaneEntry last;
            do {
                leases.grant(entry, flow);
                into.add(entry);
                if (!oneCall) {
                    due.delivered(entry, clock.now);
                }
                bytes += entry.bytes;
                open = !entry.solo && (oneCall || leases.rate.allows(clock.now));
                last = entry;
                entry = entry.next;
            } while (open && --room > 0 && entry != null && mayFollow(last, entry, flow, maxBytes - bytes));
            if (entry != null) {
                ready.noteSuccessorOf(last);
            }
        }
        if (oneCall && into.size() > 1) {
            leases.markAsBatch(into);
        }
    }

    /** Returns the message that continues one of the receiver's runs, or else the head of a ready lane. */
    private @Nullable LaneEntry next(FlowControl flow) {
        LaneEntry entry = continuation(flow);
        entry = entry == null ? picker.peek(flow) : entry;
        // Looking for a ready lane admits messages, which may continue a run.
        return entry == null ? continuation(flow) : entry;
    }

    private @Nullable LaneEntry continuation(FlowControl flow) {
        if (!flow.sequential || crashes.isInTrial()) {
            return null;
        }
        for (LaneEntry end = ready.runEnds.peekFirst(); end != null; end = ready.runEnds.peekFirst()) {
            LaneEntry entry = end.next;
            OwnedPartition partition = end.partition();
            if (end.holder == flow
                    && entry != null
                    && end.lane.failure == null
                    && partition.mayLease()
                    && !partition.stats.overtaken
                    && mayFollow(end, entry, flow, Long.MAX_VALUE)
                    && !end.solo
                    && !crashes.isWatching(end)
                    && !crashes.isWatching(entry)
                    && horizon.allowsLease(partition, flow.leaseNanos)) {
                return entry;
            }
            ready.runEnds.removeFirst();
        }
        return null;
    }

    private boolean mayFollow(LaneEntry before, LaneEntry entry, FlowControl flow, long bytesLeft) {
        return entry.bytes <= bytesLeft
                && leases.fits(entry, flow)
                && entry.state == LaneEntry.State.WAITING
                && entry.suspicion == before.suspicion
                && entry.onTrial == before.onTrial
                && !entry.solo
                && !entry.lane.isExhausted(entry, config.maxAttempts())
                && due.mayJoinRun(entry);
    }

    /** See {@link Engine#isBatchDue}. */
    boolean isBatchDue(FlowControl flow, int messages, long bytes, long longestWait) {
        if (picker.peek(flow) == null || !hasRoomForBatch(flow, messages)) {
            return false;
        }
        boolean full = areReady(messages, bytes);
        while (!full && admission.admit()) {
            full = areReady(messages, bytes);
        }
        // What was admitted may have put the ready lanes to sleep.
        LaneEntry first = picker.peek(flow);
        if (first == null) {
            return false;
        }
        if (full || memory.areLanesFull() || crashes.isWatching(first)) {
            return true;
        }
        // The batch is not full, so this looks at fewer lanes than a batch has messages.
        long dueAt = NEVER;
        for (Lane lane : ready.lanes) {
            dueAt = Math.min(dueAt, lane.movedAt + longestWait);
        }
        clock.wakeBy(clock.now < dueAt ? dueAt : NEVER);
        return clock.now >= dueAt;
    }

    /** A batch waits for the room to be whole, but not for the room that slow leases take. */
    private boolean hasRoomForBatch(FlowControl flow, int messages) {
        if (flow.room() >= Math.min(messages, flow.maxMessages - flow.slow)) {
            return true;
        }
        picker.refuse(flow);
        return flow.stopWaitingForRoom(config.sizes().roomWait(), leases.nextToken, clock);
    }

    private boolean areReady(int messages, long bytes) {
        long readyMessages = 0;
        long readyBytes = 0;
        for (Lane lane : ready.lanes) {
            readyMessages += lane.size;
            readyBytes += lane.cost - (long) lane.size * LaneEntry.OVERHEAD;
            if (readyMessages >= messages || readyBytes >= bytes) {
                return true;
            }
        }
        return false;
    }
}
