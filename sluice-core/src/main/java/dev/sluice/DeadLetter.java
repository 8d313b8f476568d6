package dev.sluice;

import dev.sluice.internal.kafka.LetterFormat;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;

/**
 * A message that a subscription gave up on.
 *
 * @param record the letter in the dead-letter topic, with the original's key, value and headers
 * @param partition the original's
 * @param offset the original's
 */
public record DeadLetter(
        ConsumerRecord<byte[], byte[]> record,
        TopicPartition partition,
        long offset,
        int attempts,
        String error,
        State state) {

    /** Whether a letter has been sent again. */
    public enum State {
        WAITING,
        SENT,
        /** A redrive of it was cut short, and may or may not have taken effect. */
        IN_DOUBT
    }

    /** Its partition and offset in the dead-letter topic, as in {@code 0-17}. */
    public String id() {
        return record.partition() + "-" + record.offset();
    }

    /** The headers that a {@link DeadLetterSink} adds to a copy of the record for a {@link DeadLetterQueue} to find it. */
    public static List<Header> headers(
            String subscription, ConsumerRecord<byte[], byte[]> original, int attempts, String error) {
        return LetterFormat.headers(subscription, original, attempts, error);
    }
}
