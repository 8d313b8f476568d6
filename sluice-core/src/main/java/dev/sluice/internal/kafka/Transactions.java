package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.engine.Cut;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Output;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Writes outputs and checkpoints in one Kafka transaction at a time. Only {@link #vet} is for other threads. */
final class Transactions {
    private static final int SURELY_SMALL = 256;

    /** Memory no longer agrees with what Kafka holds, or may not, so every partition must be loaded again. */
    static final class MustReload extends KafkaException {
        private static final long serialVersionUID = 1L;

        MustReload(Throwable cause) {
            super(cause);
        }
    }

    private final Connection kafka;
    private final Refusals refusals;

    /** Made once, so that each producer has the id of the one before, and ends what that left open. */
    private final Map<String, Object> properties;

    private final Map<String, Integer> partitionCounts = new ConcurrentHashMap<>();
    private final Map<String, Long> largestTaken = new HashMap<>();
    private @Nullable Producer<byte[], byte[]> producer;

    Transactions(Connection kafka) {
        this.kafka = kafka;
        properties = kafka.config.transactionalProducer();
        refusals = new Refusals(!"none".equals(properties.getOrDefault("compression.type", "none")));
    }

    /** Call before loading checkpoints: it ends whatever transaction a predecessor with this id left open. */
    Producer<byte[], byte[]> prepare() {
        if (producer == null) {
            producer = kafka.writer.open(properties);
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
        String refusal = refusals.against(cause.partition().id, new Output(cause.record.offset(), record));
        if (refusal != null) {
            throw new SluiceException("Kafka refuses such an output for '" + record.topic() + "': " + refusal);
        }
    }

    /** If it throws anything but {@link MustReload}, nothing was committed and the same cuts may be tried again. */
    void commit(
            Collection<Cut> cuts, List<Map<TopicPartition, OffsetAndMetadata>> requests, ConsumerGroupMetadata group) {
        Producer<byte[], byte[]> open = prepare();
        Sending sending = new Sending(open);
        try {
            open.beginTransaction();
            for (Cut cut : cuts) {
                cut.outputs.forEach(output -> sending.send(cut.partition.id, output));
            }
            sending.flush();
            requests.forEach(request -> open.sendOffsetsToTransaction(request, group));
        } catch (KafkaException | IllegalStateException e) {
            abort(open, e);
            Exception failure = sending.failure();
            if (failure == null) {
                throw e;
            }
            // Handling the messages again vets their outputs again, against topics that may have gone.
            partitionCounts.clear();
            largestTaken.clear();
            throw new MustReload(
                    new SluiceException("an output could not be written: " + kafka.errors.explain(failure), failure));
        }
        try {
            open.commitTransaction();
        } catch (KafkaException | IllegalStateException e) {
            close(Duration.ZERO);
            throw new MustReload(e);
        }
    }

    /** The outputs of one transaction on their way. */
    private final class Sending {
        private final Producer<byte[], byte[]> open;
        private @Nullable Exception failure;
        private boolean blamed;

        Sending(Producer<byte[], byte[]> open) {
            this.open = open;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The callback has the outcome.
        void send(TopicPartition source, Output output) {
            // A record that may be too large goes alone. With a small one beside it, Kafka's client splits the batch
            // for ever.
            String topic = output.record().topic();
            long size = output.size();
            boolean alone = size > SURELY_SMALL && size > largestTaken.getOrDefault(topic, 0L);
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
                largestTaken.put(topic, size);
            }
        }

        void flush() {
            open.flush();
            if (failure() != null) {
                throw new KafkaException(failure());
            }
        }

        /** Only the first refusal is believed, since Kafka passes it on to every record that it then drops unsent. */
        private synchronized void fail(TopicPartition source, Output output, Exception thrown) {
            if (!blamed && Refusals.isOfTheRecord(output.record(), thrown)) {
                blamed = true;
                failure = thrown;
                refusals.add(source, output, thrown, kafka.errors.explain(thrown));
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
        Writer.close(old, timeout);
    }
}
