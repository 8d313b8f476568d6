package dev.sluice.internal.engine;

import dev.sluice.internal.engine.KillerHunt.Verdict;
import org.jspecify.annotations.Nullable;

/** Finds the message that a taker is to get next. */
final class Picker {
    private final Engine engine;

    /** The last taker that had no room, unless a message has gone out since. */
    @Nullable
    Taker lastRefused;

    Picker(Engine engine) {
        this.engine = engine;
    }

    /** Brings a lane that can go out to the front of the queue, and returns its head. */
    @Nullable
    Entry next(Taker taker) {
        if (taker.outstanding >= taker.maxMessages) {
            lastRefused = taker;
            return null;
        }
        Lanes lanes = engine.lanes;
        if (engine.intake.grantsUntilDue <= 0) {
            engine.intake.admit();
        }
        while (true) {
            if (!engine.largeMessages.isEmpty()) {
                engine.largeMessages.bringBack(taker);
            }
            Lane lane = lanes.ready.peekFirst();
            if (lane == null) {
                if (!(engine.hunt.isOnTrial() ? engine.hunt.endTrial() : engine.intake.admit())) {
                    return null;
                }
            } else if (lane.head == null || !lanes.isReady(lane)) {
                lanes.schedule(lanes.removeFirst());
            } else if (!lane.partition.isOpen()
                    || !engine.commits.cover(lane.partition, engine.now + taker.leaseNanos)) {
                lanes.gateFirst();
            } else {
                Entry head = lane.head;
                Verdict verdict = engine.hunt.judge(head, taker);
                if (verdict == Verdict.GO) {
                    if (engine.leases.fits(head, taker)) {
                        return head;
                    }
                    if (taker.fits(head) || !engine.largeMessages.setAside(head, taker)) {
                        lastRefused = taker;
                        return null;
                    }
                } else if (verdict == Verdict.STEP_ASIDE) {
                    lanes.gateFirst();
                } else if (verdict == Verdict.HALT) {
                    return null;
                }
            }
        }
    }

    /** Call while a taker has too little room. Returns true, and counts its leases as slow, once that has lasted so long. */
    boolean giveUpWaiting(Taker taker, long patience) {
        taker.crampedSince = taker.crampedSince == 0 ? engine.now : taker.crampedSince;
        if (engine.now < taker.crampedSince + patience) {
            engine.wakeBy(taker.crampedSince + patience);
            return false;
        }
        taker.crampedSince = 0;
        taker.slowBelow = engine.leases.nextToken;
        taker.slow = taker.outstanding;
        taker.slowBytes = taker.outstandingBytes;
        return true;
    }
}
