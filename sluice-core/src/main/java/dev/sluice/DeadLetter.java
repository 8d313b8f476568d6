package dev.sluice;

import dev.sluice.internal.coordinator.DeadLetterFormat;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;

/**
 * A message that a subscription gave up on.
 *
 * @param record the record in the dead-letter topic, with the key, value and headers of the original message
 * @param partition the partition of the original message
 * @param offset the offset of the original message
 */
public record DeadLetter(
        ConsumerRecord<byte[], byte[]> record,
        TopicPartition partition,
        long offset,
        int attempts,
        String error,
        State state) {

    /** Whether the dead letter has been redriven. */
    public enum State {
        WAITING,
        SENT,
        /** Release 0.1.0 began a redrive of this dead letter that was interrupted, and may or may not have taken effect. */
        IN_DOUBT
    }

    /** The dead letter's partition and offset in the dead-letter topic, as in {@code 0-17}. */
    public String id() {
        return record.partition() + "-" + record.offset();
    }

    /**
     * The headers that a {@link DeadLetterSink} must add to its copy of the record, so that a {@link DeadLetterQueue}
     * can find it.
     */
    public static List<Header> headers(
            String subscription, ConsumerRecord<byte[], byte[]> original, int attempts, String error) {
        return DeadLetterFormat.headers(subscription, original, attempts, error);
    }
}
