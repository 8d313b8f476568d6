package dev.sluice.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.sluice.server.kafka.FencedWriter;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.kafka.StateTopics;
import dev.sluice.spi.RangeReader;
import dev.sluice.spi.StateTopic;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/**
 * One shard's partition, from one takeover until the first failure. Its calls block, and are for one thread at a time.
 *
 * <p>Compaction alone would not keep a takeover short: Kafka spares the newest segment, and keeps every transaction's marker for a
 * day. So now and then a transaction carries a full copy of the commits, and a takeover reads back only as far as the last copy.
 */
final class ShardLog implements AutoCloseable {
    static final String NAME = "_sluice-shards";

    /** Twelve shards divide evenly among one, two, three, four or six servers. A missed removal is made again. */
    static final StateTopic TOPIC = StateTopics.compacted(NAME, 12, Duration.ZERO);

    /** A transaction's records share requests. Its commit sends them without waiting for this. */
    private static final Duration LINGER = Duration.ofMillis(20);

    /** A removal of this key, which never has a value, opens a full copy. */
    private static final String COPY_KEY = "copy";

    /** A copy is made once this many bytes follow the last one, and four times its size. */
    static final int LEAST_BYTES_BETWEEN_COPIES = 1 << 20;

    /** A larger copy would hold up the shard's commits for too long. */
    private static final int MAX_COPY_BYTES = 16 << 20;

    /** About what Kafka adds to a record, and the size of a transaction's marker. */
    private static final int OVERHEAD_BYTES = 100;

    /** A takeover reads the last so many offsets first, and then twice as many each time. */
    static final int FIRST_READ_OFFSETS = 4096;

    private final KafkaSettings kafka;
    private final TopicPartition partition;
    private final FencedWriter writer;
    private long bytesUntilCopy;

    ShardLog(KafkaSettings kafka, int shard) {
        this.kafka = kafka;
        this.partition = partition(shard);
        this.writer = newWriter(kafka, shard);
    }

    static FencedWriter newWriter(KafkaSettings kafka, int shard) {
        return new FencedWriter(kafka, NAME + "-" + shard, partition(shard), LINGER);
    }

    static TopicPartition partition(int shard) {
        return new TopicPartition(NAME, shard);
    }

    /** Fences whoever wrote before, and then reads all that they stored. */
    Map<CommitKey, OffsetAndMetadata> takeOver() {
        long end = writer.takeOver();
        Map<String, Optional<byte[]>> latest = new HashMap<>();
        long from = end;
        try (RangeReader reader = kafka.newReader()) {
            for (long span = FIRST_READ_OFFSETS; from > 0 && !latest.containsKey(COPY_KEY); span *= 2) {
                long to = from;
                from = Math.max(0, to - span);
                read(reader, from, to).forEach(latest::putIfAbsent);
            }
        }
        Map<CommitKey, OffsetAndMetadata> commits = latest.entrySet().stream()
                .flatMap(record -> record.getValue().map(value -> CommitFormat.read(record.getKey(), value)).stream())
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        bytesUntilCopy += bytesBetweenCopies(sizeOf(commits)) - (end - from) * OVERHEAD_BYTES;
        return commits;
    }

    /**
     * Stores all or none. Empty stands for a removal. If this throws, either may have happened.
     *
     * @param stored gives all that the shard holds before this write
     */
    void write(
            Map<CommitKey, Optional<OffsetAndMetadata>> commits, Supplier<Map<CommitKey, OffsetAndMetadata>> stored) {
        Map<String, ByteString> records = new LinkedHashMap<>();
        if (bytesUntilCopy <= 0) {
            addCopy(stored.get(), records);
        }
        commits.forEach((key, commit) -> {
            ByteString value = commit.map(CommitFormat::value).orElse(ByteString.EMPTY);
            records.put(CommitFormat.key(key), value);
            bytesUntilCopy -= OVERHEAD_BYTES + value.size();
        });
        bytesUntilCopy -= OVERHEAD_BYTES;
        var unused = writer.begin(records);
        writer.commit();
    }

    @Override
    public void close() {
        writer.close();
    }

    /** Returns each key's last record in the range, but none from before a copy. Empty stands for a removal. */
    private Map<String, Optional<byte[]>> read(RangeReader reader, long from, long to) {
        Map<String, Optional<byte[]>> latest = new HashMap<>();
        reader.read(partition, from, to, record -> {
            String key = new String(record.key(), UTF_8);
            if (key.equals(COPY_KEY)) {
                latest.clear();
            }
            latest.put(key, Optional.ofNullable(record.value()));
            bytesUntilCopy -= Math.max(0, record.serializedValueSize());
        });
        return latest;
    }

    private void addCopy(Map<CommitKey, OffsetAndMetadata> commits, Map<String, ByteString> records) {
        long bytes = sizeOf(commits);
        if (bytes <= MAX_COPY_BYTES) {
            records.put(COPY_KEY, ByteString.EMPTY);
            commits.forEach((key, commit) -> records.put(CommitFormat.key(key), CommitFormat.value(commit)));
        }
        bytesUntilCopy = bytesBetweenCopies(bytes);
    }

    private static long bytesBetweenCopies(long copyBytes) {
        return Math.max(LEAST_BYTES_BETWEEN_COPIES, 4 * copyBytes);
    }

    private static long sizeOf(Map<CommitKey, OffsetAndMetadata> commits) {
        return commits.values().stream()
                .mapToLong(commit -> OVERHEAD_BYTES + commit.metadata().length())
                .sum();
    }
}
