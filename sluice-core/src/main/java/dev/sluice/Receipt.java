package dev.sluice;

import org.apache.kafka.common.TopicPartition;

/**
 * Names one delivery in plain values that can travel to another process and back. See {@link PollingSubscriber}.
 *
 * @param lane the hash that the message is ordered by
 * @param token tells this delivery from others of the same message
 */
public record Receipt(TopicPartition partition, long offset, long lane, long token) {
    /** What became of a request about one receipt. */
    public enum Result {
        DONE,
        /** The delivery is over, and the request changed nothing. */
        STALE,
        /** Under exactly-once, an earlier message of the key is still unacked. Try again after it. */
        OUT_OF_ORDER
    }
}
