package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ledger.Mark;
import dev.sluice.internal.checkpoint.Ledger.Note;
import org.jspecify.annotations.Nullable;

/**
 * Finds a message that kills the process, and charges attempts to that one alone.
 *
 * <p>After two unclean starts in a row a partition turns careful: each message is announced in a commit before it goes out.
 * If the process dies again, the announced ones are suspects. Half of them then run in a {@link Trial}, whose commit names
 * only that half. A death leaves that half as the suspects, and survival leaves the other. Only a death in a trial of one
 * message costs an attempt.
 */
final class KillerHunt {
    enum Verdict {
        GO,
        /** This lane waits for a commit, and the next may be tried. */
        STEP_ASIDE,
        /** The ready queue has changed. */
        LOOK_AGAIN,
        /** Nothing may go out now. */
        HALT
    }

    /** How long a slow call may keep the others waiting, before or during a trial. Each further death doubles it. */
    static final long FIRST_PATIENCE = 3 * Engine.SECOND;

    /** Where the doubling ends. */
    static final long LONG_PATIENCE = 30 * Engine.SECOND;

    private static final long PROBATION = 10 * Engine.SECOND;
    private static final long SCAN_INTERVAL = 20 * Engine.MILLISECOND;

    /** The bounds on how many messages one commit announces. */
    private static final int LEAST_ANNOUNCED = 100;

    private static final int MOST_ANNOUNCED = 1_000;

    /** A key's messages are announced about this far ahead, or a quick key would move only one message a commit. */
    private static final long AHEAD = 100 * Engine.MILLISECOND;

    private static final int MOST_AHEAD = 25;

    private final Engine engine;
    private final long longPatience;
    private @Nullable Trial trial;
    private int announced;

    /** When a trial last ended, or was waited for. */
    private long searchedAt = -PROBATION;

    private long warnedAt = -PROBATION;
    private long scanAt;
    private long reviewAt = Engine.NEVER;

    KillerHunt(Engine engine) {
        this.engine = engine;
        // A death in the probation after a trial is not charged. The jitter keeps a slow killer from always hitting it.
        longPatience = LONG_PATIENCE + engine.random.nextLong(2 * PROBATION);
    }

    /** Takes over the count of unclean starts and the notes, as they read now that their writer is gone. */
    void start(Partition partition, Checkpoint checkpoint) {
        partition.unclean = engine.rules.huntKillers() ? Math.min(checkpoint.unclean() + 1, 1000) : 0;
        partition.careful = partition.unclean >= Checkpoint.SEARCHING;
        boolean died = checkpoint.unclean() > 0;
        int suspects = 0;
        for (Note note : checkpoint.ledger().notes()) {
            PastAttempts past = inherit(note, died);
            partition.notes.put(note.offset(), past);
            suspects += past.suspicion().needsTrial() ? 1 : 0;
            if (past.failed() > note.attempts()) {
                engine.effects.warn("the process died while offset " + note.offset() + " of " + partition.id
                        + " was running alone, which counts as its failed attempt " + past.failed());
            }
        }
        // One line speaks for all the partitions of an assignment.
        if (partition.careful && engine.now - warnedAt >= PROBATION) {
            warnedAt = engine.now;
            engine.effects.warn(whyCareful(partition) + (suspects == 0 ? "" : "; suspects there: " + suspects));
        }
    }

    private static PastAttempts inherit(Note note, boolean died) {
        int failed = note.attempts() + (died && note.mark() == Mark.ALONE ? 1 : 0);
        return new PastAttempts(
                failed,
                switch (note.mark()) {
                    case NONE -> Suspicion.NONE;
                    case ANNOUNCED -> died ? Suspicion.SUSPECT : Suspicion.NONE;
                    case SUSPECT, ALONE -> failed > 0 ? Suspicion.BLAMED : Suspicion.SUSPECT;
                });
    }

    /**
     * The mark to store for a message in memory.
     *
     * @param clean the checkpoint ends a tenure, so no death will be read from it
     */
    Mark markOf(Entry entry, boolean clean) {
        boolean searching = trial != null || entry.partition().careful;
        if (entry.alone && !clean && (entry.onTrial || !searching)) {
            return Mark.ALONE;
        }
        return markOf(entry.suspicion, entry.attempts, clean || entry.onTrial || entry.state != Entry.State.WAITING);
    }

    Mark markOf(Suspicion suspicion, int attempts, boolean evenInTrial) {
        if (suspicion == Suspicion.BLAMED) {
            return Mark.SUSPECT;
        }
        if (suspicion == Suspicion.NONE || (trial != null && !evenInTrial)) {
            return Mark.NONE;
        }
        // A stored suspect with attempts reads as blamed.
        return suspicion == Suspicion.SUSPECT && attempts == 0 ? Mark.SUSPECT : Mark.ANNOUNCED;
    }

    boolean isWatching(Entry entry) {
        return entry.suspicion != Suspicion.NONE || entry.lane.partition.careful;
    }

