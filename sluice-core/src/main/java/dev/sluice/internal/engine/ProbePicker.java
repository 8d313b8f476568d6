package dev.sluice.internal.engine;

import java.util.Collection;
import java.util.Objects;

/**
 * Chooses the probes of an outage. Messages that have failed take turns with new ones, since either kind may be all bad. The new
 * ones are drawn from ever further ahead, so that a long burst of bad messages does not hide the good ones behind it.
 */
final class ProbePicker extends EnginePart {
    private final ReadyQueue ready;
    private final LaneScheduler lanes;
    private final Admission admission;
    private final ProbeThrottle throttle;
    private long probesSeen;
    private long retriedAt;
    private long nextEarlyRetryAt;
    private boolean retriesNext;

    ProbePicker(ReadyQueue ready, LaneScheduler lanes, Admission admission, ProbeThrottle throttle) {
        super(ready);
        this.ready = ready;
        this.lanes = lanes;
        this.admission = admission;
        this.throttle = throttle;
    }

    /** Puts the next probe at the front of the ready queue. Call it at each tick of an outage. */
    void prepare(Collection<Lane> failedOldestFirst) {
        clock.wakeBy(clock.now + ProbeThrottle.INTERVAL / 2);
        boolean taken = throttle.probes != probesSeen;
        probesSeen = throttle.probes;
        retriesNext ^= taken;
        // New messages are admitted on demand, so only a turn that nobody has taken shows that there are none.
        boolean unused = ready.isEmpty()
                && throttle.unusedFor() >= ProbeThrottle.INTERVAL / 4
                && clock.now >= retriedAt + ProbeThrottle.INTERVAL;
        if ((taken && retriesNext) || unused) {
            retriedAt = clock.now;
            failedOldestFirst.stream()
                    .filter(lane -> lane.wakeAt == NEVER && mayRetry(lane))
                    .findFirst()
                    .ifPresent(this::retry);
        } else if (taken) {
            drawFromAhead();
        }
    }

    /** Ends one backoff, at most once a second, to find out soon whether retries fail too. */
    void retryOneEarly(Collection<Lane> failedOldestFirst) {
        if (clock.now >= nextEarlyRetryAt) {
            nextEarlyRetryAt = clock.now + SECOND;
            failedOldestFirst.stream()
                    .filter(lane ->
                            lane.failure != null && lane.wakeAt > clock.now && !lane.hasWaited() && mayRetry(lane))
                    .findFirst()
                    .ifPresent(this::retry);
        }
    }

    private boolean mayRetry(Lane lane) {
        return Objects.requireNonNull(lane.failedMessage).notBefore <= clock.now
                && lane.isFree()
                && lane.partition.mayLease();
    }

    private void retry(Lane lane) {
        lane.sleepUntil(0);
        if (lane.head != null && !lane.queued) {
            ready.bringBack(ready.setAside(lane));
        }
        lanes.schedule(lane);
    }

    /** It doubles the messages in the lanes, within half of their budget, so that none is parked for it. */
    private void drawFromAhead() {
        long wanted = 2 * lanes.entries;
        boolean admitted = true;
        while (admitted && lanes.entries < wanted && memory.waitingInLanes() < memory.laneBudget / 2) {
            admitted = admission.admit();
        }
        ready.rotate(random.nextInt(Math.max(1, ready.lanes.size())));
        ready.rotate((int)
                ready.lanes.stream().takeWhile(lane -> lane.failure != null).count());
    }
}
