package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Fetched;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Want;
import dev.sluice.internal.hub.Bell;
import dev.sluice.internal.hub.Hub;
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

/** A thread with a source of its own, which reads whatever its feed's plan asks for. */
final class Reader {
    private static final Duration POLL = Duration.ofSeconds(1);
    private static final long SWEEP = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long AFTER_FAILURE = TimeUnit.MILLISECONDS.toNanos(200);

    /** Where the engine believes that the consumer is. */
    private static final class Cursor {
        final Partition partition;
        long offset;
        boolean active = true;

        Cursor(Partition partition, long offset) {
            this.partition = partition;
            this.offset = offset;
        }
    }

    final LogSource source;
    private final Hub hub;
    private final Connection kafka;
    private final Member member;
    private final Feed feed;
    private final Bell bell;
    private final Screen screen;
    private final Map<TopicPartition, Cursor> cursors = new HashMap<>();
    private final List<Fetched> stretches = new ArrayList<>();
    private boolean anyActive;
    private long sweptAt;
    private volatile boolean topicsInDoubt;
    private volatile boolean stopped;
    private volatile @Nullable Thread thread;

    Reader(Hub hub, Connection kafka, Member member, Feed feed, Bell bell, Map<String, Object> properties) {
        this.hub = hub;
        this.kafka = kafka;
        this.member = member;
        this.feed = feed;
        this.bell = bell;
        screen = new Screen(kafka.settings, hub);
        // A topic that was made anew cannot be fetched without an update of the metadata.
        source = kafka.openSource(properties, () -> topicsInDoubt = true);
    }

    /** Has the reader look at its plan again, even from the middle of a poll. */
    void nudge() {
        bell.ring();
        if (Thread.currentThread() != thread) {
            source.wakeup();
        }
    }

    void stop() {
        stopped = true;
        nudge();
    }

    void run() {
        thread = Thread.currentThread();
        try {
            while (!stopped) {
                try {
                    step();
                } catch (KafkaException e) {
                    recover(e);
                }
            }
        } catch (Error e) {
            hub.death.record(e);
            hub.death.awaitMemory();
            throw e;
        } finally {
            source.close();
        }
    }

    private void step() {
        boolean delivered = !stretches.isEmpty();
        List<Want> plan;
        boolean room;
        long idle;
        hub.lockAhead();
        try {
            stretches.forEach(feed::accept);
            stretches.clear();
            kafka.reportHeld(hub.engine);
            plan = feed.plan();
            room = feed.hasRoom();
            idle = feed.idleNanos();
        } catch (Error e) {
            hub.death.record(e);
            throw e;
        } finally {
            hub.unlock();
        }
        if (delivered) {
            member.stir();
        }
        if (plan != null) {
            follow(plan);
        }
        if (room && anyActive) {
            fetch();
        } else {
            source.idle();
            bell.await(idle);
        }
    }

    private void follow(List<Want> plan) {
        Map<TopicPartition, Want> wants = new HashMap<>();
        plan.forEach(want -> wants.put(want.partition().id, want));
        if (!wants.keySet().equals(cursors.keySet())) {
            source.assign(wants.keySet());
            cursors.keySet().retainAll(wants.keySet());
        }
        anyActive = false;
        wants.forEach((id, want) -> {
            Cursor cursor = cursors.get(id);
            boolean moved = cursor == null || cursor.partition != want.partition() || cursor.offset != want.offset();
            if (cursor == null || moved) {
                Optional<Integer> epoch = Optional.of(want.leaderEpoch()).filter(known -> known >= 0);
                source.seek(id, new OffsetAndMetadata(want.offset(), epoch, ""));
                cursor = new Cursor(want.partition(), want.offset());
                cursors.put(id, cursor);
            }
            if (moved || cursor.active != want.active()) {
                cursor.active = want.active();
                if (want.active()) {
                    source.resume(id);
                } else {
                    source.pause(id);
                }
            }
            anyActive |= want.active();
        });
    }

