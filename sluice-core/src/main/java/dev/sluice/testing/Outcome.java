package dev.sluice.testing;

import dev.sluice.internal.dispatch.FailureAction;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a message was settled.
 *
 * @param cause what it was nacked or dead-lettered with, if anything
 * @param delay what it was deferred or nacked with, if anything
 */
public record Outcome(
        Kind kind, @Nullable Throwable cause, @Nullable Duration delay) {
    /** What became of a message. */
    public enum Kind {
        /** It is not settled yet. */
        LEASED,
        ACKED,
        /** The attempt has failed. A real subscription retries the message, or dead-letters it after the last attempt. */
        NACKED,
        /** It comes again after the delay, with no attempt used. */
        DEFERRED,
        /** It is dead-lettered with no retry. */
        DEAD_LETTERED,
        /** It comes again with no attempt used. In a batch, an earlier message of its key was not acked. */
        RELEASED,
        /** Its lease ended before it was settled. */
        LAPSED
    }

    static Outcome of(Kind kind) {
        return new Outcome(kind, null, null);
    }

    /** Classifies an exception with the code that a real subscriber uses. */
    static Outcome of(Throwable thrown, List<Class<? extends Throwable>> deadLetterOn) {
        FailureAction action = FailureAction.of(thrown, deadLetterOn);
        if (action instanceof FailureAction.Deferred deferred) {
            return new Outcome(Kind.DEFERRED, null, Duration.ofNanos(deferred.delay()));
        }
        Kind kind = action instanceof FailureAction.Rejected ? Kind.DEAD_LETTERED : Kind.NACKED;
        return new Outcome(kind, Throwables.unwrap(thrown), null);
    }
}
