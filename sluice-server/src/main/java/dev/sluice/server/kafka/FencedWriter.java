package dev.sluice.server.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidPidMappingException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.ProducerFencedException;

/**
 * Writes transactions to one partition, until another writer takes over its transactional id. Its calls block, and are for one
 * thread at a time. After any failure it must be closed.
 */
public final class FencedWriter implements AutoCloseable {
    /** A takeover removes this key, which never has a value. */
    private static final String TAKEOVER_KEY = "takeover";

    private final String id;
    private final TopicPartition partition;
    private final Producer<byte[], byte[]> producer;

    /** @param linger how long records wait to share a request, unless their transaction is committed sooner */
    public FencedWriter(KafkaSettings settings, String id, TopicPartition partition, Duration linger) {
        this.id = id;
        this.partition = partition;
        this.producer = settings.newProducer(
                Map.of("batch.size", 128 << 10, "retry.backoff.ms", 2),
                Map.of(
                        "transactional.id", id,
                        "linger.ms", linger.toMillis(),
                        "max.block.ms", KafkaSettings.PATIENCE.toMillis()));
    }

    /** Whether the failure says that another writer has taken over, that the id has expired, or that a group's generation is over. */
    public static boolean isFenced(KafkaException failure) {
        Throwable cause = Throwables.getRootCause(failure);
        return cause instanceof ProducerFencedException
                || cause instanceof InvalidProducerEpochException
                || cause instanceof InvalidPidMappingException
                || cause instanceof CommitFailedException;
    }

    /**
     * Fences the previous writer, settles the transaction that it left open, and returns an offset before which lies all that
     * it stored. The offset is that of a write, because a broker that has just lost the partition could name too early an end.
     */
    public long takeOver() {
        try {
            producer.initTransactions();
        } catch (AuthorizationException e) {
            throw new AuthorizationException("Not authorized to Write transactional id " + id);
        }
        Future<RecordMetadata> mark = begin(Map.of(TAKEOVER_KEY, ByteString.EMPTY));
        commit();
        return Failures.await(mark, KafkaSettings.PATIENCE).offset() + 1;
    }

    /** Begins a transaction with these records, by key, and returns the future of the last. An empty value is a removal. */
    public Future<RecordMetadata> begin(Map<String, ByteString> records) {
        producer.beginTransaction();
        Future<RecordMetadata> last = null;
        for (Map.Entry<String, ByteString> record : records.entrySet()) {
            ByteString value = record.getValue();
            last = producer.send(new ProducerRecord<>(
                    partition.topic(),
                    partition.partition(),
                    record.getKey().getBytes(UTF_8),
                    value.isEmpty() ? null : value.toByteArray()));
        }
        return Objects.requireNonNull(last);
    }

    /** Throws unless Kafka finds the member in this very generation of its group. The offset is what the group shows for the partition. */
    public void requireMember(ConsumerGroupMetadata member, long offset) {
        producer.sendOffsetsToTransaction(Map.of(partition, new OffsetAndMetadata(offset)), member);
    }

    /** If this throws, the transaction may or may not be stored. */
    public void commit() {
        producer.commitTransaction();
    }

    /** Any thread may call this, and so make a call that is waiting fail. */
    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
