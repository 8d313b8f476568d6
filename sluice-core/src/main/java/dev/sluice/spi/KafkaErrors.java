package dev.sluice.spi;

import dev.sluice.SluiceException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidSessionTimeoutException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnreleasedInstanceIdException;
import org.jspecify.annotations.Nullable;

/**
 * Explains the failures of Kafka's clients in plain words. It needs no client.
 *
 * @param instanceId the {@code group.instance.id}, if one is set
 */
public record KafkaErrors(String servers, @Nullable Object instanceId) {
    public static boolean isTooLarge(Throwable failure) {
        return failure instanceof RecordTooLargeException || failure instanceof RecordBatchTooLargeException;
    }

    public String explain(Throwable thrown) {
        Throwable failure = Throwables.unwrap(thrown);
        if (failure instanceof SluiceException) {
            return String.valueOf(failure.getMessage());
        }
        if (failure instanceof TimeoutException && failure.getCause() instanceof UnknownTopicOrPartitionException) {
            return String.valueOf(failure.getMessage());
        }
        if (failure instanceof TimeoutException) {
            // Kafka's text for a commit goes on to list every offset with its metadata.
            String detail = String.valueOf(failure.getMessage()).split(" \\{", 2)[0];
            return "Kafka at " + servers + " did not answer in time (" + detail + ")";
        }
        if (failure instanceof InterruptException) {
            return "the wait for Kafka at " + servers + " was interrupted";
        }
        if (failure instanceof SslAuthenticationException) {
            return "the TLS handshake with Kafka at " + servers + " failed: " + Throwables.describe(failure);
        }
        if (failure instanceof InvalidSessionTimeoutException) {
            return "session.timeout.ms is outside the broker's group.min.session.timeout.ms and group.max.session.timeout.ms";
        }
        if (failure instanceof AuthenticationException) {
            return "Kafka at " + servers + " refused the login: " + Throwables.describe(failure);
        }
        if (failure instanceof AuthorizationException) {
            return "Kafka denied access: " + failure.getMessage();
        }
        if (failure instanceof FencedInstanceIdException || failure instanceof UnreleasedInstanceIdException) {
            return "another member of the group has the same group.instance.id, '" + instanceId + "'";
        }
        return Throwables.describe(failure);
    }
}
