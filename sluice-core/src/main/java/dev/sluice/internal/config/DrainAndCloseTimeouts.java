package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;

import dev.sluice.spi.SettingException;
import java.time.Duration;
import java.util.Objects;

/**
 * Says how long running calls get at a rebalance and at close. A timeout that the user has set is used in full or
 * refused, and the others are derived from it.
 *
 * @param longestRebalance the group evicts a member that takes much longer than this to hand a partition over
 */
public record DrainAndCloseTimeouts(
        Duration drainAtRebalance, Duration longestRebalance, Duration drainAtClose, Duration close) {
    private static final Duration DRAIN = Duration.ofSeconds(10);
    private static final Duration FOR_COMMITTING = Duration.ofSeconds(5);
    private static final long KAFKAS_POLL_INTERVAL_MS = 300_000;

    /** Returns Kafka's default for {@code max.poll.interval.ms}, or more if the drain needs it. */
    static int defaultPollInterval(Settings settings) {
        long needed =
                2 * Objects.requireNonNullElse(settings.drainTimeout, DRAIN).toMillis();
        return (int) Math.min(Integer.MAX_VALUE, Math.max(KAFKAS_POLL_INTERVAL_MS, needed));
    }

    static DrainAndCloseTimeouts of(Settings settings, Duration pollInterval) {
        Duration drain = settings.drainTimeout;
        Duration longestRebalance = pollInterval.dividedBy(2);
        Duration close = Objects.requireNonNullElse(
                settings.closeTimeout,
                FOR_COMMITTING.plus(drain == null || drain.compareTo(DRAIN) < 0 ? DRAIN : drain));
        if (drain == null) {
            Duration atClose = close.minus(shorter(FOR_COMMITTING, close.dividedBy(3)));
            return new DrainAndCloseTimeouts(shorter(DRAIN, longestRebalance), longestRebalance, atClose, close);
        }
        if (drain.compareTo(close) >= 0) {
            throw new SettingException(
                    "closeTimeout",
                    "drainTimeout is " + drain + ", but must be shorter than closeTimeout, which is " + close,
                    null);
        }
        require(
                settings.standalone
                        || drain.compareTo(longestRebalance) <= 0
                        || pollInterval.toMillis() == Integer.MAX_VALUE,
                "drainTimeout is " + drain + ", but must be at most half of max.poll.interval.ms, which is "
                        + pollInterval.toMillis());
        return new DrainAndCloseTimeouts(drain, longestRebalance, drain, close);
    }

    private static Duration shorter(Duration one, Duration other) {
        return one.compareTo(other) < 0 ? one : other;
    }
}
