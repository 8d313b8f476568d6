package dev.sluice.internal.engine;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Tracks which keys have a handler call running, so that a key's calls never overlap, even across a seek or a rebalance. */
final class RunningCalls extends EnginePart {
    private record Key(TopicPartition partition, long hash) {}

    /** Calls that have outlived their partition. If it comes back, their keys still wait for them. */
    private final Map<Key, RunningCall> orphans = new HashMap<>();

    /** The orphans that a seek left running, each with the time at which its lease would have ended. */
    private final Map<RunningCall, Long> deadlines = new LinkedHashMap<>();

    /** How many lanes have a call. */
    int count;

    RunningCalls(EnginePart shared) {
        super(shared);
    }

    void begin(Lane lane, @Nullable RunningCall call) {
        count += lane.call == null && call != null ? 1 : 0;
        lane.call = call;
    }

    /** Makes a new lane wait for its key's orphan, if there is one. */
    void adoptOrphan(Lane lane) {
        if (!orphans.isEmpty()) {
            begin(lane, orphans.get(new Key(lane.partition.id, lane.hash)));
        }
    }

    /** Returns the lane that was waiting for the call, if any. */
    @Nullable
    Lane end(Lane lane, RunningCall call) {
        Lane current = lane;
        if (!lane.partition.isLive()) {
            deadlines.remove(call);
            orphans.remove(new Key(lane.partition.id, lane.hash), call);
            OwnedPartition successor = partitions.get(lane.partition.id);
            current = successor == null ? null : successor.lanes.get(lane.hash);
        }
        if (current == null || current.call != call) {
            return null;
        }
        current.call = null;
        count--;
        return current;
    }

    /** Keeps later lanes of this lane's key from waiting for its call. */
    void disown(Lane lane) {
        orphans.remove(new Key(lane.partition.id, lane.hash));
    }

    /** The lane's partition is leaving. Its call is interrupted now, or else when its lease would have ended. */
    void orphan(Lane lane, boolean interrupt) {
        RunningCall call = lane.call;
        if (call == null) {
            return;
        }
        orphans.put(new Key(lane.partition.id, lane.hash), call);
        count--;
        if (interrupt) {
            call.interrupt();
        } else if (lane.head != null && lane.leased > 0) {
            deadlines.put(call, lane.head.deadline);
            clock.wakeBy(lane.head.deadline);
        }
    }

    void interruptOverdueOrphans() {
        deadlines.entrySet().removeIf(orphan -> {
            boolean due = orphan.getValue() <= clock.now;
            if (due) {
                orphan.getKey().interrupt();
            } else {
                clock.wakeBy(orphan.getValue());
            }
            return due;
        });
    }
}
