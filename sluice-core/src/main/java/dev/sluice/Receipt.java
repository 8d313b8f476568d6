package dev.sluice;

import org.apache.kafka.common.TopicPartition;

/**
 * Identifies one delivery by plain values that can be sent to another process and back. See {@link PollingSubscriber}.
 *
 * @param lane the hash of the message's ordering key
 * @param token distinguishes this delivery from other deliveries of the same message
 */
public record Receipt(TopicPartition partition, long offset, long lane, long token) {
    /** The result of a request about one receipt. */
    public enum Result {
        DONE,
        /** The delivery is over, and the request changed nothing. */
        STALE,
        /** Under exactly-once, an earlier message of the key is still unacked. Try again once that one is acked. */
        OUT_OF_ORDER
    }
}
