package dev.sluice.internal.admin;

import dev.sluice.internal.checkpoint.Checkpoint;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.kafka.common.TopicPartition;

/**
 * What the {@link GroupInspector} found in Kafka about one subscription.
 *
 * @param retentionRisk says which unacked messages retention is about to remove
 * @param keys looks up the key at an offset, and gives an empty string if there is none or it cannot be read
 */
public record GroupFacts(
        Instant now,
        int members,
        Map<TopicPartition, Checkpoint> checkpoints,
        Optional<String> retentionRisk,
        boolean hasDeadLetters,
        BiFunction<TopicPartition, Long, String> keys) {}
