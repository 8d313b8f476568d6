package dev.sluice.server.fetch;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.FetchSessionHandler;
import org.apache.kafka.clients.consumer.internals.Deserializers;
import org.apache.kafka.clients.consumer.internals.FetchConfig;
import org.apache.kafka.clients.consumer.internals.Fetcher;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData.AbortedTransaction;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.utils.Time;

/** Kafka's fetcher, which here keeps of each response only the records that the budget has room to decode. */
final class TrimmingFetcher extends Fetcher<byte[], byte[]> {
    /** A response decodes to at most this, or to one record. */
    private static final long MAX_DECODED_BYTES = 8 << 20;

    /** Why each of these partitions cannot be read on. They are paused, so that the others are still read. */
    final Map<TopicPartition, String> unreadable = new HashMap<>();

    final int maxPollRecords;
    private final ConsumerParts parts;
    private final FetchMemory memory;

    TrimmingFetcher(ConsumerParts parts, FetchMemory memory) {
        super(
                parts.log,
                parts.network,
                parts.metadata,
                parts.positions,
                new FetchConfig(parts.config),
                new Deserializers<>(new ByteArrayDeserializer(), new ByteArrayDeserializer(), parts.metrics),
                parts.fetchMetrics,
                Time.SYSTEM,
                parts.versions);
        this.parts = parts;
        this.memory = memory;
        maxPollRecords = parts.config.getInt("max.poll.records");
    }

    /** Drops what is buffered of all other partitions, which the next fetch brings again. */
    void retain(Set<TopicPartition> partitions) {
        clearBufferedDataForUnassignedPartitions(partitions);
        memory.retain(partitions);
    }

    @Override
    protected void handleFetchSuccess(Node broker, FetchSessionHandler.FetchRequestData request, ClientResponse reply) {
        memory.arriving(parts.arrivingBytes());
        Map<Uuid, String> names = new HashMap<>();
        request.sessionPartitions().forEach((partition, asked) -> names.put(asked.topicId, partition.topic()));
        List<Map.Entry<TopicPartition, PartitionData>> fetched = new ArrayList<>(((FetchResponse) reply.responseBody())
                .responseData(names, reply.requestHeader().apiVersion())
                .entrySet());
        fetched.removeIf(entry -> FetchResponse.recordsSize(entry.getValue()) == 0);
        if (!fetched.isEmpty()) {
            // The first partition may take all the room, so it must not always be the same one.
            Collections.shuffle(fetched);
            trim(fetched, request.sessionPartitions());
        }
        super.handleFetchSuccess(broker, request, reply);
    }

    private void trim(
            List<Map.Entry<TopicPartition, PartitionData>> fetched,
            Map<TopicPartition, FetchRequest.PartitionData> asked) {
        RecordTrimmer trimmer = new RecordTrimmer(MAX_DECODED_BYTES, memory.maxRecordBytes(), maxPollRecords);
        Map<TopicPartition, Supplier<MemoryRecords>> kept = new HashMap<>();
        long bytes = 0;
        for (Map.Entry<TopicPartition, PartitionData> entry : fetched) {
            MemoryRecords records = (MemoryRecords) entry.getValue().records();
            FetchRequest.PartitionData position = asked.get(entry.getKey());
            bytes += records.sizeInBytes();
            entry.getValue().setRecords(MemoryRecords.EMPTY);
            if (position != null) {
                var aborted = Objects.requireNonNullElse(
                        entry.getValue().abortedTransactions(), List.<AbortedTransaction>of());
                readable(
                        entry.getKey(),
                        () -> kept.put(entry.getKey(), trimmer.trim(records, position.fetchOffset, aborted)));
            }
        }
        bytes += trimmer.copiedBytes();
        if (memory.reserve(bytes, trimmer.decodedBytes())) {
            for (Map.Entry<TopicPartition, PartitionData> entry : fetched) {
                Supplier<MemoryRecords> records = kept.getOrDefault(entry.getKey(), () -> MemoryRecords.EMPTY);
                readable(entry.getKey(), () -> entry.getValue().setRecords(records.get()));
            }
            memory.add(new FetchMemory.Response(new HashSet<>(kept.keySet()), bytes, trimmer.decodedBytes()));
        }
    }

    private void readable(TopicPartition partition, Runnable read) {
        try {
            read.run();
        } catch (KafkaException e) {
            if (parts.positions.isAssigned(partition)) {
                parts.positions.pause(partition);
                unreadable.put(partition, "in " + partition + ", " + e.getMessage());
            }
        }
    }
}
