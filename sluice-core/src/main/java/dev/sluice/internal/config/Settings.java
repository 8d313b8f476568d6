package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;

import dev.sluice.BatchInterceptor;
import dev.sluice.DeadLetterListener;
import dev.sluice.DeadLetterSink;
import dev.sluice.Interceptor;
import dev.sluice.Message;
import dev.sluice.Ordering;
import dev.sluice.PartitionListener;
import dev.sluice.Position;
import dev.sluice.Snapshot;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.EngineConfig;
import dev.sluice.spi.CommitStore;
import dev.sluice.spi.ReadBudget;
import dev.sluice.spi.SharedRuntime;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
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

    private static final Instant LATEST = Instant.parse("9999-12-31T00:00:00Z");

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
    public @Nullable SharedRuntime runtime;
    public @Nullable CommitStore commits;
    public @Nullable Duration lease;
    public Duration firstBackoff = Duration.ofSeconds(1);
    public Duration longestBackoff = Duration.ofMinutes(1);
    public int maxAttempts = Integer.MAX_VALUE;
    public @Nullable String deadLetterTopic;
    public @Nullable DeadLetterSink deadLetterSink;
    public List<Class<? extends Throwable>> deadLetterOn = List.of();
    public Duration outageLimit = Duration.ofHours(1);
    public Duration delay = Duration.ZERO;
    public @Nullable Function<ConsumerRecord<byte[], byte[]>, @Nullable Instant> notBefore;
    public double ratePerKey = Double.POSITIVE_INFINITY;

    /** Each is an {@link Interceptor}, a {@link BatchInterceptor} or both. The first is the outermost. */
    public List<Object> interceptors = List.of();

    public BiConsumer<Message<?, ?>, Throwable> onFailure = (message, cause) -> {};
    public DeadLetterListener onDeadLetter = (record, attempts, error) -> {};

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
    public boolean polling;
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
        require(
                deadLetterOn.isEmpty() || hasDeadLetters(),
                "deadLetterOn needs a place for dead letters: call deadLetter(topic, attempts)");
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

    /** A server keeps its subscriptions' positions in its catalogue, and commands them itself. */
    public boolean isOfServer() {
        return budget != null;
    }

    /** Says whether it runs on a server's shared threads, with its commits in the server's store. */
    public boolean isHosted() {
        return commits != null;
    }

    public boolean takesCommands() {
        return name != null && !onlyOrigin && !isOfServer();
    }

    public boolean hasDeadLetters() {
        return deadLetterTopic != null || deadLetterSink != null;
    }

    /** Refuses interceptors that could not run, since skipping one in silence might skip a check or a transaction. */
    public Settings checkedFor(Class<?> interceptorType, String otherwise) {
        require(interceptors.stream().allMatch(interceptorType::isInstance), otherwise);
        return checked();
    }

    /** Returns when a record is due, in milliseconds since the epoch, or zero for at once. It may call the application's code. */
    public long dueMillis(ConsumerRecord<byte[], byte[]> record) {
        Instant own = notBefore == null ? null : notBefore.apply(record);
        long due = delay.isZero() || record.timestamp() < 0
                ? 0
                : Math.min(record.timestamp(), LATEST.toEpochMilli()) + delay.toMillis();
        if (own != null && own.isAfter(Instant.EPOCH)) {
            due = Math.max(due, (own.isAfter(LATEST) ? LATEST : own).toEpochMilli());
        }
        return due == 0 ? 0 : due + Engine.ROUNDING_MILLIS;
    }

    public boolean namesTopics() {
        return pattern != null || !namedTopics().isEmpty();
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
                new EngineConfig.Policy(outageLimit.toNanos(), delay.toMillis(), (long)
                        Math.min(Math.ceil(1e9 / ratePerKey), (double) Checks.FOREVER.toNanos())),
                EngineConfig.Sizes.DEFAULT);
    }
}
