package dev.sluice.internal.engine;

import dev.sluice.Status;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Waits;
import dev.sluice.internal.engine.Effects.Need;
import java.time.Instant;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a failure uses an attempt. When many different keys fail in a row, the fault is taken to be a dependency's:
 * their attempts are given back, and they sleep until a probe succeeds or the outage outlasts its limit.
 */
final class OutageDetector extends EnginePart {
    /** From this many keys that are failing at once, a slow streak is given time to grow. */
    private static final int SEVERAL = 3;

    /** With no probe for this long, the subscriber is paused or idle, which does not count towards the limit. */
    private static final long LONGEST_GAP = 10 * SECOND;

    /** So many probes in a row that are dead-lettered with no retry show that the messages are at fault. */
    private static final int CONCLUSIVE_REJECTIONS = 5;

    private static final int MAX_ERROR_STORED = 200;

    private enum State {
        /** Failing may be all that this subscription ever does. It also stays here if outage handling is off. */
        NEVER_SUCCEEDED,
        WORKING,
        OUTAGE,
        PAST_LIMIT
    }

    private final ReadyQueue ready;
    private final LaneScheduler lanes;
    private final FetchBuffer buffer;
    private final ProbeThrottle throttle;
    private final ProbePicker probes;
    private final FailureStreak streak;
    private final UncountedFinalAttempts lastAttempts;
    private final long limit;

    /** The lanes whose latest failure an outage would forgive, oldest failure first. */
    private final Set<Lane> failing = new LinkedHashSet<>();

    private final Consumer<Lane> giveUp = this::giveUpOn;
    private State state = State.NEVER_SUCCEEDED;
    private long newestSuccess;
    private long answeredAt = -UncountedFinalAttempts.GRACE;
    private @Nullable Lane failedLast;

    /** When a message of another lane than that one was last answered. */
    private long othersAnsweredAt = -UncountedFinalAttempts.GRACE;

    /** Only the success of a later lease than this ends the outage. The earlier ones began before it. */
    private long firstFailedToken;

    private long firstProbeToken;
    private long sinceMillis;
    private long timeLeft;
    private long tickedAt;
    private int rejectionsInARow;
    private String error = "";

    OutageDetector(
            ReadyQueue ready, LaneScheduler lanes, FetchBuffer buffer, ProbeThrottle throttle, ProbePicker probes) {
        super(ready);
        this.ready = ready;
        this.lanes = lanes;
        this.buffer = buffer;
        this.throttle = throttle;
        this.probes = probes;
        streak = new FailureStreak(lanes);
        lastAttempts = new UncountedFinalAttempts(lanes);
        limit = config.policy().outageLimit();
    }

    /** Takes over what a checkpoint shows: that messages have been settled before, or that an outage is on. */
    void start(Checkpoint checkpoint, long nextToken) {
        Waits.Outage stored = checkpoint.waits().outage();
        AckLedger ledger = checkpoint.ledger();
        if (limit > 0 && stored != null) {
            if (state != State.OUTAGE && state != State.PAST_LIMIT) {
                begin(stored.error(), nextToken - 1, nextToken);
            }
            sinceMillis = Math.min(sinceMillis, stored.since());
            timeLeft = Math.min(timeLeft, Math.min(stored.millisLeft(), limit / MILLISECOND) * MILLISECOND);
            endIfPastLimit();
        } else if (limit > 0
                && state == State.NEVER_SUCCEEDED
                && checkpoint.leaderEpoch() >= 0
                && ledger.unackedFrom(0) < ledger.frontier()) {
            state = State.WORKING;
        }
    }

