package dev.sluice;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/**
 * How a subscriber is doing at one moment.
 *
 * @param problem why the subscriber is unhealthy
 * @param fault the same problem, but only if its cause is in the subscriber or in Kafka and it stops delivery
 * @param ended whether it has stopped for good, on an error or by being closed
 * @param intakePaused why it is not taking in more messages
 * @param partitions the partitions that are assigned to this member
 * @param backlog unacked messages; offsets that have not been read yet count as one each
 * @param outstanding messages that are leased
 * @param bufferedBytes the memory of the messages that wait to be delivered, to compare with {@link
 *     Subscription#readAhead}
 * @param oldestUnackedAge the age, by record timestamp, of the oldest unacked message that has been read
 * @param parkedKeys how many keys are parked, which means that their backlog stays in Kafka until they make progress
 * @param stuckKeys up to 100 keys whose first message has failed or has been leased for over 10 s, worst first
 * @param outage is present from when many keys have failed in a row until one succeeds
 */
public record Status(
        Optional<String> problem,
        Optional<String> fault,
        boolean ended,
        Optional<String> intakePaused,
        Set<TopicPartition> partitions,
        long backlog,
        int outstanding,
        long outstandingBytes,
        long bufferedBytes,
        Duration oldestUnackedAge,
        int parkedKeys,
        List<StuckKey> stuckKeys,
        Counts counts,
        Latency ackLatency,
        Optional<Outage> outage,
        Waiting waiting) {

    public boolean healthy() {
        return problem.isEmpty();
    }

    /**
     * A key that is held up by its first message.
     *
     * @param key the record's key as UTF-8, cut to 100 bytes; empty if it has none or has not been read since a restart
     * @param attempts how many attempts have failed
     * @param backlog the key's unacked messages among those read so far
     */
    public record StuckKey(
            String key, TopicPartition partition, long offset, int attempts, String lastError, long backlog) {
        /** Says whether the message has failed three times, or has failed with 100 messages of its key waiting. A long call has not failed. */
        public boolean needsAction() {
            return attempts >= 3 || (attempts > 0 && backlog >= 100);
        }
    }

    /**
     * A time in which everything fails, with its latest error.
     *
     * @param pastLimit whether it has outlasted {@link Subscription#outageLimit}, so that failures use attempts again
     */
    public record Outage(Instant since, String error, boolean pastLimit) {}

    /**
     * The messages that wait for their time, which is not ill health.
     *
     * @param keys the keys whose next message is deferred, is not due, or waits for {@link Subscription#rateLimitPerKey}
     * @param deferrals how many deliveries have been deferred since the subscriber started
     */
    public record Waiting(int keys, long deferrals) {}

    /**
     * Totals since the subscriber started.
     *
     * @param delivered every delivery, repeats included
     * @param lapsed leases that ran out
     * @param recalled deliveries taken back because an earlier message of the key failed
     * @param lostToRetention unacked offsets that retention removed before they could be read
     */
    public record Counts(
            long delivered,
            long acked,
            long nacked,
            long lapsed,
            long recalled,
            long deadLettered,
            long filtered,
            long lostToRetention) {}

    /**
     * The time from delivery to ack, over all of {@link Counts#acked}.
     *
     * @param within for each duration, how many acks took at most that long
     */
    public record Latency(Duration total, SortedMap<Duration, Long> within) {
        /** The keys of {@link #within}. */
        public static final List<Duration> BOUNDS = Stream.of(1, 5, 25, 100, 500, 2_500, 10_000, 60_000, 600_000)
                .map(Duration::ofMillis)
                .toList();
    }
}
