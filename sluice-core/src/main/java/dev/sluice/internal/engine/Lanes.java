package dev.sluice.internal.engine;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.PriorityQueue;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Keeps every lane in the place that its state calls for: the ready queue, an alarm, or nowhere. */
final class Lanes {
    private record Alarm(long time, Lane lane) {}

    private record Key(TopicPartition partition, long hash) {}

    private static final int HOT = 8;
    private static final int MOST_JUMPS = 256;

    private final Engine engine;
    final ArrayDeque<Lane> ready = new ArrayDeque<>();

    /** Failed lanes whose backoff is over. They join a long ready queue in turns with new messages, so as not to crowd those out. */
    private final ArrayDeque<Lane> retries = new ArrayDeque<>();

    private final PriorityQueue<Alarm> alarms = new PriorityQueue<>(Comparator.comparingLong(Alarm::time));

    /** Calls that outlived their partition's tenure. If it comes back, their keys still wait for them. */
    private final Map<Key, Call> leftOver = new HashMap<>();

    /** Those of them that a seek left running, each with the end of the lease that it had. */
    private final Map<Call, Long> unleased = new LinkedHashMap<>();

    int count;
    long hotTurns;
    private int jumps;

    /** The heap taken by all entries in lanes, leased or not. */
    long cost;

    Lanes(Engine engine) {
        this.engine = engine;
    }

    Lane open(Partition partition, long hash) {
        Lane lane = new Lane(partition, hash);
        lane.movedAt = engine.now;
        if (!leftOver.isEmpty()) {
            lane.call = leftOver.get(new Key(partition.id, hash));
        }
        partition.lanes.add(lane);
        count++;
        return lane;
    }

    void append(Lane lane, Entry entry) {
        entry.lane = lane;
        entry.admittedAt = engine.now;
        if (lane.tail == null) {
            lane.head = entry;
        } else {
            lane.tail.next = entry;
            engine.runs.waitsBehind(lane.tail);
        }
        lane.tail = entry;
        account(lane, 1, entry.cost);
        Partition partition = lane.partition;
        if (entry.offset < partition.inherited.below()) {
            lane.wakeAt = Math.max(lane.wakeAt, engine.timeOf(partition.inherited.until()));
        }
        if (entry.offset < partition.frontier && !partition.notes.isEmpty()) {
            applyNote(lane, entry, partition.notes.remove(entry.offset));
        }
    }

    private void applyNote(Lane lane, Entry entry, @Nullable PastAttempts note) {
        if (note == null) {
            return;
        }
        entry.attempts = note.failed();
        entry.suspicion = note.suspicion();
        lane.note(entry);
        if (lane.trouble == null && entry.attempts > 0) {
            boolean killer = entry.suspicion == Suspicion.BLAMED;
            engine.leases.blame(
                    entry, killer ? "the process died while handling it" : "it failed under an earlier owner");
            if (killer) {
                lane.wakeAt = Math.max(lane.wakeAt, engine.now + engine.leases.backoff(entry));
            }
        }
    }

    /** Takes off the acked entries at the front, which is the moment that their acks count. */
    void settle(Lane lane) {
        for (Entry head = lane.head; head != null && head.state == Entry.State.ACKED; head = lane.head) {
            lane.head = head.next;
            head.next = null;
            head.state = Entry.State.GONE;
            account(lane, -1, -head.cost);
            if (lane.trouble != null && lane.trouble.offset() <= head.offset) {
                lane.trouble = null;
                lane.wakeAt = 0;
            }
            if (head.durable != null) {
                engine.commits.completeAfterNext(lane.partition, head.durable);
            }
            lane.partition.dirty = true;
            engine.tally.progressAt = engine.now;
        }
        if (lane.head == null) {
            lane.tail = null;
        }
        if (lane.partition.held) {
            engine.intake.reconsider(lane.partition);
        }
        if (lane.aside) {
            unqueue(lane);
        }
        schedule(lane);
    }

    void account(Lane lane, int entries, long heap) {
        lane.size += entries;
        lane.cost += heap;
        lane.partition.laneCost += heap;
        cost += heap;
    }

    /** Call after any change to a lane. */
    void schedule(Lane lane) {
        if (lane.parked != null) {
            engine.parking.notice(lane);
        }
        if (lane.queued || !lane.isFree()) {
            return;
        }
        Entry head = lane.head;
        if (head == null && lane.parked == null) {
            if (lane.partition.lanes.remove(lane)) {
                count--;
            }
        } else if (lane.wakeAt > engine.now) {
            if (lane.alarmAt != lane.wakeAt) {
                lane.alarmAt = lane.wakeAt;
                alarms.add(new Alarm(lane.wakeAt, lane));
                engine.wakeBy(lane.wakeAt);
            }
        } else if (head != null && head.attempts >= engine.rules.maxAttempts()) {
            engine.burials.begin(head);
        } else if (head != null) {
            lane.queued = true;
            lane.movedAt = engine.now;
            enqueue(lane);
        }
    }

