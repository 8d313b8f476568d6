package dev.sluice.internal.kafka;

import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.spi.KafkaAdmin;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Asks Kafka every few seconds about all the topics that a server's subscribers read, in two requests, and answers the subscribers from
 * memory. Each topic has its own answer, so one that has no leader holds up no other. Thread-safe.
 */
final class TopicWatcher implements StepMachine {
    private static final long SHORTEST_INTERVAL = TimeUnit.SECONDS.toNanos(3);
    private static final long INTERVAL_PER_TOPIC = TimeUnit.MILLISECONDS.toNanos(10);

    /** A subscriber that starts may be the first to know that its topic was made anew, so it takes no older description. */
    private static final long FRESH = TimeUnit.MILLISECONDS.toNanos(500);

    /** Settings and offsets by time are asked for only by subscribers with a backlog, and last for so many intervals. */
    private static final int LOOKUP_INTERVALS = 3;

    /** Describes watched topics from memory. */
    final KafkaAdmin descriptions;

    /** Also answers for their offsets and settings from memory, which only a check may rely on. */
    final KafkaAdmin recent;

    private final KafkaAdmin admin;
    private final Map<String, Watch> watches = new ConcurrentHashMap<>();
    private final Scheduler.Task task;
    private long dueAt = System.nanoTime();
    private long rounds;

    /** Every answer in it has come, though it may be a failure. */
    private record Facts(
            KafkaFuture<TopicDescription> description,
            Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> ends,
            long askedAt) {
        /** Returns the topic's id and its number of partitions. It waits for the description. */
        Object identity() {
            return valueOf(
                    description,
                    topic -> List.of(topic.topicId(), topic.partitions().size()));
        }

        /** Returns what subscribers must hear of if it changes. */
        List<Object> summary() {
            return Stream.concat(
                            Stream.of(identity()),
                            ends.values().stream().map(end -> valueOf(end, ListOffsetsResultInfo::offset)))
                    .toList();
        }

        private static <T> Object valueOf(KafkaFuture<T> answer, Function<T, Object> part) {
            return future(answer)
                    .handle((value, failure) -> failure == null ? part.apply(value) : "failed")
                    .join();
        }
    }

    private static final class Watch {
        final Set<Runnable> listeners = ConcurrentHashMap.newKeySet();
        final Map<Object, Future<?>> lookups = new ConcurrentHashMap<>();
        volatile @Nullable Facts facts;
        volatile boolean asking;
    }

    TopicWatcher(KafkaAdmin admin, Scheduler scheduler) {
        this.admin = admin;
        descriptions = new FromMemory(admin);
        recent = new AllFromMemory(admin);
        task = scheduler.task("topics", this);
    }

    /** Has the listener run whenever the topic or its end changes. It may wait for Kafka, and returns what ends the watch. */
    Runnable watch(String topic, Runnable listener) {
        Watch watch = Objects.requireNonNull(watches.compute(topic, (name, known) -> {
            Watch joined = known == null ? new Watch() : known;
            joined.listeners.add(listener);
            return joined;
        }));
        Facts known = watch.facts;
        if (known == null || System.nanoTime() - known.askedAt() > FRESH) {
            refresh(topic);
        }
        task.wake();
        return () -> watches.computeIfPresent(
                topic, (name, left) -> left.listeners.remove(listener) && left.listeners.isEmpty() ? null : left);
    }

    /** Waits for a new description of the topic, if it is watched. */
    void refresh(String topic) {
        Watch watch = watches.get(topic);
        if (watch == null) {
            return;
        }
        long now = System.nanoTime();
        KafkaFuture<TopicDescription> description =
                Objects.requireNonNull(admin.requestTopics(List.of(topic)).get(topic));
        Facts fresh = new Facts(description, Map.of(), now);
        Object identity = fresh.identity();
        Facts known = watch.facts;
        // The ends still hold for the same topic, and dropping them would wake all its subscribers.
        publish(
                watch,
                known != null && known.identity().equals(identity) ? new Facts(description, known.ends(), now) : fresh);
    }

    @Override
    public boolean mayBlock() {
        return true;
    }

