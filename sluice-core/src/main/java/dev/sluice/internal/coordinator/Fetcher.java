package dev.sluice.internal.coordinator;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.FetchPosition;
import dev.sluice.internal.engine.FetchedRange;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.LogSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/** Reads what the engine's plan asks for, with a source of its own. Each step hands over the last poll's records, and polls again. */
final class Fetcher implements StepMachine {
    private static final Duration POLL = Duration.ofSeconds(1);
    private static final long SWEEP = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long AFTER_FAILURE = TimeUnit.MILLISECONDS.toNanos(200);

    private static final int MOST_DOUBLINGS = 4;

    /** Where the source is in a partition. */
    private static final class Cursor {
        final OwnedPartition partition;
        long offset;
        boolean active = true;

        Cursor(OwnedPartition partition, long offset) {
            this.partition = partition;
            this.offset = offset;
        }
    }

    /** What the engine asks for next. A null plan is the same as the last one. */
    private record Orders(@Nullable List<FetchPosition> plan, boolean hasRoom, long idleNanos) {}

    final RecordClassifier classifier;

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final GroupMember member;
    private final FetchRole role;
    private final Scheduler.Task task;
    private final Map<TopicPartition, Cursor> cursors = new HashMap<>();
    private final List<FetchedRange> fetched = new ArrayList<>();
    private boolean planLost;
    private boolean anyActive;
    private int idleSteps;
    private long sweptAt;
    private long retryAt;

    private volatile @Nullable LogSource opened;
    private volatile @Nullable Thread thread;
    private volatile boolean topicsInDoubt;
    private volatile boolean notified;
    private volatile boolean started;
    private volatile boolean stopped;

    Fetcher(EngineLock lock, CoordinatorContext context, GroupMember member, FetchRole role) {
        this.lock = lock;
        this.context = context;
        this.member = member;
        this.role = role;
        classifier = new RecordClassifier(context.settings, context.problems);
        task = lock.scheduler.task(role.threadName, this);
    }

    /** Opens the source on first use. */
    LogSource source() {
        LogSource source = opened;
        if (source == null) {
            // A topic that was created again cannot be fetched without an update of the metadata.
            source = context.topics.openSource(role == FetchRole.CATCH_UP, () -> topicsInDoubt = true);
            notified = source.notifyWhenReady(task::wake);
            opened = source;
        }
        return source;
    }

    void wake() {
        started = true;
        task.wake();
    }

    /** Has the fetcher look at its plan again, even from the middle of a poll. */
    void replan() {
        wake();
        LogSource source = opened;
        if (source != null && Thread.currentThread() != thread) {
            source.wakeup();
        }
    }

    void stop() {
        stopped = true;
        if (started || opened != null) {
            replan();
        }
    }

    @Override
    public void close() {
        if (opened != null) {
            opened.close();
        }
    }

    @Override
    public long step() {
        if (stopped) {
            return DONE;
        }
        if (lock.now() < retryAt) {
            return Math.max(1, retryAt - lock.now());
        }
        if (thread == null) {
            thread = Thread.currentThread();
        }
        LogSource source = source();
        boolean anyFetched = !fetched.isEmpty();
        Orders orders = lock.call(this::exchange);
        if (anyFetched) {
            member.endIdleWait();
        }
        try {
            if (orders.plan() != null) {
                follow(source, orders.plan());
            }
            if (!orders.hasRoom() || !anyActive) {
                source.idle();
                // Thousands of subscribers on a shared source may be stuck at once, so each looks ever more rarely.
                idleSteps = notified ? Math.min(idleSteps + 1, MOST_DOUBLINGS + 1) : 1;
                return orders.idleNanos() << (idleSteps - 1);
            }
            idleSteps = 0;
            fetch(source);
            if (notified && fetched.isEmpty()) {
                return UNTIL_WOKEN;
            }
            return topicsInDoubt && !fetched.isEmpty() && !areTopicsTheSame() ? startOver(AFTER_FAILURE) : 0;
        } catch (KafkaException e) {
            return startOver(recover(e) ? 0 : AFTER_FAILURE);
        }
    }

    private Orders exchange(Engine engine) {
        fetched.forEach(range -> role.accept(engine, range));
        fetched.clear();
        if (planLost && role == FetchRole.LIVE) {
            engine.replan();
        }
        planLost = false;
        if (context.settings.budget != null) {
            context.settings.budget.hold(engine.heldBytes());
        }
        return new Orders(
                role.plan(engine), role == FetchRole.CATCH_UP || engine.hasInboxRoom(), role.idleNanos(engine));
    }

