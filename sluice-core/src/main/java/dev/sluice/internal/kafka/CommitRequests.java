package dev.sluice.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidCommitOffsetSizeException;
import org.apache.kafka.common.errors.UnknownServerException;
import org.jspecify.annotations.Nullable;

/**
 * Divides a commit into requests that the broker takes. Each request is one batch in {@code __consumer_offsets}, so it must
 * fit the broker's {@code message.max.bytes}, which this learns from refusals.
 */
final class CommitRequests {
    /** An upper bound on what the broker stores for a partition beside the group, the topic and the metadata. */
    private static final long RECORD_OVERHEAD = 80;

    /** Kafka 4 gives no reason for refusing a large commit, so a small one that gets the same answer had another cause. */
    private static final int SURELY_FITS = 8 << 10;

    private final int groupBytes;

    /** Half of Kafka's default, until a refusal lowers it. */
    private long limit = 512 << 10;

    CommitRequests(String group) {
        groupBytes = group.getBytes(UTF_8).length;
    }

    List<Map<TopicPartition, OffsetAndMetadata>> split(Map<TopicPartition, OffsetAndMetadata> commits) {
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

    /** One of these requests failed. Returns whether its size may be the cause, and later requests will be smaller. */
    boolean shrink(Collection<Map<TopicPartition, OffsetAndMetadata>> requests, Throwable failure) {
        long largest = requests.stream()
                .filter(request -> request.size() > 1)
                .mapToLong(request ->
                        request.entrySet().stream().mapToLong(this::size).sum())
                .max()
                .orElse(0);
        boolean shrinks = largest > SURELY_FITS && mayBeTooLarge(failure);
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

    /** Consumers and transactional producers pass on only the error's text. */
    private static boolean mayBeTooLarge(@Nullable Throwable failure) {
        if (failure == null) {
            return false;
        }
        String text = String.valueOf(failure.getMessage());
        return failure instanceof UnknownServerException
                || failure instanceof InvalidCommitOffsetSizeException
                || text.contains("The server experienced an unexpected error")
                || text.contains("The committing offset data size is not valid")
                || mayBeTooLarge(failure.getCause());
    }
}
