package dev.sluice;

import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;

/** One running member of a subscription. Every method may be called from any thread. */
public interface Subscriber extends AutoCloseable {
    /**
     * Waits until the subscriber is closed.
     *
     * @throws SluiceException if it stopped on an error that retrying cannot cure
     */
    void await() throws InterruptedException;

    /**
     * Waits until this member has settled every message that its partitions held when the call began.
     *
     * @return false if the time ran out or the subscriber closed first
     * @throws SluiceException as {@link #await()}
     */
    boolean awaitEmpty(Duration timeout) throws InterruptedException;

    Status status();

    /** The metrics of the Kafka clients underneath. */
    Map<MetricName, ? extends Metric> kafkaMetrics();

    /** Stops delivering messages, also from partitions that are assigned later. Running calls finish. */
    void pause();

    /** As {@link #pause()} for these partitions, which need not be assigned at the moment. */
    void pause(Collection<TopicPartition> partitions);

    /** Lifts every pause. */
    void resume();

    /** Lifts {@link #pause(Collection)} for these partitions. */
    void resume(Collection<TopicPartition> partitions);

    /** Changes {@link Subscription#concurrency}. */
    void concurrency(int calls);

    /** Changes {@link Subscription#rateLimit}. {@link Double#POSITIVE_INFINITY} lifts it. */
    void rateLimit(double messagesPerSecond);

    /** Changes {@link Subscription#readAhead}. */
    void readAhead(long bytes);

    /**
     * Commits the acks so far, and returns each partition's committed offset.
     *
     * @throws SluiceException if that did not succeed within {@code default.api.timeout.ms}
     */
    Map<TopicPartition, Long> commitSync();

    /** As {@link #commitSync()}, without waiting. */
    CompletableFuture<Map<TopicPartition, Long>> commitAsync();

    /**
     * Moves all of this member's partitions to the position. When this returns, the position is stored and all earlier
     * deliveries are stale. Other members' partitions do not move: see {@link Subscription#seek}.
     *
     * @throws SluiceException if the position could not be found or stored in time
     */
    void seek(Position position);

    /** As {@link #seek(Position)} for one of this member's partitions. */
    void seek(TopicPartition partition, Position position);

    /**
     * Dead-letters one message now. It must be the first unacked message of its key, as those in {@link
     * Status#stuckKeys} are. A call that is handling it is interrupted, and if that call does not return, the key moves on without it. When this returns, the dead letter is stored
     * and the key has moved on.
     *
     * @throws IllegalStateException if the subscription has no place for dead letters
     * @throws IllegalArgumentException if this member holds no such message
     * @throws SluiceException if it was not done within {@code default.api.timeout.ms}; it may still happen later
     */
    void deadLetter(TopicPartition partition, long offset);

    /** Connects with this subscriber's Kafka settings, to command the whole subscription. The caller closes the result. */
    SluiceAdmin admin();

    /** Records which messages of this member's partitions are acked at this moment. */
    Snapshot snapshot();

    /**
     * Stops delivering messages, lets the outstanding ones finish, commits and leaves the group. It returns within
     * {@link Subscription#closeTimeout}. If a handler or a listener calls it, it starts closing and returns at once.
     */
    @Override
    void close();
}