    private void fetch() {
        ConsumerRecords<byte[], byte[]> records;
        try {
            records = source.poll(POLL);
        } catch (WakeupException nudged) {
            return;
        }
        // Transaction markers and aborted records move a position with no record to show for it.
        boolean sweep = records.isEmpty() || hub.now() - sweptAt > SWEEP;
        sweptAt = sweep ? hub.now() : sweptAt;
        for (TopicPartition id : sweep ? cursors.keySet() : records.partitions()) {
            Cursor cursor = cursors.get(id);
            if (cursor != null && cursor.active) {
                collect(cursor, records.records(id));
            }
        }
        if (topicsInDoubt && !stretches.isEmpty() && !topicsAreTheSame()) {
            startOver();
        }
    }

    private void collect(Cursor cursor, List<ConsumerRecord<byte[], byte[]>> records) {
        ConsumerRecord<byte[], byte[]> last = records.isEmpty() ? null : records.get(records.size() - 1);
        long next = last == null ? cursor.offset : last.offset() + 1;
        try {
            next = source.position(cursor.partition.id, Duration.ZERO);
        } catch (TimeoutException | WakeupException notKnownYet) {
            // Kafka is checking the position against a new leader. The next round will see it.
        }
        if (next > cursor.offset) {
            Fetched stretch = new Fetched(
                    cursor.partition,
                    cursor.offset,
                    next,
                    last == null ? -1 : last.leaderEpoch().orElse(-1));
            screen.fill(stretch, records);
            stretches.add(stretch);
            cursor.offset = next;
        }
    }

    private boolean topicsAreTheSame() {
        topicsInDoubt = false;
        boolean same = false;
        try {
            same = member.checkTopics(
                    cursors.values().stream().map(cursor -> cursor.partition).toList());
            return same;
        } finally {
            topicsInDoubt |= !same;
        }
    }

    private void recover(KafkaException failure) {
        try {
            if (failure instanceof OffsetOutOfRangeException outOfRange) {
                if (topicsAreTheSame()) {
                    reposition(outOfRange);
                    forgetPositions();
                    return;
                }
            } else if (!stopped) {
                throw failure;
            }
        } catch (KafkaException e) {
            hub.problems.flash("reading", "reading fails: " + kafka.errors.explain(e));
        }
        startOver();
    }

    private void reposition(OffsetOutOfRangeException failure) {
        Map<TopicPartition, Long> positions = failure.offsetOutOfRangePartitions();
        Map<TopicPartition, OffsetAndMetadata> divergent =
                failure instanceof LogTruncationException truncation ? truncation.divergentOffsets() : Map.of();
        kafka.admin.offsets(positions.keySet(), OffsetSpec.earliest()).forEach((id, logStart) -> {
            Cursor cursor = cursors.get(id);
            if (cursor == null) {
                return;
            }
            long position = positions.getOrDefault(id, cursor.offset);
            OffsetAndMetadata cut = divergent.get(id);
            if (position < logStart) {
                // What this round collected is dropped, so the engine's position may be behind the consumer's.
                String lost = hub.get(() -> feed.expire(cursor.partition, position, logStart));
                if (lost != null) {
                    hub.problems.warn("retention removed " + lost + " of " + id + " below offset " + logStart);
                }
            } else if (cut == null && kafka.settings.isStrict()) {
                member.halt(cursor.partition, "its position, " + position + ", is past the end of the log");
            } else {
                long from = cut == null ? logStart : Math.max(logStart, cut.offset());
                hub.problems.warn(
                        "the log of " + id + " was cut below offset " + position + ", so reading goes back to " + from);
                hub.run(() -> hub.engine.intake.truncate(cursor.partition, from));
            }
        });
    }

    private void startOver() {
        forgetPositions();
        bell.await(AFTER_FAILURE);
    }

    /** After any surprise, drops what was read since the last step and goes back to where the engine is. */
    private void forgetPositions() {
        stretches.clear();
        cursors.values().forEach(cursor -> cursor.offset = -1);
        hub.run(hub.engine.intake::replan);
    }
}