    boolean isOnTrial() {
        return trial != null;
    }

    /** Decides on the head of the first ready lane. */
    Verdict judge(Entry head, Taker taker) {
        if (trial != null && !head.onTrial) {
            trial.holdFirst();
            return Verdict.LOOK_AGAIN;
        }
        if (!isWatching(head)) {
            return Verdict.GO;
        }
        if (head.onTrial || head.suspicion == Suspicion.ANNOUNCED) {
            return head.lane.isStored() ? Verdict.GO : Verdict.STEP_ASIDE;
        }
        return head.suspicion == Suspicion.NONE ? announce(head, taker) : beginTrial(head);
    }

    private Verdict announce(Entry head, Taker taker) {
        int most =
                Math.min(Math.max(LEAST_ANNOUNCED, Math.max(engine.leases.outstanding, taker.perKey)), MOST_ANNOUNCED);
        engine.effects.commit();
        if (announced >= most) {
            head.lane.partition.dirty = true;
            return Verdict.HALT;
        }
        long ahead = Math.min(AHEAD / Math.max(1, engine.tally.meanAckLatency()), MOST_AHEAD);
        long left = Math.min(Math.max(taker.perKey, ahead), most);
        for (Entry entry = head; entry != null && entry.suspicion == Suspicion.NONE && left-- > 0; entry = entry.next) {
            announced++;
            entry.suspicion = Suspicion.ANNOUNCED;
            entry.lane.awaitCommitOf(entry);
        }
        return Verdict.STEP_ASIDE;
    }

    private Verdict beginTrial(Entry head) {
        long patience = patienceFor(head);
        searchedAt = engine.now;
        if (!isQuiet(patience)) {
            return Verdict.HALT;
        }
        Trial next = new Trial(engine, patience);
        trial = next.begin(head) ? next : null;
        return Verdict.LOOK_AGAIN;
    }

    private long patienceFor(Entry head) {
        int furtherDeaths = Math.max(0, Math.min(head.partition().unclean - Checkpoint.SEARCHING - 1, 10));
        long patience = FIRST_PATIENCE << furtherDeaths;
        return head.suspicion == Suspicion.BLAMED || patience > LONG_PATIENCE ? longPatience : patience;
    }

    /** Call during a trial when no lane is ready. Returns whether it has ended. */
    boolean endTrial() {
        if (trial != null && trial.end()) {
            trial = null;
            searchedAt = engine.now;
        }
        return trial == null;
    }

    /** Whether nothing is out, apart from what has been out for this long. */
    boolean isQuiet(long patience) {
        if (engine.leases.outstanding == 0) {
            return true;
        }
        if (engine.now >= scanAt) {
            if (engine.partitions.values().stream()
                    .flatMap(partition -> partition.lanes.all().stream())
                    .noneMatch(lane -> lane.leased > 0 && engine.now - lane.movedAt < patience)) {
                return true;
            }
            scanAt = engine.now + SCAN_INTERVAL + 500L * engine.lanes.count;
        }
        engine.wakeBy(scanAt);
        return false;
    }

    void confirmed(Partition partition, boolean first) {
        announced = 0;
        if (first && partition.unclean > 1) {
            partition.openedAt = engine.now;
            reviewAt = Math.min(reviewAt, engine.now + PROBATION);
            engine.wakeBy(reviewAt);
        }
    }

    /** Clears the record of an owner that has survived its trials, and what it was handed in the seconds after them. */
    void tick() {
        if (engine.now >= reviewAt) {
            reviewAt = Engine.NEVER;
            for (Partition partition : engine.partitions.values()) {
                if (partition.unclean > 1 && !passesProbation(partition)) {
                    reviewAt = engine.now + Engine.SECOND;
                }
            }
        }
        engine.wakeBy(reviewAt);
    }

    private boolean passesProbation(Partition partition) {
        long end = Math.max(partition.openedAt, searchedAt) + PROBATION;
        if (partition.confirmedCut == 0 || engine.now < end || trial != null) {
            return false;
        }
        partition.dirty |= partition.careful;
        partition.careful = false;
        if (partition.lanes.all().stream().anyMatch(lane -> lane.leased > 0 && lane.movedAt < end)) {
            return false;
        }
        partition.unclean = 1;
        partition.dirty = true;
        return true;
    }

    /** Why a trial keeps messages waiting, or null. */
    @Nullable
    String whyOnTrial() {
        String search = "it is searching for a message that kills the process, and ";
        if (trial != null) {
            return search + "runs " + trial.size() + " of " + trial.suspects + " suspects while other messages wait";
        }
        Lane first = engine.lanes.ready.peekFirst();
        return first != null && first.head != null && first.head.suspicion.needsTrial()
                ? search + "lets the running calls end before it tries the suspects"
                : null;
    }

    static String whyCareful(Partition partition) {
        return "the last " + (partition.unclean - 1) + " owners of " + partition.id + " died soon after starting, so it"
                + " is searching for a message that kills the process: for some seconds each delivery waits for a commit";
    }
}
