package dev.sluice.internal.engine;

import dev.sluice.internal.engine.Effects.Need;
import dev.sluice.internal.engine.LaneEntry.State;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Grants leases on messages, and ends them with an answer or a lapse. A method that takes a token ignores an old one. */
final class Leases extends EnginePart {

    private static final long SILENT_PROBE_INTERVAL = 10 * SECOND;
    private static final long QUIET_SCAN_INTERVAL = 20 * MILLISECOND;

    final RateLimit rate = new RateLimit();
    final RevokedLeases revoked = new RevokedLeases();
    final long firstToken;
    long nextToken;
    long lastGrantAt;

    private final LaneScheduler lanes;
    private final CommitWaiters waiters;
    private final LeaseHorizon horizon;
    private final RetryPolicy retries;
    private final OutageDetector outages;
    private final ProbeThrottle throttle;
    private @Nullable FlowControl lastActive;
    private long lastActiveAt;
    private long quietScanAt;

    /** No lease ends before this time. One scan then takes the place of a timer for each message. */
    private long lapseScanAt = NEVER;

    Leases(
            LaneScheduler lanes,
            CommitWaiters waiters,
            LeaseHorizon horizon,
            RetryPolicy retries,
            OutageDetector outages,
            ProbeThrottle throttle) {
        super(lanes);
        this.lanes = lanes;
        this.waiters = waiters;
        this.horizon = horizon;
        this.retries = retries;
        this.outages = outages;
        this.throttle = throttle;
        firstToken = 1 + random.nextLong(1L << 48);
        nextToken = firstToken;
    }

    boolean fits(LaneEntry entry, FlowControl flow) {
        return flow.fits(entry) && memory.hasLeaseRoom();
    }

    void grant(LaneEntry entry, FlowControl flow) {
        entry.moveTo(State.LEASED);
        entry.token = nextToken++;
        entry.holder = flow;
        entry.inBatch = false;
        setDeadline(entry, flow.leaseNanos);
        entry.lane.moved(clock.now);
        entry.lane.setTimesSetAside(0);
        count(entry, flow, 1);
        rate.spend(clock.now);
        throttle.spend();
        lastGrantAt = clock.now;
        counters.delivered++;
    }

    void markAsBatch(List<LaneEntry> entries) {
        entries.forEach(entry -> entry.inBatch = true);
    }

    private void release(LaneEntry entry, State next) {
        if (next == State.WAITING && config.leaseHorizon()) {
            revoked.add(entry.token);
        }
        if (entry.holder != null) {
            count(entry, entry.holder, -1);
            entry.holder = null;
            entry.setTrial(false, false);
            if (entry.partition().isDrained() && entry.partition().isDraining()) {
                effects.need(Need.HAND_OVER);
            }
        }
        entry.moveTo(next);
    }

    private void count(LaneEntry entry, FlowControl flow, int sign) {
        flow.count(entry.token, entry.bytes, sign);
        entry.lane.leased += sign;
        entry.partition().outstanding += sign;
        counters.outstanding += sign;
        counters.outstandingBytes += (long) sign * entry.bytes;
        memory.addLeased((long) sign * entry.cost);
    }

    private void setDeadline(LaneEntry entry, long lease) {
        entry.deadline = clock.now + lease;
        if (entry.deadline < lapseScanAt) {
            lapseScanAt = entry.deadline;
            clock.wakeBy(lapseScanAt);
        }
    }

    boolean ack(LaneEntry entry, long token) {
        boolean current = entry.isLeasedAs(token);
        if (current) {
            accept(entry);
        }
        return current;
    }

    /** Acks the entry, whether or not it is leased. */
    void accept(LaneEntry entry) {
        Lane lane = entry.lane;
        noteAnswer(entry.holder);
        release(entry, State.ACKED);
        counters.acked++;
        counters.succeeded();
        counters.recordAckLatency(clock.now - lane.movedAt);
        lane.partition.stats.acked++;
        if (entry != lane.head) {
            lane.partition.stats.setOvertaken(true);
            lane.partition.commit.markDirty();
        }
        lanes.settle(lane);
        outages.succeeded(entry);
    }

    boolean nack(LaneEntry entry, long token, String error, long delay) {
        boolean current = takeBack(entry, token);
        if (current) {
            counters.nacked++;
            entry.partition().stats.nacked++;
            entry.partition().stats.firstFailures += entry.attempts == 0 ? 1 : 0;
            retries.failed(entry, error, delay, nextToken);
        }
        return current;
    }

    boolean reject(LaneEntry entry, long token, String error) {
        boolean current = takeBack(entry, token);
        if (current) {
            retries.rejected(entry, error);
        }
        return current;
    }

    boolean defer(LaneEntry entry, long token, long delay) {
        boolean current = takeBack(entry, token);
        if (current) {
            retries.deferred(entry, delay);
        }
        return current;
    }

    /** Ends a lease that its receiver has answered with something other than an ack. Returns false if it was over. */
    private boolean takeBack(LaneEntry entry, long token) {
        boolean current = entry.isLeasedAs(token);
        if (current) {
            noteAnswer(entry.holder);
            endRunAt(entry);
        }
        return current;
    }

