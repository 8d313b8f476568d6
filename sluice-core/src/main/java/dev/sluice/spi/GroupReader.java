package dev.sluice.spi;

import dev.sluice.Description;
import dev.sluice.Ordering;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** What a server asks about its own subscriptions and the library's. Every {@link dev.sluice.SluiceAdmin} implements it. Thread-safe. */
public interface GroupReader {
    /** A consumer group. It is a library subscription unless a server hosts it. */
    record Group(String id, Optional<Hosted> hosted) {}

    /**
     * What a server knows about its subscription, and Kafka does not.
     *
     * @param origin with the epoch, as for {@link dev.sluice.Subscription#resumeFrom}
     * @param commits where its commits are
     * @param running whether its subscriber runs. That one knows the age of the oldest message, so it is not looked up.
     */
    record Hosted(
            String topic,
            Snapshot origin,
            long epoch,
            Ordering ordering,
            Optional<String> deadLetterTopic,
            CommitStore commits,
            boolean running) {}

    /** Both maps are by group id. A group that is not hosted and has no commit of Sluice's is in neither. */
    record Descriptions(Map<String, Description> found, Map<String, SluiceException> failed) {}

    /** Describes the groups with a few requests for them all. It throws if it cannot tell which of them are Sluice's. */
    Descriptions describeAll(List<Group> groups, ReadBudget budget);

    /**
     * Passes each partition's unacked records to the action in order, as of the last commit, and changes nothing. When the action
     * returns false, it goes on to the next partition.
     *
     * @param from for some partitions, the first offset that is wanted
     */
    void readUnacked(
            Group group,
            Map<TopicPartition, Long> from,
            ReadBudget budget,
            Predicate<ConsumerRecord<byte[], byte[]>> action);
}
