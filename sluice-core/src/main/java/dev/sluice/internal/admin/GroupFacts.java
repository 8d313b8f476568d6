package dev.sluice.internal.admin;

import dev.sluice.internal.checkpoint.Checkpoint;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.kafka.common.TopicPartition;

/**
 * What was found in Kafka about one subscription.
 *
 * @param threat what retention is about to remove, in words
 * @param keys looks up the key at an offset; empty if there is none or it cannot be read
 */
public record GroupFacts(
        Instant now,
        int members,
        Map<TopicPartition, Checkpoint> checkpoints,
        Optional<String> threat,
        boolean hasDeadLetters,
        BiFunction<TopicPartition, Long, String> keys) {}
