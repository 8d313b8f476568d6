package dev.sluice.spi;

import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * Reads partitions, as a Kafka consumer with no group does. The methods that a consumer has too behave as they do there.
 * It is for one thread, except for {@link #wakeup} and {@link #metrics}.
 */
public interface LogSource extends AutoCloseable {
    void assign(Collection<TopicPartition> partitions);

    void seek(TopicPartition partition, OffsetAndMetadata position);

    void pause(TopicPartition partition);

    void resume(TopicPartition partition);

    /** Returns a bounded number of bytes, however well the records were compressed. */
    ConsumerRecords<byte[], byte[]> poll(Duration timeout);

    long position(TopicPartition partition, Duration timeout);

    long endOffset(TopicPartition partition, Duration timeout);

    /**
     * Asks the source to run this when a poll is worth making, and never to wait in one. Returns false if it cannot, as a consumer of the
     * caller's own cannot.
     */
    default boolean notifyWhenReady(Runnable action) {
        return false;
    }

    /** Says, before a seek, which topic of that name is meant. A shared source may hold the records of an earlier one. */
    default void expectTopic(TopicPartition partition, Uuid topicId) {}

    /** Called now and then while the reader has no use for more records, so that buffers can be freed. */
    default void idle() {}

    void wakeup();

    Map<MetricName, ? extends Metric> metrics();

    @Override
    void close();
}
