package dev.sluice.server.sink.push;

import dev.sluice.spi.Backoff;
import java.time.Duration;
import java.util.Optional;

/**
 * How many requests one subscription may have under way, and when it should send none. It has no clock, and is for one
 * thread.
 *
 * <p>The endpoint is judged by first attempts only. A message that has failed before is likely to fail for reasons of
 * its own, and its own backoff spaces its retries. A failure to connect always counts, since no message can cause it.
 *
 * <p>The limit moves once a <em>lap</em>, which is as many answers as the limit. It shrinks in proportion to the lap's
 * failures if they are more than a few. Otherwise it doubles, or grows by an eighth once it has had to shrink. Only an
 * unbroken run of failures means that the endpoint is down, and then one request at a time probes it, between pauses.
 */
final class AdaptiveLimiter {
    private static final int FIRST_LIMIT = 4;
    /** A lap may have one failure, or one in this many, and still count as healthy. */
    private static final int TOLERANCE = 10;

    private static final int FAILURES_WHEN_DOWN = 5;
    private static final Backoff PAUSES = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(1));

    private final int most;
    private int limit;
    private boolean cautious;
    private int answers;
    private int failures;
    private int busiest;
    private int failuresInARow;
    private Duration pause = Duration.ZERO;
    private long pausedAt;
    private long pausedUntil;
    private Optional<String> trouble = Optional.empty();

    AdaptiveLimiter(int most, long now) {
        this.most = most;
        this.limit = Math.min(FIRST_LIMIT, most);
        this.pausedAt = now;
        this.pausedUntil = now;
    }

    int limit() {
        return isDown() ? 1 : limit;
    }

    /** Nanoseconds until a request may be sent, which are not positive if it may now. */
    long pauseLeft(long now) {
        return pausedUntil - now;
    }

    /** What went wrong last, while the endpoint counts as down. */
    Optional<String> trouble() {
        return trouble;
    }

    /** A limit that is not being used has proved nothing, so it does not grow. */
    void sent(int underWay) {
        busiest = Math.max(busiest, underWay);
    }

    void answered(Outcome outcome, boolean firstAttempt, long sentAt, long now) {
        if (outcome.kind() == Outcome.Kind.ACKED) {
            succeeded();
        } else if (firstAttempt || outcome.kind() == Outcome.Kind.UNREACHABLE) {
            failed(outcome, sentAt, now);
        }
    }

    private void succeeded() {
        if (isDown()) {
            // What the endpoint could take before it went down is no guide now.
            limit = Math.min(FIRST_LIMIT, most);
            cautious = false;
            startLap();
        }
        failuresInARow = 0;
        pause = Duration.ZERO;
        trouble = Optional.empty();
        count(0);
    }

    private void failed(Outcome outcome, long sentAt, long now) {
        failuresInARow = Math.min(failuresInARow + 1, Integer.MAX_VALUE - 1);
        count(1);
        boolean rejected = outcome.kind() == Outcome.Kind.REJECTED;
        if (isDown()) {
            trouble = Optional.of(outcome.reason());
            // Requests that were already under way when the last pause began do not lengthen it.
            if (pause.isZero() || sentAt - pausedAt >= 0) {
                pause = PAUSES.next(pause);
                pausedAt = now;
                pauseUntil(now + pause.toNanos());
            }
        }
        if (!rejected) {
            pauseUntil(now + outcome.retryAfter().toNanos());
        }
    }

    /** A burst of refusals comes back sooner than the successes sent with it, so the run must outlast the limit. */
    private boolean isDown() {
        return trouble.isPresent() || failuresInARow >= Math.max(FAILURES_WHEN_DOWN, limit);
    }

    private void pauseUntil(long time) {
        if (time - pausedUntil > 0) {
            pausedUntil = time;
        }
    }

    private void count(int failed) {
        failures += failed;
        if (++answers < Math.max(limit, FIRST_LIMIT)) {
            return;
        }
        if (failures > Math.max(1, answers / TOLERANCE)) {
            limit = Math.max(1, (int) (limit * (1 - failures / (2.0 * answers))));
            cautious = true;
        } else if (2L * busiest > limit) {
            limit = (int) Math.min(most, (long) limit + (cautious ? Math.max(1, limit / 8) : limit));
        }
        startLap();
    }

    private void startLap() {
        answers = 0;
        failures = 0;
        busiest = 0;
    }
}