    /**
     * A hot key's backlog can only go one message at a time, so any wait in the queue adds to all of it. Such lanes go to
     * the front, but no more often than other lanes join at the back.
     */
    private void enqueue(Lane lane) {
        hotTurns += lane.size >= HOT ? 1 : 0;
        if (lane.size >= HOT && jumps > 0 && lane.trouble == null && !ready.isEmpty()) {
            jumps--;
            ready.addFirst(lane);
        } else if (lane.trouble != null
                && (!retries.isEmpty() || ready.size() >= engine.rules.sizes().chunk())) {
            retries.addLast(lane);
        } else {
            jumps = Math.min(jumps + 1, MOST_JUMPS);
            ready.addLast(lane);
        }
    }

    boolean anyQueued() {
        return !ready.isEmpty() || !retries.isEmpty();
    }

    /** Moves a chunk of retries to the ready queue, or as many as it has lanes. Returns whether there were any. */
    boolean admitRetries() {
        int moved = Math.min(retries.size(), Math.max(engine.rules.sizes().chunk(), ready.size()));
        for (int i = 0; i < moved; i++) {
            ready.addLast(retries.removeFirst());
        }
        return moved > 0;
    }

    /** Whether a queued lane is still fit to go out. A late ack or a refill can change it while it waits. */
    boolean isReady(Lane lane) {
        return lane.head != null && lane.wakeAt <= engine.now && lane.head.attempts < engine.rules.maxAttempts();
    }

    Lane removeFirst() {
        Lane lane = ready.removeFirst();
        lane.queued = false;
        return lane;
    }

    void gateFirst() {
        Lane lane = ready.removeFirst();
        lane.partition.gated.add(lane);
    }

    Lane setAsideFirst() {
        return setAside(ready.removeFirst());
    }

    /** The caller keeps the lane, and later calls {@link #bringBack} or {@link #reschedule}. */
    Lane setAside(Lane lane) {
        lane.queued = true;
        lane.aside = true;
        return lane;
    }

    /** Puts the lane at the front, if it is still set aside. */
    void bringBack(Lane lane) {
        if (lane.aside) {
            lane.aside = false;
            ready.addFirst(lane);
        }
    }

    /** Finds the lane's place anew, if it is still set aside. */
    void reschedule(Lane lane) {
        if (lane.aside) {
            unqueue(lane);
            schedule(lane);
        }
    }

    void unqueue(Lane lane) {
        if (lane.queued && !lane.aside && !ready.remove(lane) && !retries.remove(lane)) {
            lane.partition.gated.remove(lane);
        }
        lane.queued = false;
        lane.aside = false;
    }

    /** Gated lanes have had their wait, so they go to the front. */
    void ungate(Partition partition) {
        for (int i = partition.gated.size() - 1; i >= 0; i--) {
            ready.addFirst(partition.gated.get(i));
        }
        partition.gated.clear();
    }

    void interruptAt(Call call, long deadline) {
        unleased.put(call, deadline);
        engine.wakeBy(deadline);
    }

    void ringAlarms() {
        unleased.entrySet().removeIf(running -> {
            boolean due = running.getValue() <= engine.now;
            if (due) {
                running.getKey().interrupt();
            } else {
                engine.wakeBy(running.getValue());
            }
            return due;
        });
        for (Alarm alarm = alarms.peek(); alarm != null; alarm = alarms.peek()) {
            if (alarm.time() > engine.now) {
                engine.wakeBy(alarm.time());
                return;
            }
            alarms.remove();
            schedule(alarm.lane());
        }
    }

    /** The call has returned, so its key may move. */
    void endCall(Lane lane, Call call) {
        Lane current = lane;
        if (!lane.partition.live) {
            unleased.remove(call);
            leftOver.remove(new Key(lane.partition.id, lane.hash), call);
            Partition successor = engine.partitions.get(lane.partition.id);
            current = successor == null ? null : successor.lanes.get(lane.hash);
        }
        if (current != null && current.call == call) {
            current.call = null;
            schedule(current);
        }
    }

    void forget(Partition partition) {
        for (Lane lane : partition.lanes.all()) {
            if (lane.call != null) {
                leftOver.put(new Key(partition.id, lane.hash), lane.call);
            }
            // A stale handle or a stuck call keeps its lane alive, and must not keep the backlog with it.
            partition.lanes.remove(lane);
            count--;
            lane.head = null;
            lane.tail = null;
            lane.aside = false;
        }
        cost -= partition.laneCost;
        partition.gated.clear();
        partition.notes.clear();
        ready.removeIf(lane -> lane.partition == partition);
        retries.removeIf(lane -> lane.partition == partition);
        alarms.removeIf(alarm -> alarm.lane().partition == partition);
    }
}
