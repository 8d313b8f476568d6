package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.engine.OutputRecord;
import dev.sluice.internal.engine.PendingCommit;
import dev.sluice.internal.port.TransactionClient;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Commits through a transactional producer, which it replaces after any failure whose outcome is unknown. */
final class KafkaTransactions implements TransactionClient {
    private static final int ALWAYS_FITS_BYTES = 256;

    private final KafkaConnection kafka;
    private final Supplier<ConsumerGroupMetadata> group;
    private final RefusedRecords refusals;

    /**
     * The properties are made once, so that each producer has the same transactional id and ends what the last left
     * open.
     */
    private final Map<String, Object> properties;

    private final Map<String, Integer> partitionCounts = new ConcurrentHashMap<>();
    private final Map<String, Long> largestAccepted = new HashMap<>();
    private @Nullable Producer<byte[], byte[]> producer;

    KafkaTransactions(KafkaConnection kafka, Supplier<ConsumerGroupMetadata> group) {
        this.group = group;
        this.kafka = kafka;
        properties = kafka.context.config.transactionalProducer();
        refusals = new RefusedRecords(!"none".equals(properties.getOrDefault("compression.type", "none")));
    }

    @Override
    public void fencePredecessor() {
        openProducer();
    }

    private Producer<byte[], byte[]> openProducer() {
        if (producer == null) {
            producer = kafka.producer.open(properties);
            try {
                producer.initTransactions();
            } catch (KafkaException e) {
                close(Duration.ZERO);
                throw e;
            }
        }
        return producer;
    }

    @Override
    public @Nullable Refusal refusal(LaneEntry cause, ProducerRecord<byte[], byte[]> record) {
        int needed = record.partition() == null ? 1 : record.partition() + 1;
        if (partitionCounts.getOrDefault(record.topic(), 0) < needed) {
            int count = kafka.producer.producer().partitionsFor(record.topic()).size();
            partitionCounts.put(record.topic(), count);
            if (count < needed) {
                return new Refusal("Topic '" + record.topic() + "' has no partition " + record.partition(), false);
            }
        }
        return refusals.find(cause.partition().id, new OutputRecord(cause.record.offset(), record));
    }

    @Override
    public void commit(Collection<PendingCommit> commits, List<Map<TopicPartition, OffsetAndMetadata>> requests) {
        CommitErrors.translate(() -> runTransaction(commits, requests));
    }

    private void runTransaction(
            Collection<PendingCommit> commits, List<Map<TopicPartition, OffsetAndMetadata>> requests) {
        Producer<byte[], byte[]> open = openProducer();
        OutputSender sender = new OutputSender(open);
        try {
            open.beginTransaction();
            for (PendingCommit commit : commits) {
                commit.outputs.forEach(output -> sender.send(commit.partition.id, output));
            }
            sender.flush();
            requests.forEach(request -> open.sendOffsetsToTransaction(request, group.get()));
        } catch (KafkaException | IllegalStateException e) {
            abort(open, e);
            Exception failure = sender.failure();
            if (failure == null) {
                throw e;
            }
            // Handling the messages again checks their outputs again, against topics that may have gone.
            partitionCounts.clear();
            largestAccepted.clear();
            throw new MustReload(new SluiceException(
                    "an output could not be written: " + kafka.context.errors.explain(failure), failure));
        }
        try {
            open.commitTransaction();
        } catch (KafkaException | IllegalStateException e) {
            close(Duration.ZERO);
            throw new MustReload(e);
        }
    }

    /** Sends the output of one transaction. */
    private final class OutputSender {
        private final Producer<byte[], byte[]> open;
        private @Nullable Exception failure;
        private boolean refusalRecorded;

        OutputSender(Producer<byte[], byte[]> open) {
            this.open = open;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The callback has the outcome.
        void send(TopicPartition source, OutputRecord output) {
            // A record that may be too large goes alone. With a small one beside it, Kafka's client splits the batch
            // for ever.
            String topic = output.record().topic();
            long size = output.size();
            boolean alone = size > ALWAYS_FITS_BYTES && size > largestAccepted.getOrDefault(topic, 0L);
            if (alone) {
                flush();
            }
            open.send(output.record(), (metadata, thrown) -> {
                if (thrown != null) {
                    fail(source, output, thrown);
                }
            });
            if (alone) {
                flush();
                largestAccepted.put(topic, size);
            }
        }

        void flush() {
            open.flush();
            if (failure() != null) {
                throw new KafkaException(failure());
            }
        }

        /** Only the first refusal is recorded, because Kafka repeats it for every record that it then drops unsent. */
        private synchronized void fail(TopicPartition source, OutputRecord output, Exception thrown) {
            if (!refusalRecorded && RefusedRecords.mayBeFaultOf(output.record(), thrown)) {
                refusalRecorded = true;
                failure = thrown;
                refusals.add(source, output, thrown, kafka.context.errors.explain(thrown));
            } else if (failure == null) {
                failure = thrown;
            }
        }

        synchronized @Nullable Exception failure() {
            return failure;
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
        SharedProducer.close(old, timeout);
    }
}
