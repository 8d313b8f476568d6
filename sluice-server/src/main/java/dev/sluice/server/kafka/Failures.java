package dev.sluice.server.kafka;

import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import dev.sluice.CommandPendingException;
import dev.sluice.SluiceException;
import dev.sluice.server.api.ApiException;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns whatever went wrong into the status that the caller gets. */
public final class Failures {
    private static final Logger LOG = LoggerFactory.getLogger(Failures.class);

    private Failures() {}

    public static ApiException explain(Throwable failure) {
        Throwable cause = unwrap(failure);
        if (cause instanceof ApiException api) {
            return api;
        }
        if (cause instanceof KafkaException refusal) {
            return new ApiException(codeOf(refusal), "Kafka: " + refusal.getMessage());
        }
        if (cause instanceof CommandPendingException) {
            // Clients retry UNAVAILABLE, which would give the command twice.
            ErrorInfo pending = ErrorInfo.newBuilder()
                    .setReason("COMMAND_PENDING")
                    .setDomain("sluice.dev")
                    .build();
            return new ApiException(
                    Code.DEADLINE_EXCEEDED, cause.getMessage() + ". Do not send it again.", List.of(Any.pack(pending)));
        }
        if (cause instanceof SluiceException) {
            return ApiException.unavailable(String.valueOf(cause.getMessage()));
        }
        if (cause instanceof RejectedExecutionException) {
            return ApiException.unavailable("The server is too busy or is stopping. Try again.");
        }
        if (cause instanceof TimeoutException || cause instanceof CancellationException) {
            return ApiException.unavailable("The call could not be finished in time. Try again.");
        }
        LOG.error("A call failed unexpectedly", cause);
        return new ApiException(Code.INTERNAL, "Internal error. The server's log has the cause.");
    }

    /** Waits for a Kafka client's future, which has a timeout of its own, and throws its failure as it is. */
    public static <T> T await(Future<T> future) {
        return await(future, Duration.ofDays(365));
    }

    /** The same, for no longer than this. */
    public static <T> T await(Future<T> future, Duration timeout) {
        try {
            return future.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            throw new KafkaException("no answer came within " + timeout.toSeconds() + " s", e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : new KafkaException(e.getCause());
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    /** Kafka's refusal names neither the operation nor the topic, which an operator needs to add the ACL. */
    public static <T> T naming(String operation, String kafkaTopic, Supplier<T> call) {
        try {
            return call.get();
        } catch (AuthorizationException e) {
            throw new AuthorizationException("Not authorized to " + operation + " topic " + kafkaTopic);
        }
    }

    public static Throwable unwrap(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }

    private static Code codeOf(KafkaException refusal) {
        if (refusal instanceof AuthorizationException) {
            return Code.PERMISSION_DENIED;
        }
        if (refusal instanceof RecordTooLargeException || refusal instanceof InvalidRecordException) {
            return Code.INVALID_ARGUMENT;
        }
        if (refusal instanceof InvalidReplicationFactorException) {
            // Too few brokers are up.
            return Code.UNAVAILABLE;
        }
        if (refusal instanceof PolicyViolationException || refusal instanceof InvalidConfigurationException) {
            return Code.FAILED_PRECONDITION;
        }
        return Code.UNAVAILABLE;
    }
}
