package dev.sluice.spi;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongBinaryOperator;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Reads a range of a partition up to a known end. It is for one thread, and opens its source on first use. */
public final class RangeReader implements AutoCloseable {
    /** Seeking throws away what was fetched, so a shorter gap is read through. */
    private static final int LONG_GAP = 1_000;

    private final Supplier<LogSource> opener;
    private final Duration timeout;
    private @Nullable LogSource opened;

    /** A read throws a {@link TimeoutException} once it has made no progress for as long as the timeout. */
    public RangeReader(Supplier<LogSource> opener, Duration timeout) {
        this.opener = opener;
        this.timeout = timeout;
    }

    public long endOffset(TopicPartition partition) {
        return assign(partition).endOffset(partition, timeout);
    }

    /** The first record that the partition holds now in {@code [from, to)}. */
    public Optional<ConsumerRecord<byte[], byte[]>> first(TopicPartition partition, long from, long to) {
        List<ConsumerRecord<byte[], byte[]>> found = new ArrayList<>();
        if (from < to) {
            long end = Math.min(to, endOffset(partition));
            readSome(partition, startingAt(from), end, record -> !found.add(record));
        }
        return found.stream().findFirst();
    }

    public void readAll(TopicDescription topic, Consumer<ConsumerRecord<byte[], byte[]>> action) {
        for (TopicPartitionInfo info : topic.partitions()) {
            TopicPartition partition = new TopicPartition(topic.name(), info.partition());
            read(partition, 0, endOffset(partition), action);
        }
    }

    /** Reads {@code [from, end)}. The end must not lie beyond the partition's {@link #endOffset}. */
    public void read(TopicPartition partition, long from, long end, Consumer<ConsumerRecord<byte[], byte[]>> action) {
        readSome(partition, startingAt(from), end, record -> {
            action.accept(record);
            return true;
        });
    }

    /**
     * Reads the wanted records before the end, for as long as the action returns true.
     *
     * @param wanted takes an offset and the end, and gives the first wanted offset from there on, or else the end
     */
    public void readSome(
            TopicPartition partition,
            LongBinaryOperator wanted,
            long end,
            Predicate<ConsumerRecord<byte[], byte[]>> action) {
        LogSource source = assign(partition);
        long position = -LONG_GAP - 1;
        long movedAt = System.nanoTime();
        for (long next = wanted.applyAsLong(0, end); next < end; next = wanted.applyAsLong(position, end)) {
            if (next - position > LONG_GAP) {
                source.seek(partition, new OffsetAndMetadata(next));
            }
            for (ConsumerRecord<byte[], byte[]> record : source.poll(Duration.ofMillis(50))) {
                long offset = record.offset();
                if (offset < end && wanted.applyAsLong(offset, end) == offset && !action.test(record)) {
                    return;
                }
            }
            // The position can move with no record to show for it, over transaction markers.
            long reached = source.position(partition, timeout);
            if (reached != position) {
                position = reached;
                movedAt = System.nanoTime();
            } else if (System.nanoTime() - movedAt > timeout.toNanos()) {
                throw new TimeoutException("Timed out reading " + partition);
            }
        }
    }

    private static LongBinaryOperator startingAt(long from) {
        return (offset, end) -> Math.max(from, offset);
    }

    private LogSource assign(TopicPartition partition) {
        if (opened == null) {
            opened = opener.get();
        }
        opened.assign(List.of(partition));
        return opened;
    }

    @Override
    public void close() {
        if (opened != null) {
            opened.close();
        }
    }
}
