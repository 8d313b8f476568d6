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

    /** The ledger now. */
    static Ledger of(Partition partition, int summary) {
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
                if (entry.attempts > 0 || entry.mark != Mark.NONE) {
                    notes.add(new Note(entry.offset, entry.attempts, entry.mark));
                }
            }
            floor = Math.min(floor, lane.floor());
            for (; first != null && first.revived; first = first.next) {
                unacked.add(first.offset, first.offset + 1);
                backlog--;
            }
            // Acks count in order, so everything of a key after its first unacked message is unacked too.
            if (lane.parked != null) {
                long from = first == null ? lane.parked.from : first.offset;
                parked.add(new Ledger.Parked(lane.hash, from, lane.parked.last, backlog));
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
        notes.addAll(partition.notes.values());
        return new Ledger(partition.frontier, unacked.build(), parked, notes);
    }

    static void restore(Engine engine, Partition partition, Checkpoint checkpoint) {
        engine.hunt.start(partition, checkpoint);
        for (Note note : checkpoint.ledger().notes()) {
            partition.notes.put(note.offset(), KillerHunt.inherit(note, checkpoint.unclean() > 0));
        }
        for (Ledger.Parked key : checkpoint.ledger().parked()) {
            Lane lane = engine.lanes.open(partition, key.hash());
            lane.parked = new Lane.Parked();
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
