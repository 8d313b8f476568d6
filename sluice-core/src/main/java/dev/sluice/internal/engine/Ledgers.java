package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ledger;
import dev.sluice.internal.checkpoint.Ledger.Mark;
import dev.sluice.internal.checkpoint.Ledger.Note;
import dev.sluice.internal.checkpoint.Ranges;
import java.util.ArrayList;
import java.util.List;

/** Turns a partition into a ledger, and back. */
final class Ledgers {
    private Ledgers() {}

    /** The ledger now. See {@link KillerHunt#markOf} for what a clean one is. */
    static Ledger of(Engine engine, Partition partition, boolean clean) {
        int summary = engine.rules.sizes().summary();
        Ranges.Builder unacked = new Ranges.Builder();
        unacked.add(partition.restored, partition.position, partition.frontier);
        List<Ledger.Parked> parked = new ArrayList<>();
        List<Note> notes = new ArrayList<>();
        long floor = partition.restored.ceiling(partition.position, partition.frontier);
        for (Lane lane : partition.lanes.all()) {
            Entry first = lane.head;
            long backlog = lane.backlog();
            for (; first != null && (first.state == Entry.State.ACKED || first.asAcked); first = first.next) {
                backlog--;
            }
            for (Entry entry = first; entry != null && entry.offset <= lane.notedUpTo; entry = entry.next) {
                addNote(notes, entry.offset, entry.attempts, engine.hunt.markOf(entry, clean));
            }
            floor = Math.min(floor, lane.floor());
            for (; first != null && first.revived; first = first.next) {
                unacked.add(first.offset, first.offset + 1);
                backlog--;
            }
            ParkedTail tail = lane.parked;
            if (tail != null && tail.revived != null) {
                tail.revived.forEach(offset -> unacked.add(offset, offset + 1));
                backlog -= tail.revivedCount();
            }
            // Acks count in order, so everything of a key after its first unacked message is unacked too.
            if (tail != null && tail.hasRange()) {
                parked.add(new Ledger.Parked(lane.hash, first == null ? tail.from : first.offset, tail.last, backlog));
            } else if (first != null && lane.tail != null && backlog >= summary) {
                parked.add(new Ledger.Parked(lane.hash, first.offset, lane.tail.offset, backlog));
            } else {
                for (Entry entry = first; entry != null; entry = entry.next) {
                    unacked.add(entry.offset, entry.offset + 1);
                }
            }
        }
        long oldest = floor;
        // Their messages were compacted away.
        partition.notes.keySet().removeIf(offset -> offset < oldest);
        partition.notes.forEach((offset, past) ->
                addNote(notes, offset, past.failed(), engine.hunt.markOf(past.suspicion(), past.failed(), clean)));
        return new Ledger(partition.frontier, unacked.build(), parked, notes);
    }

    private static void addNote(List<Note> notes, long offset, int attempts, Mark mark) {
        if (attempts > 0 || mark != Mark.NONE) {
            notes.add(new Note(offset, attempts, mark));
        }
    }

    static void restore(Engine engine, Partition partition, Checkpoint checkpoint) {
        engine.hunt.start(partition, checkpoint);
        for (Ledger.Parked key : checkpoint.ledger().parked()) {
            Lane lane = engine.lanes.open(partition, key.hash());
            lane.parked = new ParkedTail();
            lane.parked.from = key.from();
            lane.parked.last = key.last();
            lane.parked.count = key.count();
            if (engine.rules.leaseHorizon()) {
                partition.restoredParkedFrom.put(key.hash(), key.from());
            }
            engine.lanes.schedule(lane);
        }
        engine.intake.reconsider(partition);
        engine.intake.replan();
    }
}