    private void follow(LogSource source, List<FetchPosition> plan) {
        Map<TopicPartition, FetchPosition> wanted = new HashMap<>();
        plan.forEach(position -> wanted.put(position.partition().id, position));
        if (!wanted.keySet().equals(cursors.keySet())) {
            source.assign(wanted.keySet());
            cursors.keySet().retainAll(wanted.keySet());
        }
        anyActive = false;
        wanted.forEach((id, position) -> {
            Cursor cursor = cursors.get(id);
            boolean moved =
                    cursor == null || cursor.partition != position.partition() || cursor.offset != position.offset();
            if (cursor == null || moved) {
                Optional<Integer> epoch = Optional.of(position.leaderEpoch()).filter(known -> known >= 0);
                source.expectTopic(id, position.partition().scope.topicId());
                source.seek(id, new OffsetAndMetadata(position.offset(), epoch, ""));
                cursor = new Cursor(position.partition(), position.offset());
                cursors.put(id, cursor);
            }
            if (moved || cursor.active != position.active()) {
                cursor.active = position.active();
                if (position.active()) {
                    source.resume(id);
                } else {
                    source.pause(id);
                }
            }
            anyActive |= position.active();
        });
    }

    private void fetch(LogSource source) {
        ConsumerRecords<byte[], byte[]> records;
        try {
            records = source.poll(POLL);
        } catch (WakeupException newPlan) {
            return;
        }
        // Transaction markers and aborted records move a position with no record to show for it.
        boolean sweep = records.isEmpty() || lock.now() - sweptAt > SWEEP;
        sweptAt = sweep ? lock.now() : sweptAt;
        for (TopicPartition id : sweep ? cursors.keySet() : records.partitions()) {
            Cursor cursor = cursors.get(id);
            if (cursor != null && cursor.active) {
                collect(source, cursor, records.records(id));
            }
        }
    }

    private void collect(LogSource source, Cursor cursor, List<ConsumerRecord<byte[], byte[]>> records) {
        ConsumerRecord<byte[], byte[]> last = records.isEmpty() ? null : records.get(records.size() - 1);
        long next = last == null ? cursor.offset : last.offset() + 1;
        try {
            next = source.position(cursor.partition.id, Duration.ZERO);
        } catch (TimeoutException | WakeupException notKnownYet) {
            // Kafka is checking the position against a new leader. A later step will see it.
        }
        if (next > cursor.offset) {
            int epoch = last == null ? -1 : last.leaderEpoch().orElse(-1);
            FetchedRange range = new FetchedRange(cursor.partition, cursor.offset, next, epoch, records.size());
            classifier.fill(range, records);
            fetched.add(range);
            cursor.offset = next;
        }
    }

    private boolean areTopicsTheSame() {
        topicsInDoubt = false;
        boolean same = false;
        try {
            same = member.checkTopics(
                    cursors.values().stream().map(cursor -> cursor.partition).toList());
            return same;
        } finally {
            if (!same) {
                topicsInDoubt = true;
            }
        }
    }

    /** Returns whether the failure is dealt with, so that fetching can go on at once. */
    private boolean recover(KafkaException failure) {
        try {
            if (failure instanceof OffsetOutOfRangeException outOfRange) {
                context.topics.refreshTopics();
                boolean same = areTopicsTheSame();
                if (same) {
                    reposition(outOfRange);
                }
                return same;
            }
            throw failure;
        } catch (KafkaException e) {
            if (!stopped) {
                context.problems.raiseBriefly("reading", "reading fails: " + context.errors.explain(e));
            }
            return false;
        }
    }

    private void reposition(OffsetOutOfRangeException failure) {
        Map<TopicPartition, Long> positions = failure.offsetOutOfRangePartitions();
        Map<TopicPartition, OffsetAndMetadata> divergent =
                failure instanceof LogTruncationException truncation ? truncation.divergentOffsets() : Map.of();
        context.topics.offsets(positions.keySet(), OffsetSpec.earliest()).forEach((id, logStart) -> {
            Cursor cursor = cursors.get(id);
            if (cursor != null) {
                reposition(cursor.partition, positions.getOrDefault(id, cursor.offset), logStart, divergent.get(id));
            }
        });
    }

    private void reposition(
            OwnedPartition partition, long position, long logStart, @Nullable OffsetAndMetadata divergent) {
        if (position < logStart) {
            String lost = lock.call(engine -> role.expire(engine, partition, position, logStart));
            if (lost != null) {
                context.problems.warn(
                        "retention removed " + lost + " of " + partition.id + " below offset " + logStart);
            }
        } else if (divergent == null && context.settings.isStrict()) {
            member.halt(partition, "its position, " + position + ", is past the end of the log");
        } else {
            long from = divergent == null ? logStart : Math.max(logStart, divergent.offset());
            context.problems.warn("the log of " + partition.id + " was cut below offset " + position
                    + ", so reading goes back to " + from);
            lock.run(engine -> engine.truncate(partition, from));
        }
    }

    /** After any surprise, drops what was read since the last step and goes back to where the engine is. */
    private long startOver(long wait) {
        fetched.clear();
        cursors.values().forEach(cursor -> cursor.offset = -1);
        planLost = true;
        retryAt = lock.now() + wait;
        return wait;
    }
}
