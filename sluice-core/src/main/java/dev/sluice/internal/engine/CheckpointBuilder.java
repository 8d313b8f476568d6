package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.AckLedger.Note;
import dev.sluice.internal.checkpoint.AckLedger.Parked;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.checkpoint.StatsWindow;
import dev.sluice.internal.checkpoint.StatsWindow.Waiting;
import dev.sluice.internal.checkpoint.Waits;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Describes a partition's present state as a checkpoint. */
final class CheckpointBuilder extends EnginePart {
    private final CrashLoopDetector crashes;
    private final OutageDetector outages;
    private final DueTimes due;

    CheckpointBuilder(CrashLoopDetector crashes, OutageDetector outages, DueTimes due) {
        super(crashes);
        this.crashes = crashes;
        this.outages = outages;
        this.due = due;
    }

    /**
     * Builds the checkpoint. That of a truncated partition forgets every ack from the cut on.
     *
     * @param asAcked leased entries to treat as acked
     */
    Checkpoint build(OwnedPartition partition, int uncleanStarts, Horizon horizon, Set<LaneEntry> asAcked) {
        ReadProgress read = partition.read;
        List<Waits.Deferral> deferrals = new ArrayList<>();
        List<Lane> longAndWaiting = new ArrayList<>();
        AckLedger ledger = ledger(partition, uncleanStarts == 0, asAcked, deferrals, longAndWaiting);
        CheckpointScope scope = partition.scope;
        boolean truncated = read.truncatedAt >= 0;
        Checkpoint built = new Checkpoint(
                truncated ? scope.with(scope.cutoff().within(0, read.truncatedAt)) : scope,
                truncated ? ledger.cutAt(read.truncatedAt) : ledger,
                truncated ? -1 : read.leaderEpoch,
                uncleanStarts,
                horizon,
                read.redrivenBelow,
                StatsWindow.NONE,
                new Waits(outages.toStore(), deferrals, due.keyWaits(partition, longAndWaiting)));
        return partition.isRedriving() ? built.withRedriven(partition.redriving) : built;
    }

    /** The same pass over the lanes fills the two lists. */
    private AckLedger ledger(
            OwnedPartition partition,
            boolean clean,
            Set<LaneEntry> asAcked,
            List<Waits.Deferral> deferrals,
            List<Lane> longAndWaiting) {
        ReadProgress read = partition.read;
        Ranges.Builder unacked = new Ranges.Builder();
        unacked.add(read.restored, read.position, read.frontier);
        List<Parked> parked = new ArrayList<>();
        List<Note> notes = new ArrayList<>();
        long floor = read.nextUnadmitted();
        for (Lane lane = partition.lanes.oldest(); lane != null; lane = lane.newer) {
            floor = Math.min(floor, lane.floor());
            LaneEntry first = lane.head;
            long backlog = lane.backlog();
            for (;
                    first != null
                            && (first.state == LaneEntry.State.ACKED
                                    || (!asAcked.isEmpty() && asAcked.contains(first)));
                    first = first.next) {
                backlog--;
            }
            for (LaneEntry entry = first; entry != null && entry.offset <= lane.notedUpTo; entry = entry.next) {
                addNote(notes, entry.offset, entry.attempts, crashes.markOf(entry, clean));
                addDeferral(deferrals, entry.offset, entry.deferred ? entry.notBefore : 0);
            }
            if (lane.hasWaited() && backlog >= config.sizes().summary()) {
                longAndWaiting.add(lane);
            }
            addUnacked(lane, first, backlog, unacked, parked);
        }
        long oldest = floor;
        // The messages of these notes were compacted away.
        partition.notes.keySet().removeIf(offset -> offset < oldest);
        partition.notes.forEach((offset, past) ->
                addNote(notes, offset, past.failed(), crashes.markOf(past.suspicion(), past.failed(), clean)));
        partition.notes.forEach((offset, past) -> addDeferral(deferrals, offset, past.deferredUntil()));
        return new AckLedger(read.frontier, unacked.build(), parked, notes);
    }

    /** Acks count in order, so everything of a key from its first unacked message on is unacked too. */
    private void addUnacked(
            Lane lane, @Nullable LaneEntry from, long backlog, Ranges.Builder unacked, List<Parked> parked) {
        LaneEntry first = from;
        long count = backlog;
        for (; first != null && first.redriven; first = first.next) {
            unacked.add(first.offset, first.offset + 1);
            count--;
        }
        ParkedTail tail = lane.parked;
        if (tail != null && tail.redriven != null) {
            tail.redriven.forEach(offset -> unacked.add(offset, offset + 1));
            count -= tail.redrivenCount();
        }
        if (tail != null && tail.hasRange()) {
            parked.add(new Parked(lane.hash, first == null ? tail.from : first.offset, tail.last, count));
        } else if (first != null && lane.tail != null && count >= config.sizes().summary()) {
            parked.add(new Parked(lane.hash, first.offset, lane.tail.offset, count));
        } else {
            for (LaneEntry entry = first; entry != null; entry = entry.next) {
                unacked.add(entry.offset, entry.offset + 1);
            }
        }
    }

    private void addDeferral(List<Waits.Deferral> deferrals, long offset, long until) {
        if (until > clock.wallMillis()) {
            deferrals.add(new Waits.Deferral(offset, until));
        }
    }

    private static void addNote(List<Note> notes, long offset, int attempts, Mark mark) {
        if (attempts > 0 || mark != Mark.NONE) {
            notes.add(new Note(offset, attempts, mark));
        }
    }

    /** Finds the acks that do not count yet, because an earlier message of their key is still leased. */
    Waiting waitingAcks(OwnedPartition partition) {
        long acks = 0;
        Lane longest = null;
        for (Lane lane = partition.lanes.oldest(); lane != null && partition.stats.overtaken; lane = lane.newer) {
            for (LaneEntry entry = lane.head;
                    entry != null && entry.state != LaneEntry.State.WAITING;
                    entry = entry.next) {
                if (entry.state == LaneEntry.State.ACKED) {
                    acks++;
                    longest = longest == null || lane.movedAt < longest.movedAt ? lane : longest;
                }
            }
        }
        return longest == null
                ? Waiting.NONE
                : new Waiting(acks, longest.floor(), Math.max(0, clock.toWallMillis(longest.movedAt) / 1_000));
    }
}
