package dev.sluice.internal.kafka;

import dev.sluice.internal.port.CommitTooLarge;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Recognises Kafka's refusals of a commit that is too large. Consumers and transactional producers drop the code of an error
 * that they do not expect and pass on only its text, so this is the one place that must read it.
 */
public final class CommitErrors {
    private CommitErrors() {}

    /** Runs a commit, and throws {@link CommitTooLarge} if Kafka may have refused it for its size. */
    public static void translate(Runnable commit) {
        try {
            commit.run();
        } catch (KafkaException e) {
            if (is(e, Errors.OFFSET_METADATA_TOO_LARGE)) {
                throw new CommitTooLarge(true, e);
            }
            // Kafka 4 gives no reason for refusing a large commit.
            throw is(e, Errors.INVALID_COMMIT_OFFSET_SIZE) || is(e, Errors.UNKNOWN_SERVER_ERROR)
                    ? new CommitTooLarge(false, e)
                    : e;
        }
    }

    private static boolean is(@Nullable Throwable failure, Errors error) {
        return failure != null
                && (error.exception().getClass().isInstance(failure)
                        || String.valueOf(failure.getMessage()).contains(error.message())
                        || is(failure.getCause(), error));
    }
}
