package dev.sluice.internal.sim;

import dev.sluice.internal.port.RecordSink;
import dev.sluice.internal.port.TopicClient;
import dev.sluice.internal.sim.Scenario.Feature;
import dev.sluice.spi.LogSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TimeoutException;

/** The topics as one process sees them: the logs that it reads, and the dead-letter topic that it writes. */
final class FakeTopics implements TopicClient, RecordSink {
    static final Uuid TOPIC_ID = new Uuid(7, 11);

    private final Node node;
    private final World world;
    private final List<Source> sources = new ArrayList<>();

    FakeTopics(Node node) {
        this.node = node;
        world = node.world;
    }

    void logChanged() {
        sources.forEach(Source::wakeup);
    }

    @Override
    public Map<TopicPartition, Uuid> topicIds(Collection<TopicPartition> partitions) {
        return partitions.stream().collect(Collectors.toMap(id -> id, id -> TOPIC_ID));
    }

    @Override
    public Map<TopicPartition, Long> offsets(Collection<TopicPartition> partitions, OffsetSpec spec) {
        return partitions.stream().collect(Collectors.toMap(id -> id, id -> (long)
                (spec instanceof OffsetSpec.EarliestSpec
                        ? world.log(id).start
                        : world.log(id).end())));
    }

    @Override
    public LogSource openSource(boolean catchUp, Runnable onMetadata) {
        Source source = new Source(catchUp);
        sources.add(source);
        return source;
    }

    @Override
    public void ensureTopic(String topic) {}

    @Override
    public CompletableFuture<RecordMetadata> send(ProducerRecord<byte[], byte[]> record) {
        CompletableFuture<RecordMetadata> sent = new CompletableFuture<>();
        node.after(world.latency(), () -> {
            if (world.stormy && world.chance(0.3)) {
                world.reach(Coverage.DEAD_LETTER_FAILED);
                sent.completeExceptionally(new TimeoutException("the dead letter was not confirmed"));
            } else {
                sent.complete(null);
            }
        });
        return sent;
    }

    private static final class Cursor {
        long offset = -1;
        int epoch;
        boolean paused;
    }

    /** As much of a consumer as checks positions against the log. */
    private final class Source implements LogSource {
        private final boolean catchUp;
        private final Map<TopicPartition, Cursor> cursors = new HashMap<>();
        private FakeScheduler.FakeTask waiting;

        Source(boolean catchUp) {
            this.catchUp = catchUp;
        }

        @Override
        public void assign(Collection<TopicPartition> partitions) {
            cursors.keySet().retainAll(partitions);
            partitions.forEach(id -> cursors.putIfAbsent(id, new Cursor()));
        }

        @Override
        public void seek(TopicPartition id, OffsetAndMetadata position) {
            Cursor cursor = cursors.get(id);
            world.reachIf(!catchUp && cursor.offset >= 0 && cursor.offset < position.offset(), Coverage.READER_SKIPPED);
            cursor.offset = position.offset();
            cursor.epoch = position.leaderEpoch().orElse(-1);
        }

        @Override
        public void pause(TopicPartition id) {
            cursors.get(id).paused = true;
        }

        @Override
        public void resume(TopicPartition id) {
            cursors.get(id).paused = false;
        }

        @Override
        @SuppressWarnings({"deprecation", "removal"}) // The positions are asked for one by one.
        public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
            waiting = null;
            if (world.strikes(Feature.FAILING_READS, 0.05)) {
                world.reach(Coverage.READER_FAILED);
                throw new KafkaException("the fetch failed");
            }
            cursors.forEach(this::checkPosition);
            Map<TopicPartition, List<ConsumerRecord<byte[], byte[]>>> records = new HashMap<>();
            cursors.forEach((id, cursor) -> {
                if (!cursor.paused && cursor.offset < world.log(id).end()) {
                    records.put(id, read(world.log(id), cursor));
                }
            });
            if (records.isEmpty()) {
                waiting = node.scheduler.current;
                waiting.blockFor(timeout.toNanos());
            }
            // As with Kafka, a position that only passes markers brings no records, and its partition is not listed.
            records.values().removeIf(List::isEmpty);
            return new ConsumerRecords<>(records);
        }

        private void checkPosition(TopicPartition id, Cursor cursor) {
            Log log = world.log(id);
            long epochEnd = log.endOfEpoch(cursor.epoch);
            Map<TopicPartition, Long> position = Map.of(id, cursor.offset);
            if (!cursor.paused && cursor.offset >= log.start && epochEnd < cursor.offset) {
                throw new LogTruncationException(position, Map.of(id, new OffsetAndMetadata(epochEnd)));
            }
            if (!cursor.paused && (cursor.offset < log.start || cursor.offset > log.end())) {
                throw new OffsetOutOfRangeException("out of range", position);
            }
        }

        private List<ConsumerRecord<byte[], byte[]>> read(Log log, Cursor cursor) {
            long next = Math.min(log.end(), cursor.offset + 1 + world.random.nextInt(world.scenario.fetchSize));
            world.trace(catchUp ? "reread" : "read", node, log.id, cursor.offset, next);
            world.reachIf(catchUp, Coverage.CAUGHT_UP);
            List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
            for (; cursor.offset < next; cursor.offset++) {
                Log.Message message = log.at(cursor.offset);
                if (message != null && !(world.sabotage == Sabotage.READER_DROPS_RECORDS && cursor.offset == 9)) {
                    world.reachIf(message.sent == null, Coverage.FILTERED);
                    records.add(message.record);
                }
            }
            cursor.epoch = log.epochAt(next - 1);
            return records;
        }

        @Override
        public long position(TopicPartition id, Duration timeout) {
            return cursors.get(id).offset;
        }

        @Override
        public long endOffset(TopicPartition id, Duration timeout) {
            return world.log(id).end();
        }

        @Override
        public void wakeup() {
            if (waiting != null) {
                waiting.wake();
            }
        }

        @Override
        public Map<MetricName, Metric> metrics() {
            return Map.of();
        }

        @Override
        public void close() {}
    }
}
