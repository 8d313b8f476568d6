package dev.sluice.internal.engine;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.kafka.common.TopicPartition;

/**
 * The base class of the engine's parts. It holds the clock, the configuration, the counters and the partitions that they share.
 */
abstract class EnginePart {
    static final long NEVER = Long.MAX_VALUE;
    static final long MILLISECOND = 1_000_000;
    static final long SECOND = 1_000 * MILLISECOND;

    /** A scan of n lanes is repeated at most once in n times this many nanoseconds, so it stays a small part of the work. */
    static final long SCAN_INTERVAL_PER_LANE = 500;

    final EngineConfig config;
    final Effects effects;
    final SplittableRandom random;
    final EngineClock clock;
    final Counters counters;
    final MemoryUse memory;

    /** Only {@link PartitionRegistry} adds and removes partitions. */
    final Map<TopicPartition, OwnedPartition> partitions;

    /** Creates the shared state. */
    EnginePart(EngineConfig config, Effects effects, long seed) {
        this.config = config;
        this.effects = effects;
        random = new SplittableRandom(seed);
        clock = new EngineClock();
        counters = new Counters();
        memory = new MemoryUse();
        partitions = new LinkedHashMap<>();
    }

    /** Shares the state of another part. */
    EnginePart(EnginePart other) {
        config = other.config;
        effects = other.effects;
        random = other.random;
        clock = other.clock;
        counters = other.counters;
        memory = other.memory;
        partitions = other.partitions;
    }
}
