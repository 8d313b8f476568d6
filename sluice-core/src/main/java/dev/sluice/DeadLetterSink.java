package dev.sluice;

import java.util.concurrent.CompletionStage;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Stores the messages that have used up their attempts. Implement it to use another store or format than Sluice's
 * dead-letter topic.
 */
@FunctionalInterface
public interface DeadLetterSink {
    /**
     * Stores one message, which is settled when the stage succeeds. If the stage fails, the write is retried and the
     * message's key waits.
     */
    CompletionStage<?> write(ConsumerRecord<byte[], byte[]> record, int attempts, String error) throws Exception;
}
