package dev.sluice.internal.engine;

import dev.sluice.internal.engine.CrashLoopDetector.Verdict;
import org.jspecify.annotations.Nullable;

/** Finds the message that a receiver is to get next, and admits more when the ready queue runs dry. */
final class LanePicker extends EnginePart {
    private final ReadyQueue ready;
    private final LaneScheduler lanes;
    private final Admission admission;
    private final LeaseHorizon horizon;
    private final Leases leases;
    private final CrashLoopDetector crashes;
    private final LargeMessages large;

    private @Nullable FlowControl lastRefused;
    private long refusedAtToken;

    LanePicker(
            ReadyQueue ready,
            LaneScheduler lanes,
            Admission admission,
            LeaseHorizon horizon,
            Leases leases,
            CrashLoopDetector crashes,
            LargeMessages large) {
        super(ready);
        this.ready = ready;
        this.lanes = lanes;
        this.admission = admission;
        this.horizon = horizon;
        this.leases = leases;
        this.crashes = crashes;
        this.large = large;
    }

    /** Makes a cheap guess at whether any receiver could get a message. It may be wrong only by saying yes. */
    boolean mayHaveWork() {
        return !ready.isEmpty()
                || admission.hasCandidates()
                || !ready.runEnds.isEmpty()
                || crashes.isInTrial()
                || !large.isEmpty();
    }

    /** Leases the next message, if there is one. */
    @Nullable
    LaneEntry take(FlowControl flow, boolean ahead) {
        // With few keys, looking for one that is ready would pull the whole read-ahead into lanes, and out of the
        // cache.
        LaneEntry entry = ahead && ready.isEmpty() && !admission.findsNewKeys ? null : peek(flow);
        if (entry != null) {
            ready.removeFirst();
            leases.grant(entry, flow);
        }
        return entry;
    }

    /** Brings a lane that can go out to the front of the ready queue, and returns its head. */
    @Nullable
    LaneEntry peek(FlowControl flow) {
        if (flow.outstanding >= flow.maxMessages) {
            return refuse(flow);
        }
        if (admission.isDue()) {
            admission.admit();
        }
        while (true) {
            large.bringBack(flow);
            Lane lane = ready.lanes.peekFirst();
            if (lane == null) {
                if (!(crashes.isInTrial() ? crashes.tryEndTrial() : admission.admit())) {
                    return null;
                }
                continue;
            }
            LaneEntry head = lane.head;
            if (head == null || !ready.isStillReady(lane)) {
                lanes.schedule(ready.removeFirst());
                continue;
            }
            boolean open = lane.partition.mayLease() && horizon.allowsLease(lane.partition, flow.leaseNanos);
            Verdict verdict = open ? crashes.judge(head, flow) : Verdict.STEP_ASIDE;
            if (verdict == Verdict.STEP_ASIDE) {
                ready.gateFirst();
            } else if (verdict == Verdict.HALT) {
                return null;
            } else if (verdict == Verdict.GO && leases.fits(head, flow)) {
                return head;
            } else if (verdict == Verdict.GO && (flow.fits(head) || !large.setAside(head, flow))) {
                return refuse(flow);
            }
        }
    }

    /** Notes for the status that this receiver has no room. Returns null. */
    @Nullable
    LaneEntry refuse(FlowControl flow) {
        lastRefused = flow;
        refusedAtToken = leases.nextToken;
        return null;
    }

    /** Returns the last receiver that had no room, unless a message has gone out since. */
    @Nullable
    FlowControl lastRefused() {
        return refusedAtToken == leases.nextToken ? lastRefused : null;
    }
}