    @Override
    public long step() {
        if (watches.isEmpty()) {
            return UNTIL_WOKEN;
        }
        long now = System.nanoTime();
        if (now - dueAt >= 0) {
            dueAt = now + Math.max(SHORTEST_INTERVAL, INTERVAL_PER_TOPIC * watches.size());
            if (rounds++ % LOOKUP_INTERVALS == 0) {
                watches.values().forEach(watch -> watch.lookups.clear());
            }
            ask(now);
        }
        return Math.max(1, dueAt - System.nanoTime());
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Failures are kept in the answers.
    private void ask(long now) {
        Map<String, Watch> due = new HashMap<>(watches);
        due.values().removeIf(watch -> watch.asking);
        Map<String, List<TopicPartition>> partitions = new HashMap<>();
        due.forEach((topic, watch) -> partitions.put(topic, partitionsIn(watch.facts)));
        Map<String, KafkaFuture<TopicDescription>> described = admin.requestTopics(due.keySet());
        Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> ends = admin.requestOffsets(
                partitions.values().stream().flatMap(List::stream).toList(), OffsetSpec.latest());
        due.forEach((topic, watch) -> {
            Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> own = new LinkedHashMap<>();
            partitions.getOrDefault(topic, List.of()).forEach(id -> own.put(id, ends.get(id)));
            Facts facts = new Facts(Objects.requireNonNull(described.get(topic)), own, now);
            watch.asking = true;
            // A deleted topic's offsets take long to fail, and its description says all that matters.
            future(facts.description())
                    .thenCompose(found -> CompletableFuture.allOf(
                            own.values().stream().map(TopicWatcher::future).toArray(CompletableFuture<?>[]::new)))
                    .whenComplete((done, failure) -> {
                        publish(
                                watch,
                                facts.description().isCompletedExceptionally()
                                        ? new Facts(facts.description(), Map.of(), now)
                                        : facts);
                        watch.asking = false;
                    });
        });
    }

    private static List<TopicPartition> partitionsIn(@Nullable Facts facts) {
        if (facts == null || facts.description().isCompletedExceptionally()) {
            return List.of();
        }
        TopicDescription topic = KafkaAdmin.await(facts.description());
        return topic.partitions().stream()
                .map(info -> new TopicPartition(topic.name(), info.partition()))
                .toList();
    }

    private static void publish(Watch watch, Facts facts) {
        Facts before;
        synchronized (watch) {
            before = watch.facts;
            if (before != null && facts.askedAt() - before.askedAt() < 0) {
                return;
            }
            watch.facts = facts;
        }
        if (before != null && !before.summary().equals(facts.summary())) {
            watch.listeners.forEach(Runnable::run);
        }
    }

    private static <T> CompletableFuture<T> future(KafkaFuture<T> answer) {
        return answer.toCompletionStage().toCompletableFuture();
    }

    private @Nullable Facts factsOf(String topic) {
        Watch watch = watches.get(topic);
        return watch == null ? null : watch.facts;
    }

    private class FromMemory extends KafkaAdmin {
        FromMemory(KafkaAdmin shared) {
            super(shared);
        }

        @Override
        public Map<String, KafkaFuture<TopicDescription>> requestTopics(Collection<String> topics) {
            Map<String, KafkaFuture<TopicDescription>> answers = new HashMap<>();
            for (String topic : topics) {
                Facts facts = factsOf(topic);
                answers.putAll(
                        facts == null ? super.requestTopics(List.of(topic)) : Map.of(topic, facts.description()));
            }
            return answers;
        }
    }

    private final class AllFromMemory extends FromMemory {
        AllFromMemory(KafkaAdmin shared) {
            super(shared);
        }

        @Override
        public Map<TopicPartition, Long> sizes(TopicDescription topic) {
            // The first caller does the asking, outside the map's lock. A task that has begun ignores further runs.
            FutureTask<Map<TopicPartition, Long>> asking =
                    remembered(topic.name(), "sizes", () -> new FutureTask<>(() -> super.sizes(topic)));
            asking.run();
            return await(asking);
        }

        @Override
        public CompletableFuture<Map<String, String>> requestSettings(String topic) {
            return remembered(topic, "settings", () -> super.requestSettings(topic));
        }

        @Override
        public Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> requestOffsets(
                Collection<TopicPartition> partitions, OffsetSpec spec) {
            Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> answers = new HashMap<>();
            for (TopicPartition id : partitions) {
                Facts facts = spec instanceof OffsetSpec.LatestSpec ? factsOf(id.topic()) : null;
                KafkaFuture<ListOffsetsResultInfo> end =
                        facts == null ? null : facts.ends().get(id);
                // A check asks for only one time in each topic, so the kind of the question identifies it.
                answers.put(
                        id,
                        end != null
                                ? end
                                : remembered(
                                        id.topic(),
                                        List.of(id, spec.getClass()),
                                        () -> Objects.requireNonNull(super.requestOffsets(List.of(id), spec)
                                                .get(id))));
            }
            return answers;
        }

        @SuppressWarnings("unchecked") // Each kind of question has one type of answer.
        private <T extends Future<?>> T remembered(String topic, Object question, Supplier<T> ask) {
            Watch watch = watches.get(topic);
            return watch == null ? ask.get() : (T) watch.lookups.computeIfAbsent(question, unused -> ask.get());
        }
    }
}
