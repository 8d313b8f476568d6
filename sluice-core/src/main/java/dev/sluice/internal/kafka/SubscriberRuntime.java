package dev.sluice.internal.kafka;

import dev.sluice.internal.coordinator.Coordinator;
import dev.sluice.internal.port.TransactionClient;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Runs a subscriber's coordinator on Kafka clients: its own in the library, or shared ones in a server. */
public interface SubscriberRuntime {
    Coordinator coordinator();

    /** Says whether the subscription is new and starts past the beginning. A crash before that position is stored could skip messages. */
    boolean mustStoreStart();

    /** Runs the member until it is closed or fails. The action is then called on the member's thread, with the failure or null. */
    void start(Consumer<@Nullable Throwable> onEnd);

    /** Returns the steps that free everything. They must run on the member's thread after its end. */
    List<Runnable> closingSteps(Supplier<Duration> timeToClose);

    /** Begins closing, which should end by the deadline. */
    void close(long deadline);

    /** Says whether this member has been given its partitions, if any, and they are loaded. */
    boolean isAssignmentLoaded();

    /** Says whether the caller is on a thread that the member cannot do without, as a partition listener is. */
    boolean isMemberThread();

    Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions);

    TransactionClient transactions();

    Map<MetricName, Metric> metrics();
}