    /**
     * Returns whether this failure of a lane's head uses an attempt now. If it does not, the caller must put the lane to sleep with
     * no alarm.
     *
     * @param retryAt the time that the application has asked for, or zero
     */
    boolean usesAttempt(LaneEntry entry, String why, long retryAt, long nextToken) {
        error = why;
        if (state == State.NEVER_SUCCEEDED || state == State.PAST_LIMIT) {
            return true;
        }
        Lane lane = entry.lane;
        othersAnsweredAt = lane == failedLast ? othersAnsweredAt : answeredAt;
        boolean quiet = clock.now - othersAnsweredAt >= UncountedFinalAttempts.GRACE;
        if (failing.isEmpty() && quiet) {
            streak.clear();
        }
        FailedMessage message = track(entry, retryAt, nextToken);
        boolean manyKeys = state == State.WORKING && streak.add(entry, message.looksBad);
        if (manyKeys && !streak.retryHasFailed) {
            probes.retryOneEarly(failing);
        } else if (manyKeys) {
            begin(why, streak.firstToken, nextToken);
            effects.warn(
                    "outage: every key is failing, so failures use no attempts, and only probes go out until one succeeds. The last error: "
                            + why);
        }
        if (state == State.OUTAGE) {
            rejectionsInARow = 0;
            return false;
        }
        if (failing.size() >= SEVERAL && streak.innocentKeys() >= SEVERAL) {
            lastAttempts.expectMore(streak);
        }
        if (entry.attempts + 1 < config.maxAttempts()) {
            message.charge();
            return true;
        }

        if (lastAttempts.isWaiting() || !(message.hasOwnAttempt(entry.attempts) || (quiet && !hasOtherWork()))) {
            lastAttempts.add(lane);
            return false;
        }
        giveUpOn(lane);
        return true;
    }

    private void giveUpOn(Lane lane) {
        failing.remove(lane);
        if (streak.gaveUpOn(lane)) {
            lastAttempts.awaitSuccessors();
        }
    }

    /** Says whether a failure in the middle of a run uses an attempt. It could not be given back, so in doubt it does not. */
    boolean usesAttemptInRun(LaneEntry entry) {
        return state == State.WORKING
                ? streak.innocentKeys() == 0 && entry.attempts + 1 < config.maxAttempts()
                : state != State.OUTAGE;
    }

    private boolean hasOtherWork() {
        return counters.outstanding > 0 || !ready.isEmpty() || buffer.anyAwaitsAdmission();
    }

    private FailedMessage track(LaneEntry entry, long retryAt, long nextToken) {
        Lane lane = entry.lane;
        FailedMessage message = lane.failedMessage;
        if (message == null || message.offset != entry.offset) {
            message = new FailedMessage(entry.offset, entry.attempts);
            lane.failedMessage = message;
        }
        message.failed(entry.token, nextToken, newestSuccess, retryAt);
        failedLast = lane;
        answeredAt = clock.now;
        lastAttempts.remove(lane);
        failing.remove(lane);
        Iterator<Lane> oldest = failing.iterator();
        while (state == State.WORKING && oldest.hasNext() && wasFollowedBySuccess(oldest.next())) {
            oldest.remove();
        }
        failing.add(lane);
        return message;
    }

    private boolean wasFollowedBySuccess(Lane lane) {
        return messageOf(lane).nextTokenAtFailure <= newestSuccess;
    }

    private static FailedMessage messageOf(Lane lane) {
        return Objects.requireNonNull(lane.failedMessage);
    }

    private void begin(String why, long firstFailed, long nextToken) {
        state = State.OUTAGE;
        error = why;
        sinceMillis = clock.wallMillis();
        timeLeft = limit;
        tickedAt = clock.now;
        rejectionsInARow = 0;
        firstFailedToken = firstFailed;
        firstProbeToken = nextToken;
        lastAttempts.removeIf(lane -> true);
        failing.removeIf(lane -> lane.wakeAt != NEVER && wasFollowedBySuccess(lane));
        failing.forEach(this::refund);
        throttle.probeOnly();
        storeSoon();
    }

    private void refund(Lane lane) {
        Lane.Failure failure = lane.failure;
        if (failure != null && !failure.isFinal() && !lane.deadLettering) {
            lane.refund(messageOf(lane).offset, messageOf(lane).refund());
            if (lane.leased == 0) {
                lane.sleepUntil(NEVER);
            }
        }
    }

