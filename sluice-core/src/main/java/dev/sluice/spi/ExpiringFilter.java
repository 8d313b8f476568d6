package dev.sluice.spi;

import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** A filter that also rejects messages for their age. Those count as lost to retention, and not as filtered. */
public interface ExpiringFilter extends Predicate<ConsumerRecord<byte[], byte[]>> {
    /** Whether the record is rejected for its age alone. */
    boolean hasExpired(ConsumerRecord<byte[], byte[]> record);
}
