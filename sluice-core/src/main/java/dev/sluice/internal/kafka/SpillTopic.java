package dev.sluice.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.checkpoint.CommitMetadata.Spill;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.port.SpillStore;
import dev.sluice.spi.ConsumerSource;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.RangeReader;
import dev.sluice.spi.StateTopic;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.jspecify.annotations.Nullable;

/** Stores spills in a compacted topic, in pieces that each have a key of their own. */
final class SpillTopic implements SpillStore {
    private static final int PIECE_BYTES = 512 << 10;

    /** Room for what Kafka adds to a piece and its key. */
    private static final int FRAMING_BYTES = 200;

    private final String group;
    private final ClientConfig config;
    private final KafkaAdmin admin;
    private final Supplier<RangeReader> readers;
    private final SharedProducer producer;
    private final Supplier<Collection<String>> sources;

    /** The topic's partition count, or zero until the topic is known to exist. */
    private volatile int partitions;

    private volatile int pieceBytes = PIECE_BYTES;

    SpillTopic(
            String group,
            ClientConfig config,
            KafkaAdmin admin,
            SharedProducer producer,
            Supplier<Collection<String>> sources,
            Supplier<RangeReader> readers) {
        this.group = group;
        this.config = config;
        this.admin = admin;
        this.readers = readers;
        this.producer = producer;
        this.sources = sources;
    }

    private int partition() {
        if (partitions == 0) {
            int most = KafkaAdmin.maxMessageBytes(admin.ensure(StateTopic.spills(config.given), sources));
            pieceBytes = Math.max(1, Math.min(PIECE_BYTES, most - FRAMING_BYTES - key(Uuid.ZERO_UUID, 0).length));
            partitions = producer.producer().partitionsFor(config.spillTopic).size();
        }
        return Math.floorMod(group.hashCode(), Math.max(1, partitions));
    }

    /** Writes a tombstone and reads it back, to prove that spills would work. It throws if they would not. */
    byte[] probe() {
        RecordMetadata at = KafkaAdmin.await(send(partition(), key(Uuid.ZERO_UUID, 0), null));
        try (Lookup lookup = openLookup()) {
            return lookup.read(new Spill(0, Uuid.ZERO_UUID, at.partition(), at.offset(), at.offset(), 1));
        }
    }

    @Override
    public CompletableFuture<Spill> write(long floor, byte[] checkpoint) {
        Uuid id = Uuid.randomUuid();
        int partition = partition();
        int size = pieceBytes;
        if (checkpoint.length > (long) size * Spill.MOST_PIECES) {
            throw new RecordTooLargeException(
                    "its max.message.bytes is too low for " + checkpoint.length + " bytes of state");
        }
        List<CompletableFuture<RecordMetadata>> pieces = new ArrayList<>();
        for (int from = 0; from < checkpoint.length; from += size) {
            byte[] piece = Arrays.copyOfRange(checkpoint, from, Math.min(checkpoint.length, from + size));
            pieces.add(send(partition, key(id, pieces.size()), piece));
        }
        return CompletableFuture.allOf(pieces.toArray(CompletableFuture[]::new))
                .thenApply(done -> new Spill(
                        floor,
                        id,
                        partition,
                        pieces.get(0).join().offset(),
                        pieces.get(pieces.size() - 1).join().offset(),
                        pieces.size()));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A failure only leaves garbage.
    public void delete(Spill spill) {
        for (int piece = 0; piece < spill.pieces(); piece++) {
            send(spill.partition(), key(spill.id(), piece), null);
        }
    }

    @Override
    public void readAll(Consumer<ConsumerRecord<byte[], byte[]>> action) {
        try (RangeReader reader = readers.get()) {
            admin.describe(List.of(config.spillTopic)).values().forEach(topic -> reader.readAll(topic, action));
        }
    }

    @Override
    public Lookup openLookup() {
        return new PieceReader();
    }

    @Override
    public CompletableFuture<?> put(byte[] key, byte[] value) {
        return send(partition(), key, value);
    }

    private CompletableFuture<RecordMetadata> send(int partition, byte[] key, byte @Nullable [] value) {
        return producer.send(new ProducerRecord<>(config.spillTopic, partition, key, value))
                .whenComplete((metadata, failure) -> {
                    if (failure != null) {
                        partitions = 0;
                    }
                });
    }

    private byte[] key(Uuid id, int piece) {
        return (group + "/" + id + "/" + piece).getBytes(UTF_8);
    }

    private final class PieceReader implements Lookup {
        // It does not use KafkaClients.open, whose IllegalArgumentException would pass for a damaged spill.
        private final RangeReader reader =
                new RangeReader(() -> new ConsumerSource(config.lookupReader()), config.requestTimeout);

        @Override
        public byte[] read(Spill spill) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            var topic = admin.describe(List.of(config.spillTopic)).get(config.spillTopic);
            if (topic == null || topic.partitions().size() <= spill.partition()) {
                return bytes.toByteArray();
            }
            TopicPartition partition = new TopicPartition(config.spillTopic, spill.partition());
            long end = Math.min(spill.lastOffset() + 1, reader.endOffset(partition));
            AtomicInteger piece = new AtomicInteger();
            try {
                reader.read(partition, spill.firstOffset(), end, record -> {
                    if (record.value() != null && Arrays.equals(record.key(), key(spill.id(), piece.get()))) {
                        bytes.writeBytes(record.value());
                        piece.incrementAndGet();
                    }
                });
            } catch (OffsetOutOfRangeException gone) {
                bytes.reset();
            }
            return bytes.toByteArray();
        }

        @Override
        public void close() {
            reader.close();
        }
    }
}
