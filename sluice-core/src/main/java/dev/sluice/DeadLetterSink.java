package dev.sluice;

import java.util.concurrent.CompletionStage;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Stores messages that have used up their attempts, where a Kafka topic in Sluice's format will not do. */
@FunctionalInterface
public interface DeadLetterSink {
    /** The message is settled when the stage succeeds. If it fails, the write is tried again and the key waits. */
    CompletionStage<?> write(ConsumerRecord<byte[], byte[]> record, int attempts, String error) throws Exception;
}
