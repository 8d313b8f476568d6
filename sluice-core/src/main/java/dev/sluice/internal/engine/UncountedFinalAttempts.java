package dev.sluice.internal.engine;

import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Leaves a failed last attempt uncounted while it may be among the first failures of an outage, which look like any others. It is
 * counted when a later lease succeeds, or when no further key has failed for a while.
 */
final class UncountedFinalAttempts extends EnginePart {
    /** The shortest wait for more evidence. */
    static final long GRACE = 250 * MILLISECOND;

    private static final long LONGEST_WAIT_FOR_A_KEY = 30 * SECOND;

    private final LaneScheduler lanes;
    private final Set<Lane> uncounted = new LinkedHashSet<>();
    private long countAt;

    UncountedFinalAttempts(LaneScheduler lanes) {
        super(lanes);
        this.lanes = lanes;
    }

    /** Other calls may take as long to fail as this lane's has. */
    void add(Lane lane) {
        uncounted.add(lane);
        waitUntil(clock.now + Math.max(GRACE, 2 * (clock.now - lane.movedAt)));
    }

    /** Keys keep failing at about this interval, so the next one is worth waiting for. */
    void expectMore(FailureStreak streak) {
        waitUntil(streak.grewAt + Math.min(4 * streak.lastGap, LONGEST_WAIT_FOR_A_KEY));
    }

    /** The messages behind some dead letters are about to be tried, perhaps after a refill. */
    void awaitSuccessors() {
        waitUntil(clock.now + 8 * GRACE);
    }

    private void waitUntil(long time) {
        countAt = Math.max(countAt, time);
        clock.wakeBy(uncounted.isEmpty() ? NEVER : countAt);
    }

    boolean isWaiting() {
        return clock.now < countAt;
    }

    /** Counts those that failed before this lease was granted, and gives each lane to the action. */
    void succeeded(long token, Consumer<Lane> counted) {
        while (!uncounted.isEmpty() && Objects.requireNonNull(oldest().failedMessage).nextTokenAtFailure <= token) {
            count(oldest(), counted);
        }
        countAt = uncounted.isEmpty() ? 0 : countAt;
    }

    void tick(Consumer<Lane> counted) {
        while (!uncounted.isEmpty() && !isWaiting()) {
            count(oldest(), counted);
        }
        clock.wakeBy(uncounted.isEmpty() ? NEVER : countAt);
    }

    private Lane oldest() {
        return uncounted.iterator().next();
    }

    private void count(Lane lane, Consumer<Lane> counted) {
        uncounted.remove(lane);
        counted.accept(lane);
        Lane.Failure failure = lane.failure;
        if (failure != null
                && failure.offset() == Objects.requireNonNull(lane.failedMessage).offset
                && !failure.isFinal()) {
            lane.setFailure(
                    new Lane.Failure(failure.offset(), failure.attempts() + 1, failure.error(), failure.key(), true));
        }
        if (lane.wakeAt == NEVER) {
            lane.sleepUntil(0);
            lanes.schedule(lane);
        }
    }

    void remove(Lane lane) {
        uncounted.remove(lane);
    }

    void removeIf(Predicate<Lane> gone) {
        uncounted.removeIf(gone);
    }
}
