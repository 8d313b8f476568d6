package dev.sluice.internal.engine;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** Dead letters on their way out. A message stays unacked, and holds its key, until its write is confirmed. */
public final class Burials {
    private static final long RETRY = 2 * Engine.SECOND;

    /** A message to write. */
    public record Burial(Entry entry, int attempts, String error) {}

    private record Deferred(int cost, Lane lane) {}

    private final Engine engine;
    private List<Burial> waiting = new ArrayList<>();

    /** The heap taken by letters that wait for the writer, or are with it. */
    private long cost;

    /** Lanes whose letters come after those. They can be parked, so that a slow writer holds up no other keys. */
    private final ArrayDeque<Deferred> deferred = new ArrayDeque<>();

    Burials(Engine engine) {
        this.engine = engine;
    }

    void begin(Entry entry) {
        Lane lane = entry.lane;
        if (room() <= 0) {
            deferred.add(new Deferred(entry.cost, engine.lanes.setAside(lane)));
            return;
        }
        cost += entry.cost;
        lane.partition.buryingCost += entry.cost;
        lane.burying = true;
        lane.partition.burying++;
        Lane.Trouble trouble = lane.trouble;
        int attempts = trouble != null && trouble.offset() == entry.offset ? trouble.attempts() : entry.attempts;
        waiting.add(new Burial(entry, attempts, trouble == null ? "" : trouble.error()));
        engine.effects.bury();
    }

    private long room() {
        return Math.max(1, engine.intake.laneBudget / 4) - cost;
    }

    private void release(Partition partition, long freed) {
        partition.buryingCost -= freed;
        cost -= freed;
        // With no letter under way, no later call would come for the rest.
        for (long room = room(); !deferred.isEmpty() && (room > 0 || cost == 0); ) {
            Deferred next = deferred.remove();
            room -= next.cost;
            engine.lanes.reschedule(next.lane);
        }
    }

    /** Where a message stands that is to be dead-lettered by hand. */
    public enum Standing {
        UNREAD,
        /** It is not the first unacked message of any key, though it may be a later one. */
        NOT_FIRST,
        CONDEMNED
    }

    /** Uses up the attempts of the message at this offset, and takes it back if it is out. */
    public Standing condemn(Partition partition, long offset) {
        boolean admitted = true;
        while (admitted && partition.position <= offset) {
            admitted = engine.intake.admit();
        }
        for (Lane lane : partition.lanes.all()) {
            if (lane.floor() == offset) {
                condemn(lane, offset);
                return Standing.CONDEMNED;
            }
        }
        boolean unacked = offset >= partition.frontier || partition.restored.contains(offset);
        return unacked && offset >= partition.position ? Standing.UNREAD : Standing.NOT_FIRST;
    }

    private void condemn(Lane lane, long offset) {
        if (lane.burying) {
            return;
        }
        Entry head = lane.head;
        Lane.Trouble last = lane.trouble != null && lane.trouble.offset() == offset ? lane.trouble : null;
        lane.trouble = new Lane.Trouble(
                offset,
                last == null ? 0 : last.attempts(),
                "it was dead-lettered by hand" + (last == null ? "" : "; before that: " + last.error()),
                last != null ? last.key() : head == null ? "" : Leases.keyOf(head.record));
        if (head == null) {
            lane.partition.notes.put(offset, new PastAttempts(engine.rules.maxAttempts(), Suspicion.NONE));
        } else {
            engine.leases.recallFrom(head);
            head.attempts = engine.rules.maxAttempts();
            lane.note(head);
        }
        if (lane.call != null) {
            lane.call.interrupt();
        }
        engine.lanes.unqueue(lane);
        lane.wakeAt = 0;
        engine.lanes.schedule(lane);
    }

    /** Whether the message that was condemned at this offset is still unsettled. */
    public boolean isPending(Partition partition, long offset) {
        return partition.lanes.all().stream().anyMatch(lane -> lane.floor() == offset);
    }

    /** Each of these must be answered with {@link #end}. */
    public List<Burial> take() {
        List<Burial> taken = waiting;
        waiting = new ArrayList<>();
        return taken;
    }

    /** Returns whether that settled the message. */
    public boolean end(Burial burial, boolean written) {
        Lane lane = burial.entry().lane;
        if (!lane.partition.live) {
            return false;
        }
        release(lane.partition, burial.entry().cost);
        lane.burying = false;
        lane.partition.burying--;
        if (written) {
            burial.entry().state = Entry.State.ACKED;
            engine.tally.deadLettered++;
        } else {
            lane.wakeAt = engine.now + RETRY;
        }
        engine.lanes.settle(lane);
        if (lane.partition.draining && lane.partition.isDrained()) {
            engine.effects.drained();
        }
        return written;
    }

    void forget(Partition partition) {
        deferred.removeIf(each -> each.lane.partition == partition);
        waiting.removeIf(burial -> burial.entry().partition() == partition);
        // Letters that are with the writer give up their room too, since their writes may never end.
        release(partition, partition.buryingCost);
    }
}
