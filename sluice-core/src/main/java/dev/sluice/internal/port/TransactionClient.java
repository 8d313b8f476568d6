package dev.sluice.internal.port;

import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.engine.PendingCommit;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Writes output and checkpoints in one Kafka transaction at a time. Only {@link #refusal} is for other threads than the member's. */
public interface TransactionClient {
    /** What is in memory may no longer agree with what Kafka holds, so every partition must be loaded again. */
    final class MustReload extends KafkaException {
        private static final long serialVersionUID = 1L;

        public MustReload(Throwable cause) {
            super(cause);
        }
    }

    record Refusal(String why, boolean tooLarge) {}

    /** Ends whatever transaction a predecessor with the same id left open. Call it before loading checkpoints. */
    void fencePredecessor();

    /** If it throws anything but {@link MustReload}, nothing was committed, and the same commits may be tried again. */
    void commit(Collection<PendingCommit> commits, List<Map<TopicPartition, OffsetAndMetadata>> requests);

    /** Returns why Kafka would refuse this output of this message, or null. */
    @Nullable
    Refusal refusal(LaneEntry cause, ProducerRecord<byte[], byte[]> record);
}
