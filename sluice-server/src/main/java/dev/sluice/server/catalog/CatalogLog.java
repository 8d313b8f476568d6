package dev.sluice.server.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.StateTopic;
import dev.sluice.spi.TopicSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.ProducerFencedException;

/** One term as the catalogue's only writer. It ends when a write fails or another server begins a term. */
final class CatalogLog implements AutoCloseable {
    static final String NAME = "_sluice-catalog";

    static final StateTopic TOPIC = new StateTopic(
            new TopicSpec(
                    NAME,
                    Optional.of(1),
                    List.of(Map.of("cleanup.policy", "compact")),
                    Map.of(
                            "segment.bytes",
                            String.valueOf(32 << 20),
                            "delete.retention.ms",
                            String.valueOf(Duration.ofDays(1).toMillis())),
                    KafkaSettings.MAX_RECORD_BYTES),
            Duration.ofMillis(Long.MAX_VALUE),
            Duration.ofNanos(Replica.FAR_BEHIND));

    private final Producer<byte[], byte[]> producer;

    /** Another server has begun a term, and nothing was stored. */
    static final class Overtaken extends KafkaException {
        private static final long serialVersionUID = 1L;

        Overtaken(KafkaException cause) {
            super("Another server is changing the catalogue. Try again.", cause);
        }
    }

    CatalogLog(KafkaSettings settings) {
        this.producer = settings.newProducer(
                Map.of(),
                Map.of("transactional.id", NAME, "linger.ms", 0, "max.block.ms", KafkaSettings.PATIENCE.toMillis()));
    }

    /** Fences the previous writer, and settles the transaction that it left open. */
    void takeOver() {
        try {
            producer.initTransactions();
        } catch (AuthorizationException e) {
            throw new AuthorizationException("Not authorized to Write transactional id " + NAME);
        } catch (KafkaException e) {
            throw overtakenOr(e);
        }
    }

    /** Returns the offset after the change. If this throws anything but {@link Overtaken}, the change may or may not be stored. */
    long write(Change change) {
        long after = send(change);
        producer.commitTransaction();
        return after;
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }

    private long send(Change change) {
        try {
            producer.beginTransaction();
            List<Future<RecordMetadata>> sent = new ArrayList<>();
            change.writes()
                    .forEach((key, entry) -> sent.add(producer.send(new ProducerRecord<>(
                            NAME,
                            0,
                            key.getBytes(UTF_8),
                            entry.map(Kind::encode).orElse(null)))));
            // A flush would wait for ever, with the catalogue's lock held, if the producer's thread had died.
            Future<RecordMetadata> last = sent.get(sent.size() - 1);
            return Failures.await(last, KafkaSettings.PATIENCE).offset() + 1;
        } catch (KafkaException e) {
            throw overtakenOr(e);
        }
    }

    private static KafkaException overtakenOr(KafkaException failure) {
        Throwable cause = Throwables.getRootCause(failure);
        return cause instanceof ProducerFencedException || cause instanceof InvalidProducerEpochException
                ? new Overtaken(failure)
                : failure;
    }
}
