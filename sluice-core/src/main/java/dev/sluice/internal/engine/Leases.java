package dev.sluice.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.engine.Entry.State;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Hands messages to takers, and takes them back: acked, nacked or lapsed. */
public final class Leases {
    /** As a nack's delay: the retry policy decides. */
    public static final long BACKOFF = -1;

    private static final int MAX_KEY_SHOWN = 100;
    private static final long PROBE_INTERVAL = 10 * Engine.SECOND;

    private final Engine engine;
    final long firstToken;
    long nextToken;
    int outstanding;
    long outstandingBytes;
    long outstandingCost;
    long lastGrantAt;

    private long maxCost = Long.MAX_VALUE;
    private @Nullable Taker lastActive;
    private long activeAt;

    /** No lease ends before this. One scan at that time replaces a timer for each message. */
    private long scanAt = Engine.NEVER;

    Leases(Engine engine, long firstToken) {
        this.engine = engine;
        this.firstToken = firstToken;
        nextToken = firstToken;
    }

    /** A cheap guess at whether a take could succeed. It may be wrong only by saying yes. */
    public boolean mayHaveWork() {
        return !engine.paused
                && (engine.lanes.anyQueued()
                        || engine.intake.isWaiting()
                        || engine.runs.mayContinue()
                        || engine.hunt.isOnTrial()
                        || !engine.largeMessages.isEmpty());
    }

    /** How many lanes are ready, not counting what is still to be admitted. */
    public int readyLanes() {
        return engine.lanes.ready.size();
    }

    public long delivered() {
        return engine.tally.delivered;
    }

    /** How many times a key with a backlog of its own has become ready. */
    public long hotTurns() {
        return engine.lanes.hotTurns;
    }

    /** Limits the heap of all leased messages together, whichever takers hold them. */
    public void limitCost(long bytes) {
        maxCost = bytes;
    }

    boolean fits(Entry entry, Taker taker) {
        return taker.fits(entry) && hasMemory();
    }

    boolean hasMemory() {
        return outstandingCost < maxCost;
    }

    /** Whether {@link #take} would succeed now. */
    public boolean hasWork(Taker taker) {
        return mayGrant() && engine.picker.next(taker) != null;
    }

    /** Leases one message. */
    public @Nullable Entry take(Taker taker) {
        Entry entry = mayGrant() ? engine.picker.next(taker) : null;
        if (entry != null) {
            engine.lanes.removeFirst();
            grant(entry, taker);
        }
        return entry;
    }

    boolean mayGrant() {
        if (!engine.rate.allows(engine.now)) {
            engine.wakeBy(engine.rate.nextAt());
            return false;
        }
        return !engine.paused && engine.isOwner() && !engine.commits.isBehind();
    }

    void grant(Entry entry, Taker taker) {
        entry.state = State.LEASED;
        entry.token = nextToken++;
        entry.taker = taker;
        entry.inCompany = false;
        setDeadline(entry, taker.leaseNanos);
        entry.lane.movedAt = engine.now;
        entry.lane.timesSetAside = 0;
        taker.crampedSince = 0;
        count(entry, taker, 1);
        engine.intake.grantsUntilDue--;
        engine.rate.spend(engine.now);
        lastGrantAt = engine.now;
        engine.picker.lastRefused = null;
        engine.tally.delivered++;
    }

    private void release(Entry entry, State state) {
        if (state == State.WAITING && engine.rules.leaseHorizon()) {
            engine.receipts.revoked.add(entry.token);
        }
        if (entry.taker != null) {
            count(entry, entry.taker, -1);
            entry.taker = null;
            entry.onTrial = false;
            entry.alone = false;
            if (entry.lane.partition.draining && entry.lane.partition.isDrained()) {
                engine.effects.drained();
            }
        }
        entry.state = state;
    }

    private void count(Entry entry, Taker taker, int sign) {
        long bytes = (long) sign * entry.bytes;
        taker.outstanding += sign;
        taker.outstandingBytes += bytes;
        if (entry.token < taker.slowBelow) {
            taker.slow += sign;
            taker.slowBytes += bytes;
        }
        entry.lane.leased += sign;
        entry.lane.partition.outstanding += sign;
        outstanding += sign;
        outstandingBytes += bytes;
        outstandingCost += (long) sign * entry.cost;
    }

    private void setDeadline(Entry entry, long lease) {
        entry.deadline = engine.now + lease;
        if (entry.deadline < scanAt) {
            scanAt = entry.deadline;
            engine.wakeBy(scanAt);
        }
    }

    /** Keeps the entry's key from moving until {@link #endCall}. */
    public void beginCall(Entry entry, Call call) {
        entry.lane.call = call;
    }

    public void endCall(Entry entry, Call call) {
        engine.lanes.endCall(entry.lane, call);
    }

    /** Returns false, as the methods below do, if that lease is over. */
    public boolean ack(Entry entry, long token) {
        if (!entry.isLeasedAs(token)) {
            return false;
        }
        accept(entry);
        return true;
    }

    private void noteAnswer(@Nullable Taker taker) {
        if (taker != null) {
            taker.answeredBelow = nextToken;
            taker.silentSince = 0;
            noteActive(taker);
        }
    }

    /** Call when a taker that is not silent asks for messages. */
    public void noteActive(Taker taker) {
        lastActive = taker;
        activeAt = engine.now;
    }

