package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Waits;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a message back until its own time has come and the limit for its key allows another call.
 *
 * <p>A new owner cannot know of the calls since the last commit. So it holds every limited key for one interval, or for a
 * second if that is less, and checkpoints need list only the keys that must wait for longer.
 */
final class DueTimes extends EnginePart {
    private static final long HOLD_AT_START = SECOND;

    private final long interval;
    private long purgeAt;

    DueTimes(EnginePart shared) {
        super(shared);
        interval = config.policy().keyInterval();
    }

    void start(OwnedPartition partition, Checkpoint checkpoint, @Nullable OwnedPartition earlier) {
        for (Waits.Deferral deferral : checkpoint.waits().deferrals()) {
            PastAttempts past = partition.notes.getOrDefault(deferral.offset(), new PastAttempts(0, Suspicion.NONE, 0));
            partition.notes.put(deferral.offset(), new PastAttempts(past.failed(), past.suspicion(), deferral.until()));
        }
        if (interval == 0) {
            return;
        }
        KeyRateTable times =
                earlier != null && earlier.keyTimes != null ? earlier.keyTimes : new KeyRateTable(random.nextLong());
        for (Waits.KeyWait key : checkpoint.waits().keys()) {
            times.raise(key.hash(), Math.min(clock.fromWallMillis(key.until()), clock.now + interval), clock.now);
        }
        partition.keyTimes = times;
        partition.keysHeldUntil = clock.now + Math.min(interval, HOLD_AT_START);
    }

    boolean mayHaveToWait(LaneEntry entry) {
        return interval > 0 || entry.notBefore > 0;
    }

    /** Puts a lane that is free and awake to sleep, if its first message is not due. */
    void sleepUntilDue(Lane lane, LaneEntry head) {
        long due = head.notBefore == 0 ? 0 : clock.fromWallMillis(head.notBefore);
        KeyRateTable times = lane.partition.keyTimes;
        if (times != null && head.hasKey()) {
            due = Math.max(due, Math.max(lane.partition.keysHeldUntil, times.get(lane.hash)));
        }
        if (due > clock.now) {
            // A message that is put off again and again must not keep its memory all the time.
            long lead = config.sizes().lead();
            lane.waitUntil(due, head.deferred ? Math.min(lead, (due - clock.now) / 2) : lead);
        }
    }

    /** Says whether this message may go out together with the one before it in its lane. */
    boolean mayJoinRun(LaneEntry entry) {
        return interval == 0 && (entry.notBefore == 0 || entry.notBefore <= clock.wallMillis());
    }

    /** The application was given this message at this time. */
    void delivered(LaneEntry entry, long time) {
        KeyRateTable times = interval == 0 ? null : entry.partition().keyTimes;
        if (times != null && entry.hasKey()) {
            times.raise(entry.hash, time + interval, clock.now);
            entry.partition().commit.markDirty();
        }
    }

    /** Says whether so many keys are within their interval that no new message should be admitted for now. */
    boolean areTooManyLimited() {
        if (interval == 0 || limitedKeys() < config.sizes().maxLimitedKeys()) {
            return false;
        }
        if (clock.now >= purgeAt) {
            purgeAt = clock.now + Math.min(interval, SECOND) / 4;
            tables().forEach(times -> times.purge(clock.now));
        }
        clock.wakeBy(purgeAt);
        return limitedKeys() >= config.sizes().maxLimitedKeys();
    }

    private int limitedKeys() {
        return tables().mapToInt(times -> times.size).sum();
    }

    private Stream<KeyRateTable> tables() {
        return partitions.values().stream().map(partition -> partition.keyTimes).filter(Objects::nonNull);
    }

    /** Returns the waits that a checkpoint should list. Those of long lanes tell the doctor that they are not stuck. */
    List<Waits.KeyWait> keyWaits(OwnedPartition partition, List<Lane> longAndWaiting) {
        Map<Long, Long> until = new LinkedHashMap<>();
        if (partition.keyTimes != null && interval > HOLD_AT_START) {
            partition.keyTimes.forEachAfter(clock.now + HOLD_AT_START, until::put);
        }
        longAndWaiting.forEach(lane -> until.merge(lane.hash, lane.wakeAt, Math::max));
        return until.entrySet().stream()
                .map(key -> new Waits.KeyWait(key.getKey(), clock.toWallMillis(key.getValue()) + EngineClock.ROUNDING))
                .toList();
    }
}