    private void endRunAt(LaneEntry entry) {
        release(entry, State.WAITING);
        recallFrom(entry.next);
        entry.solo = false;
    }

    boolean extend(LaneEntry entry, long token, long lease) {
        boolean current = entry.isLeasedAs(token);
        if (current) {
            setDeadline(entry, lease);
            horizon.cover(entry.partition(), entry.deadline);
            Objects.requireNonNull(entry.holder).extended();
        }
        return current;
    }

    boolean giveBack(LaneEntry entry, long token) {
        boolean current = entry.isLeasedAs(token);
        if (current) {
            recallFrom(entry);
            retries.released(entry);
        }
        return current;
    }

    /** Undoes a lease that nobody has seen, so that it shows in no count. */
    void cancel(LaneEntry entry, long token) {
        if (entry.isLeasedAs(token)) {
            release(entry, State.WAITING);
            counters.delivered--;
            rate.refund();
            lanes.schedule(entry.lane);
        }
    }

    /** Takes back this entry and the rest of its run, acked or not. They come again with no attempt used. */
    void recallFrom(@Nullable LaneEntry first) {
        for (LaneEntry entry = first; entry != null && entry.state != State.WAITING; entry = entry.next) {
            counters.recalled++;
            release(entry, State.WAITING);
            waiters.fail(entry, "an earlier message of its key failed");
        }
    }

    /** Ends the leases of a lane whose partition is leaving. */
    void abandon(Lane lane) {
        for (LaneEntry entry = lane.head; entry != null && entry.state != State.WAITING; entry = entry.next) {
            release(entry, State.GONE);
        }
    }

    void endLapsedLeases() {
        if (clock.now >= lapseScanAt) {
            lapseScanAt = NEVER;
            for (OwnedPartition partition : partitions.values()) {
                if (partition.outstanding > 0) {
                    partition.lanes.all().forEach(this::endLapsedLease);
                }
            }
            lapseScanAt =
                    Math.max(lapseScanAt, clock.now + SCAN_INTERVAL_PER_LANE * (lanes.count + counters.outstanding));
        }
        clock.wakeBy(lapseScanAt);
    }

    private void endLapsedLease(Lane lane) {
        for (LaneEntry entry = lane.head; entry != null && entry.state != State.WAITING; entry = entry.next) {
            if (entry.holder != null && entry.deadline <= clock.now) {
                lapse(entry, entry.holder);
                return;
            }
            lapseScanAt = entry.holder == null ? lapseScanAt : Math.min(lapseScanAt, entry.deadline);
        }
    }

    private void lapse(LaneEntry entry, FlowControl holder) {
        Lane lane = entry.lane;
        boolean started = lane.call == null || lane.call.hasStarted();
        if (lane.call != null) {
            lane.call.interrupt();
        }
        if (started) {
            counters.lapsed++;
            lane.partition.stats.lapsed++;
            lane.partition.stats.firstFailures += entry.attempts == 0 ? lane.leased : 0;
            holder.lapsed(entry.token, clock.now);
        }
        if (started && !entry.inBatch && !entry.waitsForOther) {
            endRunAt(entry);
            retries.failed(entry, "its lease lapsed before it was acked", RetryPolicy.BACKOFF, nextToken);
            return;
        }
        for (LaneEntry other = entry;
                entry.inBatch && other != null && other.state == State.LEASED;
                other = other.next) {
            other.solo = true;
        }
        giveBack(entry, entry.token);
    }

    /** Says whether nothing is leased, apart from what has been leased for this long. */
    boolean isQuiet(long timeout) {
        if (counters.outstanding == 0) {
            return true;
        }
        if (clock.now >= quietScanAt) {
            if (partitions.values().stream()
                    .noneMatch(partition -> partition.lanes.all().stream()
                            .anyMatch(lane -> lane.leased > 0 && clock.now - lane.movedAt < timeout))) {
                return true;
            }
            quietScanAt = clock.now + QUIET_SCAN_INTERVAL + SCAN_INTERVAL_PER_LANE * lanes.count;
        }
        clock.wakeBy(quietScanAt);
        return false;
    }

    private void noteAnswer(@Nullable FlowControl flow) {
        if (flow != null) {
            flow.answered(nextToken);
            noteActive(flow);
        }
    }

    private void noteActive(FlowControl flow) {
        // Storing a reference costs the collector more than comparing it does.
        if (lastActive != flow) {
            lastActive = flow;
        }
        lastActiveAt = clock.now;
    }

    /**
     * Returns how many messages a receiver that asks for some may have now. While others work, a silent receiver gets only
     * one now and then, by which it can show that it has recovered.
     */
    int allowance(FlowControl flow) {
        if (!flow.isSilent()) {
            noteActive(flow);
        } else if (lastActive != null && !lastActive.isSilent() && clock.now - lastActiveAt < SILENT_PROBE_INTERVAL) {
            return isProbeDue(flow) ? 1 : 0;
        }
        return Integer.MAX_VALUE;
    }

    boolean isProbeDue(FlowControl flow) {
        return flow.isOwedProbe
                || (flow.isSilent() && flow.outstanding == 0 && clock.now - flow.silentSince >= SILENT_PROBE_INTERVAL);
    }
}
