package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.engine.Cut;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Output;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/** Writes outputs and checkpoints in one Kafka transaction at a time. Only {@link #vet} is for other threads. */
final class Transactions {
    private static final long REFUSAL_MEMORY = TimeUnit.MINUTES.toNanos(1);

    /** Memory no longer agrees with what Kafka holds, or may not, so every partition must be loaded again. */
    static final class MustReload extends KafkaException {
        private static final long serialVersionUID = 1L;

        MustReload(Throwable cause) {
            super(cause);
        }
    }

    private record Source(TopicPartition partition, long offset, String target, int valueHash) {
        Source(TopicPartition partition, long offset, ProducerRecord<byte[], byte[]> record) {
            this(partition, offset, record.topic(), Arrays.hashCode(record.value()));
        }
    }

    private record Refusal(String why, long at) {}

    private final Connection kafka;
    private final Map<Source, Refusal> refusals = new ConcurrentHashMap<>();
    private final Map<String, Integer> partitionCounts = new ConcurrentHashMap<>();
    private @Nullable Producer<byte[], byte[]> producer;

    Transactions(Connection kafka) {
        this.kafka = kafka;
    }

    /** Call before loading checkpoints: it ends whatever transaction a predecessor with this id left open. */
    Producer<byte[], byte[]> prepare() {
        if (producer == null) {
            producer = Cluster.open(() -> new KafkaProducer<>(kafka.config.transactionalProducer()));
            try {
                producer.initTransactions();
            } catch (KafkaException e) {
                close(Duration.ZERO);
                throw e;
            }
        }
        return producer;
    }

    /** Throws if Kafka would refuse this output. */
    void vet(Entry cause, ProducerRecord<byte[], byte[]> record) {
        int needed = record.partition() == null ? 1 : record.partition() + 1;
        if (partitionCounts.getOrDefault(record.topic(), 0) < needed) {
            int count = kafka.writer.producer().partitionsFor(record.topic()).size();
            partitionCounts.put(record.topic(), count);
            if (count < needed) {
                throw new SluiceException("Topic '" + record.topic() + "' has no partition " + record.partition());
            }
        }
        Refusal refusal = refusals.isEmpty()
                ? null
                : refusals.get(new Source(cause.partition().id, cause.record.offset(), record));
        if (refusal != null) {
            throw new SluiceException("Kafka refused the output for '" + record.topic() + "': " + refusal.why());
        }
    }

    /** If it throws anything but {@link MustReload}, nothing was committed and the same cuts may be tried again. */
    void commit(Collection<Cut> cuts, Map<TopicPartition, OffsetAndMetadata> commits, ConsumerGroupMetadata group) {
        Producer<byte[], byte[]> open = prepare();
        refusals.values().removeIf(refusal -> System.nanoTime() - refusal.at() > REFUSAL_MEMORY);
        AtomicReference<@Nullable Exception> failed = new AtomicReference<>();
        try {
            open.beginTransaction();
            for (Cut cut : cuts) {
                for (Output output : cut.outputs) {
                    Future<?> unused = open.send(output.record(), (metadata, failure) -> {
                        if (failure != null) {
                            failed.compareAndSet(null, failure);
                            remember(cut, output, failure);
                        }
                    });
                }
            }
            open.flush();
            Exception failure = failed.get();
            if (failure != null) {
                throw new KafkaException("An output could not be written", failure);
            }
            open.sendOffsetsToTransaction(commits, group);
        } catch (KafkaException | IllegalStateException e) {
            abort(open, e);
            if (failed.get() == null) {
                throw e;
            }
            // Handling the messages again vets their outputs again, against topics that may have gone.
            partitionCounts.clear();
            throw new MustReload(e);
        }
        try {
            open.commitTransaction();
        } catch (KafkaException | IllegalStateException e) {
            close(Duration.ZERO);
            throw new MustReload(e);
        }
    }

    /** The message that caused a refused record is handled again after the reload, and then fails on its own. */
    private void remember(Cut cut, Output output, Exception failure) {
        boolean ofTheRecord = failure instanceof RecordTooLargeException
                || failure instanceof RecordBatchTooLargeException
                || failure instanceof InvalidRecordException
                || failure instanceof InvalidTimestampException
                || failure instanceof InvalidTopicException
                || (failure instanceof TopicAuthorizationException denied
                        && denied.unauthorizedTopics().contains(output.record().topic()));
        if (ofTheRecord) {
            refusals.put(
                    new Source(cut.partition.id, output.cause(), output.record()),
                    new Refusal(kafka.cluster.explain(failure), System.nanoTime()));
        }
    }

    private void abort(Producer<byte[], byte[]> open, RuntimeException cause) {
        try {
            open.abortTransaction();
        } catch (KafkaException | IllegalStateException e) {
            // The producer may have been fenced by another with its id, which may have committed since.
            close(Duration.ZERO);
            throw new MustReload(cause);
        }
    }

    void close(Duration timeout) {
        Producer<byte[], byte[]> old = producer;
        producer = null;
        if (old != null) {
            old.close(timeout);
        }
    }
}
