package dev.sluice.server.monitor;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.sluice.DeadLetter;
import dev.sluice.DeadLetterQueue;
import dev.sluice.SluiceException;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Tasks;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.StateTopic;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Counts each subscription's waiting dead letters. That reads their whole topic, so it is done again only when that topic or the record
 * of redrives has changed, and for at most a tenth of the time. Thread-safe.
 */
public final class DeadLetterCounts {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetterCounts.class);
    private static final Duration WAIT = Duration.ofSeconds(1);
    private static final int REST_PER_COUNT = 9;

    /** A redrive that was cut short may leave no sign in the offsets. */
    private static final Duration LONGEST_KEPT = Duration.ofMinutes(1);

    /** The offsets say what both topics held. The count is empty if it failed. */
    private record Count(List<Map<TopicPartition, Long>> offsets, OptionalLong waiting, long endedAt, long took) {
        boolean isDue(List<Map<TopicPartition, Long>> latest) {
            long age = System.nanoTime() - endedAt;
            return age >= REST_PER_COUNT * took
                    && (!offsets.equals(latest) || waiting.isEmpty() || age > LONGEST_KEPT.toNanos());
        }
    }

    private final KafkaAdmin admin;
    private final Executor counting;
    private final String redriveTopic;

    /** By group. */
    private final Cache<String, Counter> counters =
            CacheBuilder.newBuilder().expireAfterAccess(LONGEST_KEPT).build();

    public DeadLetterCounts(KafkaAdmin admin, KafkaSettings kafka, Executor counting) {
        this.admin = admin;
        this.counting = counting;
        this.redriveTopic = StateTopic.redrives(kafka.operator()).name();
    }

    /** Returns the latest count, having waited a moment for a new one if that is due. */
    OptionalLong waiting(String group, String kafkaTopic, Supplier<DeadLetterQueue> queue) {
        Optional<TopicDescription> topic = admin.describe(kafkaTopic);
        if (topic.isEmpty()) {
            // The library creates it for the first letter.
            return OptionalLong.of(0);
        }
        Map<TopicPartition, Long> ends = ends(topic.get());
        List<Map<TopicPartition, Long>> offsets = List.of(
                ends,
                admin.offsets(ends.keySet(), OffsetSpec.earliest()),
                admin.describe(redriveTopic).map(this::ends).orElse(Map.of()));
        if (ends.equals(offsets.get(1))) {
            return OptionalLong.of(0);
        }
        Counter counter = counters.asMap().computeIfAbsent(group, absent -> new Counter());
        counter.countIfDue(offsets, queue)
                .copy()
                .completeOnTimeout(null, WAIT.toNanos(), TimeUnit.NANOSECONDS)
                .join();
        return counter.latest.map(Count::waiting).orElse(OptionalLong.empty());
    }

    /** After an operator's action, whose effect must show at once. */
    void forget(String group) {
        counters.invalidate(group);
    }

    private Map<TopicPartition, Long> ends(TopicDescription topic) {
        return admin.endOffsets(topic, IsolationLevel.READ_COMMITTED);
    }

    private final class Counter {
        volatile Optional<Count> latest = Optional.empty();
        private CompletableFuture<Void> running = CompletableFuture.completedFuture(null);

        /** Only the caller that starts a count is given it to wait for. */
        synchronized CompletableFuture<Void> countIfDue(
                List<Map<TopicPartition, Long>> offsets, Supplier<DeadLetterQueue> queue) {
            if (!running.isDone() || !latest.map(count -> count.isDue(offsets)).orElse(true)) {
                return CompletableFuture.completedFuture(null);
            }
            running = CompletableFuture.runAsync(
                    Tasks.guarded(() -> {
                        long began = System.nanoTime();
                        OptionalLong waiting = count(queue);
                        long ended = System.nanoTime();
                        latest = Optional.of(new Count(offsets, waiting, ended, ended - began));
                    }),
                    counting);
            return running;
        }
    }

    private static OptionalLong count(Supplier<DeadLetterQueue> queue) {
        LongAdder waiting = new LongAdder();
        try {
            queue.get().forEach(letter -> waiting.add(letter.state() == DeadLetter.State.WAITING ? 1 : 0));
            return OptionalLong.of(waiting.sum());
        } catch (SluiceException | ApiException e) {
            LOG.debug("Dead letters could not be counted", e);
            return OptionalLong.empty();
        }
    }
}
