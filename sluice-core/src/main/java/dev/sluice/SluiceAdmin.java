package dev.sluice;

import java.util.List;
import org.apache.kafka.common.TopicPartition;

/**
 * Looks at and commands the subscriptions of one Kafka cluster, whether or not their members are running. Thread-safe.
 *
 * <p>A command returns once it has taken effect on every partition, exactly once on each. If it cannot be applied, it throws a
 * {@link SluiceException} that says why, and has changed nothing. If it is stored but a partition has not confirmed it within {@code
 * default.api.timeout.ms}, it throws a {@link CommandPendingException}.
 */
public interface SluiceAdmin extends AutoCloseable {
    /** Returns the names of the groups that Sluice has committed to, in order. Those of a Sluice server are among them. */
    List<String> subscriptions();

    /** Describes the subscription as of its last commits. */
    Description describe(String subscription);

    /** Says what {@link #seek} would do now, and changes nothing. */
    SeekEffect previewSeek(String subscription, Position position);

    /** Moves every partition to the position. All earlier deliveries become stale. */
    CommandResult seek(String subscription, Position position);

    /** Stops deliveries until {@link #resume}, also in members that start later. Running calls finish. */
    CommandResult pause(String subscription);

    /** Lifts {@link #pause}. It does not lift a member's own {@link Subscriber#pause}. */
    CommandResult resume(String subscription);

    /**
     * Dead-letters one message, which must be the first unacked one of its key. A call that is handling it is interrupted, and if
     * that call does not return, the key moves on without it.
     */
    CommandResult deadLetter(String subscription, TopicPartition partition, long offset);

    /** Returns the subscription's dead letters in this topic. {@link Description#deadLetterTopic} names the one in use. */
    DeadLetterQueue deadLetters(String subscription, String topic);

    @Override
    void close();
}
