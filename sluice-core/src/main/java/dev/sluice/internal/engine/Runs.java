package dev.sluice.internal.engine;

import dev.sluice.internal.engine.Entry.State;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Leases several messages at once. A run is the messages of one key that one taker holds, in order. */
public final class Runs {
    private final Engine engine;
    private final Leases leases;

    /** Ends of sequential takers' runs that something waits behind. Any may be dropped: it then waits for the acks. */
    private final ArrayDeque<Entry> ends = new ArrayDeque<>();

    Runs(Engine engine) {
        this.engine = engine;
        leases = engine.leases;
    }

    /**
     * Leases runs of messages, key by key, into an empty list.
     *
     * @param together they are for one call, which the rate limit must not break up and which lapses as one
     */
    public void take(Taker taker, int maxMessages, long maxBytes, boolean together, List<Entry> into) {
        long bytes = 0;
        boolean open = leases.mayGrant();
        while (open && into.size() < maxMessages) {
            Entry entry = next(taker);
            if (entry == null || (!into.isEmpty() && (entry.solo || bytes + entry.bytes > maxBytes))) {
                break;
            }
            Lane lane = entry.lane;
            if (lane.leased == 0) {
                engine.lanes.removeFirst();
            }
            int room = Math.min(taker.perKey, maxMessages - into.size());
            Entry last;
            do {
                leases.grant(entry, taker);
                into.add(entry);
                bytes += entry.bytes;
                open = !entry.solo && (together || engine.rate.allows(engine.now));
                last = entry;
                entry = entry.next;
            } while (open && --room > 0 && entry != null && mayFollow(last, entry, taker, maxBytes - bytes));
            if (entry != null) {
                waitsBehind(last);
            }
        }
        if (together && into.size() > 1) {
            into.forEach(entry -> entry.inCompany = true);
        }
    }

    /** Call when this entry has got a successor that is not out. */
    void waitsBehind(Entry entry) {
        if (entry.taker != null && entry.taker.sequential) {
            ends.addLast(entry);
        }
    }

    boolean mayContinue() {
        return !ends.isEmpty();
    }

    /** The message after a run that may go on, or else the head of a ready lane. */
    private @Nullable Entry next(Taker taker) {
        Entry entry = continuation(taker);
        entry = entry == null ? engine.picker.next(taker) : entry;
        // Looking for a ready lane admits messages.
        return entry == null ? continuation(taker) : entry;
    }

    private @Nullable Entry continuation(Taker taker) {
        if (!taker.sequential || engine.hunt.isOnTrial()) {
            return null;
        }
        for (Entry end = ends.peekFirst(); end != null; end = ends.peekFirst()) {
            Entry entry = end.next;
            Partition partition = end.partition();
            if (end.taker == taker
                    && entry != null
                    && end.lane.trouble == null
                    && partition.isOpen()
                    && !partition.pulse.overtaken
                    && mayFollow(end, entry, taker, Long.MAX_VALUE)
                    && !end.solo
                    && !engine.hunt.isWatching(end)
                    && !engine.hunt.isWatching(entry)
                    && engine.commits.cover(partition, engine.now + taker.leaseNanos)) {
                return entry;
            }
            ends.removeFirst();
        }
        return null;
    }

    private boolean mayFollow(Entry before, Entry entry, Taker taker, long bytesLeft) {
        return entry.bytes <= bytesLeft
                && leases.fits(entry, taker)
                && entry.state == State.WAITING
                && entry.suspicion == before.suspicion
                && entry.onTrial == before.onTrial
                && !entry.solo
                && entry.attempts < engine.rules.maxAttempts();
    }

    /** Whether a batch should leave now: a full one is ready, or its first message has waited long enough. */
    public boolean isBatchDue(Taker taker, int messages, long bytes, long longestWait) {
        if (!leases.hasWork(taker) || !hasRoomForBatch(taker, messages)) {
            return false;
        }
        boolean full = isReady(messages, bytes);
        while (!full && engine.intake.admit()) {
            full = isReady(messages, bytes);
        }
        // What was admitted may have put the ready lanes to sleep.
        Entry first = engine.picker.next(taker);
        if (first == null) {
            return false;
        }
        if (full || engine.intake.isFull() || engine.hunt.isWatching(first)) {
            return true;
        }
        long dueAt = Engine.NEVER;
        for (Lane lane : engine.lanes.ready) {
            dueAt = Math.min(dueAt, lane.movedAt + longestWait);
        }
        if (engine.now < dueAt) {
            engine.wakeBy(dueAt);
        }
        return engine.now >= dueAt;
    }

    /** A batch waits for room to be whole, but not for the room that slow leases take. */
    private boolean hasRoomForBatch(Taker taker, int messages) {
        if (taker.room() >= Math.min(messages, taker.maxMessages - taker.slow)) {
            return true;
        }
        engine.picker.lastRefused = taker;
        return engine.picker.giveUpWaiting(taker, engine.rules.sizes().roomWait());
    }

    private boolean isReady(int messages, long bytes) {
        long readyMessages = 0;
        long readyBytes = 0;
        for (Lane lane : engine.lanes.ready) {
            readyMessages += lane.size;
            readyBytes += lane.cost - (long) lane.size * Entry.OVERHEAD;
            if (readyMessages >= messages || readyBytes >= bytes) {
                return true;
            }
        }
        return false;
    }
}
