package dev.sluice.internal.engine;

import dev.sluice.internal.engine.Effects.Need;
import java.util.ArrayDeque;

/** Settles a message once its dead letter is confirmed. Until then the message stays unacked and holds up its key. */
final class DeadLetterTracker extends EnginePart {
    private static final long RETRY = 2 * SECOND;

    /** How long the call of a message that is dead-lettered by hand gets to heed its interrupt. */
    private static final long INTERRUPT_GRACE = SECOND / 2;

    private record InterruptedCall(Lane lane, RunningCall call, long abandonAt) {}

    private final ArrayDeque<InterruptedCall> interrupted = new ArrayDeque<>();
    private final ReadyQueue ready;
    private final RunningCalls calls;
    private final DeadLetterBacklog backlog;
    private final LaneScheduler lanes;
    private final Admission admission;
    private final Leases leases;

    DeadLetterTracker(
            ReadyQueue ready,
            RunningCalls calls,
            DeadLetterBacklog backlog,
            LaneScheduler lanes,
            Admission admission,
            Leases leases) {
        super(backlog);
        this.ready = ready;
        this.calls = calls;
        this.backlog = backlog;
        this.lanes = lanes;
        this.admission = admission;
        this.leases = leases;
    }

    /** Returns whether the end of this write settled the message. */
    boolean finish(PendingDeadLetter letter, boolean written) {
        Lane lane = letter.entry().lane;
        if (!lane.partition.isLive()) {
            return false;
        }
        backlog.count(letter.entry(), -1);
        resumeOverflow();
        if (written) {
            letter.entry().moveTo(LaneEntry.State.ACKED);
            counters.deadLettered++;
        } else {
            lane.sleepUntil(clock.now + RETRY);
        }
        lanes.settle(lane);
        if (lane.partition.isDraining() && lane.partition.isDrained()) {
            effects.need(Need.HAND_OVER);
        }
        return written;
    }

    private void resumeOverflow() {
        // With no letter under way, no later call would come for the rest.
        for (long room = backlog.room(); !backlog.overflow.isEmpty() && (room > 0 || backlog.cost == 0); ) {
            DeadLetterBacklog.Overflow next = backlog.overflow.remove();
            room -= next.cost();
            if (next.lane().aside) {
                lanes.reschedule(next.lane());
            }
        }
    }

    /** See {@link Engine#deadLetterNow}. */
    DeadLetterRequest request(OwnedPartition partition, long offset) {
        // Admission waits while a partition has gated lanes, which a paused one keeps.
        ready.ungate(partition);
        boolean admitted = true;
        while (admitted && partition.read.position <= offset) {
            admitted = admission.admit();
        }
        for (Lane lane : partition.lanes.all()) {
            if (lane.floor() == offset) {
                exhaustAttempts(lane, offset);
                return new DeadLetterRequest.Accepted(lane.hash);
            }
        }
        boolean unread = offset >= partition.read.position && partition.read.isUnacked(offset);
        return unread ? DeadLetterRequest.Refused.UNREAD : DeadLetterRequest.Refused.NOT_FIRST;
    }

    private void exhaustAttempts(Lane lane, long offset) {
        if (lane.deadLettering) {
            return;
        }
        LaneEntry head = lane.head;
        Lane.Failure last = lane.failure != null && lane.failure.offset() == offset ? lane.failure : null;
        lane.setFailure(new Lane.Failure(
                offset,
                last == null ? 0 : last.attempts(),
                DeadLetterRequest.byHand(last == null ? "" : last.error()),
                last != null ? last.key() : head == null ? "" : LaneEntry.keyText(head.record),
                true));
        if (head == null) {
            lane.partition.notes.put(offset, new PastAttempts(config.maxAttempts(), Suspicion.NONE, 0));
        } else {
            leases.recallFrom(head);
            head.setAttempts(config.maxAttempts());
            lane.note(head);
        }
        if (lane.call != null) {
            lane.call.interrupt();
            interrupted.add(new InterruptedCall(lane, lane.call, clock.now + INTERRUPT_GRACE));
            clock.wakeBy(clock.now + INTERRUPT_GRACE);
        }
        lane.sleepUntil(0);
        lanes.reschedule(lane);
    }

    /** Stops waiting for the calls that have ignored their interrupt, so that their letters are written and their keys move on. */
    void abandonHungCalls() {
        while (!interrupted.isEmpty() && interrupted.getFirst().abandonAt() <= clock.now) {
            InterruptedCall hung = interrupted.removeFirst();
            if (hung.lane().call == hung.call()) {
                calls.disown(hung.lane());
                lanes.endCall(hung.lane(), hung.call());
            }
        }
        clock.wakeBy(interrupted.isEmpty() ? NEVER : interrupted.getFirst().abandonAt());
    }

    void forget(OwnedPartition partition) {
        backlog.forget(partition);
        resumeOverflow();
    }
}
