package dev.sluice.internal.kafka;

import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.spi.LogSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Reads given records, for a look from outside. It opens its source on first use. */
final class LogReader implements AutoCloseable {
    /** Seeking throws away what was fetched, so a shorter gap is read through. */
    private static final int LONG_GAP = 1_000;

    private final Connection kafka;
    private @Nullable LogSource opened;

    LogReader(Connection kafka) {
        this.kafka = kafka;
    }

    /** The first record from one offset up to another. */
    Optional<ConsumerRecord<byte[], byte[]>> first(TopicPartition partition, long from, long to) {
        List<ConsumerRecord<byte[], byte[]>> found = new ArrayList<>();
        read(partition, Ranges.of(from, to), record -> !found.add(record));
        return found.stream().findFirst();
    }

    void readAll(TopicDescription topic, Consumer<ConsumerRecord<byte[], byte[]>> action) {
        for (int partition = 0; partition < topic.partitions().size(); partition++) {
            read(new TopicPartition(topic.name(), partition), Ranges.of(0, Long.MAX_VALUE), record -> {
                action.accept(record);
                return true;
            });
        }
    }

    /** Gives those of the records that the log holds now, for as long as the taker returns true. */
    void read(TopicPartition partition, Ranges wanted, Predicate<ConsumerRecord<byte[], byte[]>> taker) {
        if (wanted.count() == 0) {
            return;
        }
        LogSource source = source();
        Duration patience = kafka.cluster.patience;
        source.assign(List.of(partition));
        long end = source.endOffset(partition, patience);
        long position = -LONG_GAP - 1;
        long movedAt = System.nanoTime();
        for (long next = wanted.ceiling(0, end); next < end; next = wanted.ceiling(position, end)) {
            if (next - position > LONG_GAP) {
                source.seek(partition, new OffsetAndMetadata(next));
            }
            for (ConsumerRecord<byte[], byte[]> record : source.poll(Duration.ofMillis(50))) {
                if (wanted.contains(record.offset()) && !taker.test(record)) {
                    return;
                }
            }
            long reached = source.position(partition, patience);
            if (reached != position) {
                position = reached;
                movedAt = System.nanoTime();
            } else if (System.nanoTime() - movedAt > patience.toNanos()) {
                throw new TimeoutException("reading " + partition);
            }
        }
    }

    private LogSource source() {
        if (opened == null) {
            Map<String, Object> properties = kafka.config.lookupReader();
            properties.put("auto.offset.reset", "earliest");
            properties.put("max.partition.fetch.bytes", 256 << 10);
            opened = kafka.openSource(properties, () -> {});
        }
        return opened;
    }

    @Override
    public void close() {
        if (opened != null) {
            opened.close();
        }
    }
}
