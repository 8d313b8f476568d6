package dev.sluice.server.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.server.kafka.KafkaSettings;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/** One term as the catalogue's only writer. It ends when a write fails or another server begins a term. */
final class CatalogLog implements AutoCloseable {
    static final String NAME = "_sluice-catalog";

    private static final TopicPartition PARTITION = new TopicPartition(NAME, 0);

    private final KafkaSettings settings;
    private final Producer<byte[], byte[]> producer;

    CatalogLog(KafkaSettings settings) {
        this.settings = settings;
        this.producer = settings.newProducer(
                Map.of(), Map.of("transactional.id", NAME, "max.block.ms", KafkaSettings.PATIENCE.toMillis()));
    }

    /** Fences the previous writer, settles the transaction it left open, and returns all entries by key. */
    Map<String, Entry> takeOver() {
        producer.initTransactions();
        Map<String, byte[]> values = new HashMap<>();
        try (Consumer<byte[], byte[]> reader = settings.newReader()) {
            reader.assign(List.of(PARTITION));
            long end =
                    Objects.requireNonNull(reader.endOffsets(List.of(PARTITION)).get(PARTITION));
            while (reader.position(PARTITION) < end) {
                readSome(reader).forEach(record -> values.put(new String(record.key(), UTF_8), record.value()));
            }
        }
        Map<String, Entry> entries = new HashMap<>();
        values.forEach((key, value) -> {
            if (value != null) {
                entries.put(key, Kind.decode(key, value));
            }
        });
        return entries;
    }

    /** If this throws, the change may or may not be stored, and only a new term finds out. */
    @SuppressWarnings("FutureReturnValueIgnored") // The commit fails if any of its records did.
    void write(Change change) {
        producer.beginTransaction();
        change.writes()
                .forEach((key, entry) -> producer.send(new ProducerRecord<>(
                        NAME, 0, key.getBytes(UTF_8), entry.map(Kind::encode).orElse(null))));
        producer.commitTransaction();
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }

    /** The position may move with no record to show for it, over transaction markers. */
    private static ConsumerRecords<byte[], byte[]> readSome(Consumer<byte[], byte[]> reader) {
        long from = reader.position(PARTITION);
        long deadline = System.nanoTime() + KafkaSettings.PATIENCE.toNanos();
        while (System.nanoTime() - deadline < 0) {
            ConsumerRecords<byte[], byte[]> records = reader.poll(Duration.ofMillis(50));
            if (reader.position(PARTITION) > from) {
                return records;
            }
        }
        throw new TimeoutException("Timed out reading " + NAME);
    }
}
