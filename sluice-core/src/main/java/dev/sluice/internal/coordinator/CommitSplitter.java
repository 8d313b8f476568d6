package dev.sluice.internal.coordinator;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/**
 * Divides a commit into requests that the broker takes. Each request is one batch in {@code __consumer_offsets}, so it must
 * fit the broker's {@code message.max.bytes}, which this learns from refusals.
 */
public final class CommitSplitter {
    /** An upper bound on what the broker stores for a partition beside the group, the topic and the metadata. */
    private static final long RECORD_OVERHEAD = 80;

    /** Kafka 4 gives no reason for refusing a large commit, so a small one that gets the same answer had another cause. */
    private static final int SURELY_FITS = 8 << 10;

    private final int groupBytes;

    /** Half of Kafka's default, until a refusal lowers it. */
    private long limit = 512 << 10;

    CommitSplitter(String group) {
        groupBytes = group.getBytes(UTF_8).length;
    }

    public List<Map<TopicPartition, OffsetAndMetadata>> split(Map<TopicPartition, OffsetAndMetadata> commits) {
        List<Map<TopicPartition, OffsetAndMetadata>> requests = new ArrayList<>();
        long room = 0;
        for (Map.Entry<TopicPartition, OffsetAndMetadata> commit : commits.entrySet()) {
            long size = size(commit);
            if (size > room) {
                requests.add(new HashMap<>());
                room = limit;
            }
            requests.get(requests.size() - 1).put(commit.getKey(), commit.getValue());
            room -= size;
        }
        return requests;
    }

    /** One of these requests was refused. Returns whether its size may be the cause, in which case later ones are smaller. */
    boolean shrink(Collection<Map<TopicPartition, OffsetAndMetadata>> requests) {
        long largest = requests.stream()
                .filter(request -> request.size() > 1)
                .mapToLong(request ->
                        request.entrySet().stream().mapToLong(this::size).sum())
                .max()
                .orElse(0);
        boolean shrinks = largest > SURELY_FITS;
        if (shrinks) {
            limit = Math.max(SURELY_FITS, largest / 2);
        }
        return shrinks;
    }

    private long size(Map.Entry<TopicPartition, OffsetAndMetadata> commit) {
        return RECORD_OVERHEAD
                + groupBytes
                + commit.getKey().topic().length()
                + commit.getValue().metadata().length();
    }
}
