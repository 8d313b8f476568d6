package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;

import dev.sluice.DeadLetterSink;
import dev.sluice.Ordering;
import dev.sluice.PartitionListener;
import dev.sluice.Position;
import dev.sluice.Snapshot;
import dev.sluice.internal.engine.EngineConfig;
import dev.sluice.spi.ReadBudget;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Holds the settings of a {@code Subscription}, with their defaults. A subscriber works from a copy that never changes.
 */
public final class Settings implements Cloneable {
    private static final int DEFAULT_OUTSTANDING = 1_000;
    private static final int MOST_OUTSTANDING_FOR_BATCHES = 100_000;

    public final @Nullable String name;
    public Map<String, Object> kafka = new HashMap<>();
    public List<String> topics = List.of();
    public @Nullable Pattern pattern;
    public List<TopicPartition> partitions = List.of();
    public boolean standalone;
    public DeserializerFactory keys = DeserializerFactory.RAW;
    public DeserializerFactory values = DeserializerFactory.RAW;
    public int concurrency = 64;

    /** The flow control's limit on messages, or zero for the default of {@link #outstandingFor}. */
    public int maxMessages;

    public long maxBytes = 100 << 20;
    public long readAhead = 32 << 20;
    public @Nullable ReadBudget budget;
    public @Nullable Duration lease;
    public Duration firstBackoff = Duration.ofSeconds(1);
    public Duration longestBackoff = Duration.ofMinutes(1);
    public int maxAttempts = Integer.MAX_VALUE;
    public @Nullable String deadLetterTopic;
    public @Nullable DeadLetterSink deadLetterSink;
    public Ordering ordering = Ordering.KEY;
    public @Nullable Predicate<ConsumerRecord<byte[], byte[]>> filter;
    public double rate = Double.POSITIVE_INFINITY;
    public @Nullable Position start;
    public @Nullable Snapshot origin;
    public boolean onlyOrigin;
    public long epoch;
    public PartitionListener listener = new PartitionListener() {};
    public boolean exactlyOnce;
    public boolean transactional;
    public boolean detectCrashLoops = true;
    public @Nullable Duration drainTimeout;
    public @Nullable Duration closeTimeout;

    public Settings(@Nullable String name) {
        this.name = name;
        standalone = name == null;
    }

    /** Checks that the settings fit together, and returns a copy. */
    public Settings checked() {
        int sources = (topics.isEmpty() ? 0 : 1) + (pattern == null ? 0 : 1) + (partitions.isEmpty() ? 0 : 1);
        require(sources > 0, "topics: name at least one topic, a pattern or a partition");
        require(sources == 1, "topics: give a list, a pattern or partitions, but only one of these");
        require(
                deadLetterTopic == null || !namedTopics().contains(deadLetterTopic),
                "deadLetter: '" + deadLetterTopic + "' is also a topic that this subscription reads");
        require(name != null || !exactlyOnce, "exactlyOnce needs a group to commit to: use Sluice.subscription(name)");
        require(origin == null || start == null, "startAt and resumeFrom both say where to start: give only one");
        return copy();
    }

    /** Returns a copy for inspecting the group from outside, which needs no topics. */
    public Settings ofGroup() {
        require(name != null, "A subscription without a group stores nothing in Kafka");
        return copy();
    }

    private Settings copy() {
        try {
            Settings copy = (Settings) super.clone();
            copy.kafka = new HashMap<>(kafka);
            return copy;
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    /** The topics that must exist. A pattern names none. */
    public List<String> namedTopics() {
        return topics.isEmpty()
                ? partitions.stream().map(TopicPartition::topic).distinct().toList()
                : topics;
    }

    /** Whether doubt about a checkpoint must halt its partition, because duplicates are not acceptable. */
    public boolean isStrict() {
        return exactlyOnce || transactional;
    }

    /** Returns the flow control's limit on messages. Unless the user has set it, it leaves room for all these calls. */
    public int outstandingFor(int calls, int perCall) {
        long needed =
                Math.min((long) calls * perCall, Math.max(MOST_OUTSTANDING_FOR_BATCHES, Math.max(calls, perCall)));
        return maxMessages > 0 ? maxMessages : (int) Math.max(DEFAULT_OUTSTANDING, needed);
    }

    /**
     * Returns the lease. Its default is longer for a handler's call, which shows by running that the message is not
     * forgotten.
     */
    public long leaseNanos(boolean settledByHandle) {
        return (lease != null ? lease : settledByHandle ? Duration.ofMinutes(5) : Duration.ofHours(1)).toNanos();
    }

    public EngineConfig engineConfig() {
        return new EngineConfig(
                firstBackoff.toNanos(),
                longestBackoff.toNanos(),
                maxAttempts,
                ordering == Ordering.PARTITION,
                exactlyOnce && !transactional,
                detectCrashLoops && name != null,
                EngineConfig.Sizes.DEFAULT);
    }
}
