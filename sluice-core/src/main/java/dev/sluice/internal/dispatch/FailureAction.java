package dev.sluice.internal.dispatch;

import dev.sluice.RetryLater;
import dev.sluice.internal.engine.Engine;
import dev.sluice.spi.Throwables;
import java.util.List;

/** What is to become of a message whose call did not succeed. */
public sealed interface FailureAction {
    /** Returns false if the lease is over. */
    boolean apply(Engine engine, LeasedMessage<?, ?> message);

    /** It is retried, after this many nanoseconds or after {@link Engine#BACKOFF}. */
    record Failed(String error, long delay) implements FailureAction {
        @Override
        public boolean apply(Engine engine, LeasedMessage<?, ?> message) {
            return engine.nack(message.entry, message.token, error, delay);
        }
    }

    /** It is dead-lettered with no retry. */
    record Rejected(String error) implements FailureAction {
        @Override
        public boolean apply(Engine engine, LeasedMessage<?, ?> message) {
            return engine.reject(message.entry, message.token, error);
        }
    }

    /** It comes again after this many nanoseconds, with no attempt used. */
    record Deferred(long delay) implements FailureAction {
        @Override
        public boolean apply(Engine engine, LeasedMessage<?, ?> message) {
            return engine.defer(message.entry, message.token, delay);
        }
    }

    /** A {@link RetryLater} anywhere in the chain wins, since the exception that wraps it may be of a fatal type. */
    static FailureAction of(Throwable thrown, List<Class<? extends Throwable>> fatalTypes) {
        Throwable fatal = null;
        for (Throwable cause : Throwables.chain(thrown)) {
            if (cause instanceof RetryLater later) {
                return new Deferred(later.delay().toNanos());
            }
            for (Class<? extends Throwable> type : fatalTypes) {
                fatal = type.isInstance(cause) ? cause : fatal;
            }
        }
        return fatal == null
                ? new Failed(Throwables.describe(thrown), Engine.BACKOFF)
                : new Rejected(Throwables.describe(fatal));
    }
}
