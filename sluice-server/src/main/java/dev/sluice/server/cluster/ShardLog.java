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
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** One shard's partition, from one takeover until the first failure. Its calls block, and are for one thread at a time. */
final class ShardLog implements AutoCloseable {
    static final String NAME = "_sluice-shards";

    /** Twelve shards divide evenly among one, two, three, four or six servers. A missed removal is made again. */
    static final StateTopic TOPIC = StateTopics.compacted(NAME, 12, Duration.ZERO);

    /** A transaction's records share requests. Its commit sends them without waiting for this. */
    private static final Duration LINGER = Duration.ofMillis(20);

    private final KafkaSettings kafka;
    private final TopicPartition partition;
    private final FencedWriter writer;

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
        Map<String, byte[]> latest = new HashMap<>();
        try (RangeReader reader = kafka.newReader()) {
            reader.read(
                    partition,
                    0,
                    end,
                    record -> latest.compute(new String(record.key(), UTF_8), (key, earlier) -> record.value()));
        }
        return latest.entrySet().stream()
                .map(record -> CommitFormat.read(record.getKey(), record.getValue()))
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    /** Stores all or none. Empty stands for a removal. If this throws, either may have happened. */
    void write(Map<CommitKey, Optional<OffsetAndMetadata>> commits) {
        Map<String, ByteString> records = new LinkedHashMap<>();
        commits.forEach((key, commit) -> records.put(
                CommitFormat.key(key), commit.map(CommitFormat::value).orElse(ByteString.EMPTY)));
        var unused = writer.begin(records);
        writer.commit();
    }

    @Override
    public void close() {
        writer.close();
    }
}