    private void storeSoon() {
        partitions.values().forEach(partition -> partition.commit.markDirty());
        effects.need(Need.COMMIT);
    }

    void rejected() {
        rejectionsInARow++;
    }

    /** Call it for each ack. */
    void succeeded(LaneEntry entry) {
        newestSuccess = Math.max(newestSuccess, entry.token);
        answeredAt = clock.now;
        if (state != State.WORKING) {
            recover(entry);
        } else if (!failing.isEmpty() || failedLast != null) {
            failedLast = null;
            streak.clear();
            lastAttempts.succeeded(newestSuccess, giveUp);
        }
    }

    private void recover(LaneEntry entry) {
        if (limit == 0 || (state == State.OUTAGE && entry.token <= firstFailedToken)) {
            return;
        }
        if (state == State.OUTAGE) {
            FailedMessage own = entry.lane.failedMessage;
            if (entry.token >= firstProbeToken) {
                failing.forEach(lane -> messageOf(lane).outageEnded(own == null || own.offset != entry.offset));
            }
            throttle.rampUp();
        }
        if (state != State.NEVER_SUCCEEDED) {
            effects.warn("the outage is over, after " + Math.max(0, clock.wallMillis() - sinceMillis) / 1_000 + " s");
            storeSoon();
        }
        leaveOutage(State.WORKING);
    }

    private void leaveOutage(State next) {
        state = next;
        streak.clear();
        for (Lane lane : failing) {
            if (lane.wakeAt == NEVER) {
                lane.sleepUntil(messageOf(lane).notBefore);
                lanes.schedule(lane);
            }
        }
        failing.clear();
    }

    void tick() {
        lastAttempts.tick(giveUp);
        if (state == State.OUTAGE && (counters.outstanding > 0 || throttle.unusedFor() < LONGEST_GAP)) {
            timeLeft -= Math.min(clock.now - tickedAt, LONGEST_GAP);
        }
        tickedAt = clock.now;
        endIfPastLimit();
        if (state == State.OUTAGE && (isNothingLeft() || rejectionsInARow >= CONCLUSIVE_REJECTIONS)) {
            throttle.lift();
            leaveOutage(State.WORKING);
            storeSoon();
        } else if (state == State.OUTAGE) {
            probes.prepare(failing);
        }
    }

    private void endIfPastLimit() {
        if (state == State.OUTAGE && timeLeft <= 0) {
            effects.warn("the outage has outlasted outageLimit, so failures use attempts again");
            throttle.lift();
            leaveOutage(State.PAST_LIMIT);
        }
    }

    /** The messages that failed may have been dead-lettered, or have left with their partitions. */
    private boolean isNothingLeft() {
        return lanes.count == 0
                && partitions.values().stream()
                        .allMatch(partition -> partition.read.position >= partition.read.frontier);
    }

    /** Says whether only probes go out. */
    boolean isOn() {
        return state == State.OUTAGE;
    }

    Optional<Status.Outage> describe() {
        return isOn() || (state == State.PAST_LIMIT && !isNothingLeft())
                ? Optional.of(new Status.Outage(Instant.ofEpochMilli(sinceMillis), error, !isOn()))
                : Optional.empty();
    }

    /** An outage that is past its limit is stored too, or each restart would begin a new one. */
    Waits.@Nullable Outage toStore() {
        return describe()
                .map(outage -> new Waits.Outage(
                        Math.max(1, sinceMillis),
                        Math.max(0, timeLeft / MILLISECOND),
                        error.substring(0, Math.min(error.length(), MAX_ERROR_STORED))))
                .orElse(null);
    }

    void forget(OwnedPartition partition) {
        failing.removeIf(lane -> lane.partition == partition);
        lastAttempts.removeIf(lane -> lane.partition == partition);
    }
}
