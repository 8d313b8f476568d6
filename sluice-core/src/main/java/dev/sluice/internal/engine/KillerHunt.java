package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ledger.Mark;
import dev.sluice.internal.checkpoint.Ledger.Note;
import org.jspecify.annotations.Nullable;

/**
 * Finds a message that kills the process, and charges attempts to that one alone.
 *
 * <p>After two unclean starts in a row a partition turns careful: each message is announced in a commit before it goes out.
 * If the process dies again, the announced ones are suspects. Each suspect is then committed as running alone, and does so.
 * Only a death at that point costs an attempt.
 */
final class KillerHunt {
    enum Verdict {
        GO,
        /** This lane waits for a commit, and the next may be tried. */
        STEP_ASIDE,
        /** Nothing may go out now. */
        HALT
    }

    private static final int UNCLEAN_STARTS = 2;
    private static final int MAX_ANNOUNCED = 100;
    private static final long PROBATION = 10 * Engine.SECOND;

    /** The longest that a slow message may keep the others waiting, before or during a trial. */
    private static final long PATIENCE = 3 * Engine.SECOND;

    private final Engine engine;

    /** A stored checkpoint may say that this one runs alone, so a death by any other would be charged to it. */
    private @Nullable Entry accused;

    /** The cut that takes that back, or 0. */
    private int clearingCut;

    private long lastGrantAt;
    private int announced;

    /** Leases that have outlasted the patience, and that trials therefore ignore. */
    private int stragglers;

    private long reviewAt = Engine.NEVER;

    KillerHunt(Engine engine) {
        this.engine = engine;
    }

    void start(Partition partition, Checkpoint checkpoint) {
        partition.unclean = engine.rules.huntKillers() ? Math.min(checkpoint.unclean() + 1, 1000) : 0;
        partition.careful = partition.unclean > UNCLEAN_STARTS;
    }

    /** What a note means now that the owner who wrote it is gone. */
    static Note inherit(Note note, boolean died) {
        return switch (note.mark()) {
            case NONE, SUSPECT -> note;
            case ANNOUNCED -> new Note(note.offset(), note.attempts(), died ? Mark.SUSPECT : Mark.NONE);
            case ALONE -> new Note(note.offset(), note.attempts() + (died ? 1 : 0), Mark.SUSPECT);
        };
    }

    boolean isWatching(Entry entry) {
        return entry.mark != Mark.NONE || entry.lane.partition.careful;
    }

    boolean isOnTrial() {
        return accused != null;
    }

    Verdict judge(Entry head) {
        if (accused != null && (accused != head || head.mark != Mark.ALONE)) {
            if (!endTrial(accused)) {
                return Verdict.HALT;
            }
            accused = null;
        }
        if (!isWatching(head)) {
            return Verdict.GO;
        }
        boolean stored = head.lane.partition.confirmedCut >= head.lane.awaitedCut;
        return switch (head.mark) {
            case NONE -> announce(head);
            case ANNOUNCED -> stored ? Verdict.GO : Verdict.STEP_ASIDE;
            case SUSPECT -> {
                if (isQuiet()) {
                    mark(head, Mark.ALONE);
                    accused = head;
                    clearingCut = 0;
                }
                yield Verdict.HALT;
            }
            case ALONE -> stored && isQuiet() ? Verdict.GO : Verdict.HALT;
        };
    }

    /** Returns whether others may go out again. A trial that has lost its turn is put off. */
    private boolean endTrial(Entry entry) {
        if (entry.state == Entry.State.LEASED) {
            return isPatienceOver();
        }
        Partition partition = entry.lane.partition;
        if (clearingCut == 0) {
            entry.mark = entry.mark == Mark.ALONE ? Mark.SUSPECT : entry.mark;
            clearingCut = partition.cuts + 1;
            partition.dirty = true;
            engine.effects.commit();
        }
        return !partition.live || partition.confirmedCut >= clearingCut;
    }

    private Verdict announce(Entry head) {
        if (announced >= MAX_ANNOUNCED) {
            engine.effects.commit();
            head.lane.partition.dirty = true;
            return Verdict.HALT;
        }
        // Several of a key at once, or a hot key would move only one message a commit.
        int left = MAX_ANNOUNCED / 4;
        for (Entry entry = head; entry != null && entry.mark == Mark.NONE && left-- > 0; entry = entry.next) {
            announced++;
            mark(entry, Mark.ANNOUNCED);
        }
        return Verdict.STEP_ASIDE;
    }

    private void mark(Entry entry, Mark mark) {
        entry.mark = mark;
        entry.lane.note(entry);
        entry.lane.awaitedCut = entry.lane.partition.cuts + 1;
        engine.effects.commit();
    }

    private boolean isQuiet() {
        int outstanding = engine.leases.outstanding;
        stragglers = outstanding > stragglers && isPatienceOver() ? outstanding : Math.min(stragglers, outstanding);
        return outstanding <= stragglers;
    }

    private boolean isPatienceOver() {
        if (engine.now < lastGrantAt + PATIENCE) {
            engine.wakeBy(lastGrantAt + PATIENCE);
            return false;
        }
        return true;
    }

    void granted() {
        lastGrantAt = engine.now;
    }

    void confirmed(Partition partition, boolean first) {
        announced = 0;
        if (first && partition.unclean > 1) {
            partition.openedAt = engine.now;
            reviewAt = Math.min(reviewAt, engine.now + PROBATION);
            engine.wakeBy(reviewAt);
        }
    }

    /** Clears the record of an owner that has survived what it was handed in its first seconds. */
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
        long end = partition.openedAt + PROBATION;
        if (partition.confirmedCut == 0 || engine.now < end) {
            return false;
        }
        partition.careful = false;
        if (partition.lanes.all().stream().anyMatch(lane -> lane.leased > 0 && lane.movedAt < end)) {
            return false;
        }
        partition.unclean = 1;
        partition.dirty = true;
        return true;
    }
}
