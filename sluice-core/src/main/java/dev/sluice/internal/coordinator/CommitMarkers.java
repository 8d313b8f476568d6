package dev.sluice.internal.coordinator;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.port.SpillStore;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.spi.KafkaErrors;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * Records in the spill topic that a subscription has committed a partition. Kafka forgets an idle group's offsets after a
 * week, and without these the subscription would then pass for a new one. Only subscriptions that rule out duplicates have
 * them, and not those of a server, whose store forgets nothing.
 *
 * <p>A marker is written after a commit and not with each one, so it can show that a position is lost but cannot replace it.
 * The key is the group, {@code committed}, the topic's id and the partition. The value opens with a version.
 */
public final class CommitMarkers {
    private static final String SUBJECT = "commit markers";
    private static final long WHILE_MOVING = TimeUnit.MINUTES.toNanos(1);
    private static final long WHILE_IDLE = TimeUnit.DAYS.toNanos(1);
    private static final long RETRY = TimeUnit.SECONDS.toNanos(10);
    private static final Pattern VALUE = Pattern.compile("1:(\\d{1,19}):(\\d{1,19}):(\\d{1,19}):(\\d{1,19})");

    /** Where a partition stood at some commit. */
    record Marker(long epoch, long floor, long frontier, long unacked, Instant time) {
        /** Says whether a position of the same partition lacks something that this commit had read or acked. */
        boolean isAfter(Checkpoint position) {
            AckLedger ledger = position.ledger();
            return frontier > ledger.frontier()
                    || floor > ledger.floor()
                    || unacked < ledger.unackedFrom(0) - ledger.unackedFrom(frontier);
        }
    }

    private record Written(String key, String value, long at, CompletableFuture<?> sent) {}

    private final Settings settings;
    private final SpillStore spills;
    private final String spillTopic;
    private final KafkaErrors errors;
    private final Problems problems;
    private final Ticker ticker;
    private final Map<TopicPartition, Written> written = new HashMap<>();
    private volatile long failedAt = -RETRY;

    CommitMarkers(
            Settings settings,
            SpillStore spills,
            String spillTopic,
            KafkaErrors errors,
            Problems problems,
            Ticker ticker) {
        this.settings = settings;
        this.spills = spills;
        this.spillTopic = spillTopic;
        this.errors = errors;
        this.problems = problems;
        this.ticker = ticker;
    }

    /**
     * These checkpoints are stored. It does not wait for Kafka, and never throws.
     *
     * @param last whether no later commit follows, so that a change is written at once
     */
    public void note(Map<TopicPartition, Checkpoint> checkpoints, boolean last) {
        if (!settings.isStrict() || settings.isHosted()) {
            return;
        }
        checkpoints.forEach((partition, checkpoint) -> {
            String key = key(checkpoint.scope().topicId(), partition);
            AckLedger ledger = checkpoint.ledger();
            String value = "1:" + checkpoint.scope().epoch() + ":" + ledger.floor() + ":" + ledger.frontier() + ":"
                    + ledger.unackedFrom(0);
            long now = ticker.nanos();
            Written before = written.get(partition);
            boolean due = before == null
                    || !before.key().equals(key)
                    || before.sent().isCompletedExceptionally()
                    || now - before.at() >= (before.value().equals(value) ? WHILE_IDLE : last ? 0 : WHILE_MOVING);
            if (due && now - failedAt >= RETRY) {
                written.put(partition, new Written(key, value, now, send(key, value)));
            }
        });
    }

    private CompletableFuture<?> send(String key, String value) {
        CompletableFuture<?> sent;
        try {
            sent = spills.put(key.getBytes(UTF_8), value.getBytes(UTF_8));
        } catch (KafkaException | SluiceException e) {
            sent = CompletableFuture.failedFuture(e);
        }
        return sent.whenComplete((metadata, failure) -> {
            if (failure == null) {
                problems.clear(SUBJECT);
            } else {
                failedAt = ticker.nanos();
                problems.advise(
                        SUBJECT,
                        "an expiry of the group's offsets might go unnoticed, because the spill topic, " + spillTopic
                                + ", cannot be written: " + errors.explain(failure));
            }
        });
    }

    /** Returns the markers that these partitions have. It reads the whole spill topic, so ask only for those with no commit. */
    Map<TopicPartition, Marker> find(Map<TopicPartition, Checkpoint.CheckpointScope> partitions) {
        Map<TopicPartition, Marker> found = new HashMap<>();
        if (!settings.isStrict() || settings.isHosted() || settings.name == null || partitions.isEmpty()) {
            return found;
        }
        Map<String, TopicPartition> byKey = new HashMap<>();
        partitions.forEach((partition, scope) -> byKey.put(key(scope.topicId(), partition), partition));
        spills.readAll(record -> {
            TopicPartition partition = record.key() == null ? null : byKey.get(new String(record.key(), UTF_8));
            if (partition != null && record.value() != null) {
                // Adding partitions to the spill topic moves a group's records, so the log's order is not enough.
                found.merge(
                        partition,
                        parse(new String(record.value(), UTF_8), Instant.ofEpochMilli(record.timestamp())),
                        (first, second) -> first.time().isAfter(second.time()) ? first : second);
            }
        });
        return found;
    }

    /** A value from a later release still shows that there was a commit. */
    private static Marker parse(String text, Instant time) {
        Matcher value = VALUE.matcher(text);
        return value.matches()
                ? new Marker(
                        Long.parseUnsignedLong(value.group(1)),
                        Long.parseUnsignedLong(value.group(2)),
                        Long.parseUnsignedLong(value.group(3)),
                        Long.parseUnsignedLong(value.group(4)),
                        time)
                : new Marker(0, 0, 0, 0, time);
    }

    private String key(Uuid topicId, TopicPartition partition) {
        return settings.name + "/committed/" + topicId + "/" + partition.partition();
    }
}
