package dev.sluice.internal.port;

import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** The consumer group, as one member sees it. It is for the member's thread, and throws what a Kafka consumer would. */
public interface GroupClient {
    /** Hears of rebalances, during {@link #poll}. */
    interface Listener {
        void onAssigned(Collection<TopicPartition> partitions);

        /** Returns the hand-over, which must be run to its end before the group gives the partitions to another member. */
        StepMachine onRevoked(Set<TopicPartition> partitions);

        void onLost(Set<TopicPartition> partitions);
    }

    /** Joins the group if need be, and does this member's part in any rebalance. It does not wait. */
    void poll(Listener listener);

    /** Returns the partitions that the client believes this member has. */
    Set<TopicPartition> assignment();

    /** Asks the group coordinator which partitions this member has. */
    Set<TopicPartition> confirmedAssignment();

    /** A partition with no commit is absent, or maps to null. */
    Map<TopicPartition, OffsetAndMetadata> committed(Set<TopicPartition> partitions, Duration timeout);

    /**
     * Kafka accepts it from any current member, whichever partitions that member has. See also {@link CommitTooLarge}. A consumer waits for
     * the answer, and returns a completed future. A store that many subscribers share returns at once.
     */
    CompletableFuture<Void> commit(Map<TopicPartition, OffsetAndMetadata> offsets, Duration timeout);

    /** Returns the nanoseconds for which the partitions are surely this member's, if something other than its own commits shows that. */
    default OptionalLong ownedFor() {
        return OptionalLong.empty();
    }

    /** Ends a call that is waiting, or else the next one. Any thread may call it. */
    void wakeup();
}
