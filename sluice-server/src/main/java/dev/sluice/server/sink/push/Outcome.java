package dev.sluice.server.sink.push;

import com.google.common.base.Throwables;
import com.google.common.collect.Comparators;
import io.netty.handler.codec.DateFormatter;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How one request ended.
 *
 * @param status of a failure, or {@link #NO_STATUS}
 * @param retryAfter zero unless the endpoint asked for a wait
 */
record Outcome(Kind kind, String reason, int status, Duration retryAfter) {
    static final int NO_STATUS = 0;
    static final Outcome ACKED = of(Kind.ACKED, "");

    private static final Set<Integer> SUCCESSES = Set.of(102, 200, 201, 202, 204);
    private static final Set<Integer> OVERLOADS = Set.of(429, 502, 503, 504);
    private static final Duration LONGEST_RETRY_AFTER = Duration.ofMinutes(10);

    enum Kind {
        ACKED,
        /** The endpoint did not accept this message. */
        REJECTED,
        /** The endpoint says that it cannot cope, or gave no answer. */
        OVERLOADED,
        /** There was no connection, so the message cannot be the cause. */
        UNREACHABLE
    }

    static boolean isSuccess(int status) {
        return SUCCESSES.contains(status);
    }

    static Outcome of(Kind kind, String reason) {
        return new Outcome(kind, reason, NO_STATUS, Duration.ZERO);
    }

    static Outcome ofFailure(int status, @Nullable String retryAfter, Instant now) {
        Duration wait = retryAfter == null ? Duration.ZERO : parse(retryAfter.strip(), now);
        return new Outcome(
                OVERLOADS.contains(status) ? Kind.OVERLOADED : Kind.REJECTED,
                "the endpoint answered " + status + (status / 100 == 3 ? ", and redirects are not followed" : ""),
                status,
                Comparators.max(Duration.ZERO, Comparators.min(wait, LONGEST_RETRY_AFTER)));
    }

    /** Seconds or an HTTP date. Anything else asks for nothing. */
    private static Duration parse(String retryAfter, Instant now) {
        if (retryAfter.matches("\\d+")) {
            return Duration.ofSeconds((long) Double.parseDouble(retryAfter));
        }
        return Optional.ofNullable(DateFormatter.parseHttpDate(retryAfter))
                .map(date -> Duration.between(now, date.toInstant()))
                .orElse(Duration.ZERO);
    }

    static String describe(Throwable failure) {
        Throwable cause = Throwables.getRootCause(failure);
        return Objects.requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
    }
}