    /**
     * How many messages a {@linkplain Taker#isSilent silent} taker may have now. While others work it gets one now and then,
     * by which it can show that it has recovered.
     */
    public int allowanceWhileSilent(Taker taker) {
        if (lastActive == null || lastActive.isSilent() || engine.now - activeAt >= PROBE_INTERVAL) {
            return Integer.MAX_VALUE;
        }
        return taker.outstanding == 0 && engine.now - taker.silentSince >= PROBE_INTERVAL ? 1 : 0;
    }

    void accept(Entry entry) {
        noteAnswer(entry.taker);
        release(entry, State.ACKED);
        engine.tally.ack(entry, engine.now);
        engine.lanes.settle(entry.lane);
    }

    public boolean nack(Entry entry, long token, String error, long delay) {
        if (!entry.isLeasedAs(token)) {
            return false;
        }
        noteAnswer(entry.taker);
        engine.tally.nack(entry);
        fail(entry, error, delay);
        return true;
    }

    public boolean extend(Entry entry, long token, long lease) {
        if (!entry.isLeasedAs(token)) {
            return false;
        }
        setDeadline(entry, lease);
        engine.commits.cover(entry.lane.partition, entry.deadline);
        return true;
    }

    /** Ends a lease whose message never reached the application, so that no attempt is used. */
    public boolean giveBack(Entry entry, long token) {
        if (!entry.isLeasedAs(token)) {
            return false;
        }
        recallFrom(entry);
        engine.lanes.schedule(entry.lane);
        return true;
    }

    private void fail(Entry entry, String error, long delay) {
        release(entry, State.WAITING);
        recallFrom(entry.next);
        Tally tally = engine.tally;
        tally.failuresInARow++;
        tally.firstFailuresInARow += entry.attempts == 0 ? 1 : 0;
        entry.attempts = Math.min(entry.attempts + 1, Integer.MAX_VALUE - 1);
        entry.suspicion = Suspicion.NONE;
        entry.solo = false;
        // Many keys often fail alike, and can then share the text.
        tally.lastError = error.equals(tally.lastError) ? tally.lastError : error;
        blame(entry, tally.lastError);
        boolean spent = entry.attempts >= engine.rules.maxAttempts();
        entry.lane.wakeAt = engine.now + (spent ? 0 : delay == BACKOFF ? backoff(entry) : delay);
        entry.lane.note(entry);
        engine.lanes.schedule(entry.lane);
    }

    void blame(Entry entry, String error) {
        entry.lane.trouble = new Lane.Trouble(entry.offset, entry.attempts, error, keyOf(entry.record));
    }

    public static String keyOf(ConsumerRecord<byte[], byte[]> record) {
        byte[] key = record.key();
        return key == null ? "" : new String(key, 0, Math.min(key.length, MAX_KEY_SHOWN), UTF_8);
    }

    /** Doubles with each attempt. Jitter adds up to a quarter, or at the limit takes up to a fifth away. */
    long backoff(Entry entry) {
        Rules rules = engine.rules;
        double base =
                Math.min(Math.scalb((double) rules.firstBackoff(), entry.attempts - 1), 0.8 * rules.longestBackoff());
        return Math.max(rules.firstBackoff(), (long) (base * (1 + engine.random.nextDouble() / 4)));
    }

    /** The rest of a run comes again after a message that failed, acked or not, with no attempt used. */
    void recallFrom(@Nullable Entry first) {
        for (Entry entry = first; entry != null && entry.state != State.WAITING; entry = entry.next) {
            engine.tally.recalled++;
            release(entry, State.WAITING);
            engine.commits.disappoint(entry, "an earlier message of its key failed");
        }
    }

    void lapse() {
        if (engine.now >= scanAt) {
            scanAt = Engine.NEVER;
            for (Partition partition : engine.partitions.values()) {
                if (partition.outstanding > 0) {
                    partition.lanes.all().forEach(this::lapse);
                }
            }
            // However leases end, scanning stays a small part of the work.
            scanAt = Math.max(scanAt, engine.now + 500L * (engine.lanes.count + outstanding));
        }
        engine.wakeBy(scanAt);
    }

    private void lapse(Lane lane) {
        for (Entry entry = lane.head; entry != null && entry.state != State.WAITING; entry = entry.next) {
            if (entry.state != State.LEASED) {
                continue;
            }
            if (entry.deadline > engine.now) {
                scanAt = Math.min(scanAt, entry.deadline);
                continue;
            }
            engine.tally.lapse(entry);
            if (entry.taker != null && entry.token >= entry.taker.answeredBelow) {
                entry.taker.silentSince = engine.now;
            }
            if (lane.call != null) {
                lane.call.interrupt();
            }
            if (entry.inCompany) {
                for (Entry other = entry; other != null && other.state == State.LEASED; other = other.next) {
                    other.solo = true;
                }
                giveBack(entry, entry.token);
            } else if (entry.waitsForOther()) {
                giveBack(entry, entry.token);
            } else {
                fail(entry, "its lease lapsed before it was acked", BACKOFF);
            }
            return;
        }
    }

    /** The lane's partition is gone. */
    void abandon(Lane lane, boolean interrupt) {
        if (interrupt && lane.call != null) {
            lane.call.interrupt();
        } else if (lane.call != null && lane.head != null && lane.leased > 0) {
            engine.lanes.interruptAt(lane.call, lane.head.deadline);
        }
        for (Entry entry = lane.head, next; entry != null; entry = next) {
            next = entry.next;
            entry.next = null;
            release(entry, State.GONE);
            engine.commits.disappoint(entry, Commits.LEFT);
        }
    }
}
