package dev.sluice.internal.checkpoint;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Says what is unacked in one partition: everything from the frontier on, the listed offsets, and the parked keys'
 * messages. It lists the unacked offsets and not the acked ones, because a log has gaps and a gap needs no ack.
 */
public record AckLedger(long frontier, Ranges unacked, List<Parked> parked, List<Note> notes) {

    /** Every message of the key with this hash is unacked in {@code [from, last]}. The count is an estimate. */
    public record Parked(long hash, long from, long last, long count) {
        /** Estimates how many of its messages are at these offsets, as if they were spread evenly. */
        private double countIn(Ranges offsets) {
            return (double) count * offsets.size(from, last + 1) / (last + 1 - from);
        }
    }

    /** An unacked message's failed attempts, and whether it is suspected of killing the process. */
    public record Note(long offset, int attempts, Mark mark) {}

    /** How far a message is under suspicion of killing the process. The order is part of the stored format. */
    public enum Mark {
        NONE,
        /** It is about to be delivered beside other messages. */
        ANNOUNCED,
        /** It may have been running when a process died. If it also has failed attempts, it was running alone. */
        SUSPECT,
        /** It is about to be delivered with nothing else running. */
        ALONE
    }

    /** The ledger that a plain committed offset stands for. */
    public static AckLedger at(long offset) {
        return new AckLedger(offset, Ranges.EMPTY, List.of(), List.of());
    }

    /** Returns how many ranges, parked keys and notes it has, as a measure of its size. */
    public int entries() {
        return unacked.count() + parked.size() + notes.size();
    }

    /** The oldest offset that may be unacked. */
    public long floor() {
        return Math.min(unacked.ceiling(0, frontier), parkedFloor());
    }

    /** The oldest offset that a parked key covers, or else the frontier. */
    long parkedFloor() {
        long floor = frontier;
        for (Parked key : parked) {
            floor = Math.min(floor, key.from());
        }
        return floor;
    }

    /** Estimates how many messages are unacked between this offset and the frontier. */
    public long unackedFrom(long offset) {
        return unacked.size(offset, frontier)
                + parked.stream()
                        .mapToLong(key -> Math.min(key.count(), Math.max(0, key.last() + 1 - offset)))
                        .sum();
    }

    /** Estimates how many messages are unacked here and acked in the other ledger. It is exact if neither has parked keys. */
    public long countAckedIn(AckLedger other) {
        long end = Math.max(frontier, other.frontier);
        Ranges mine = listedBelow(end);
        Ranges theirs = other.listedBelow(end);
        double count = 0;
        for (int i = 0; i < mine.count(); i++) {
            count += mine.end(i) - mine.start(i) - theirs.size(mine.start(i), mine.end(i));
        }
        Map<Long, Parked> theirKeys = new HashMap<>();
        for (Parked key : other.parked) {
            theirKeys.put(key.hash(), key);
            count -= key.countIn(mine);
        }
        for (Parked key : parked) {
            Parked same = theirKeys.get(key.hash());
            count += Math.max(
                    0,
                    key.count()
                            - key.countIn(theirs)
                            - (same == null ? 0 : key.countIn(Ranges.of(same.from(), same.last() + 1))));
        }
        return Math.max(0, Math.round(count));
    }

    /** Returns the unacked offsets below an end at or past the frontier, without those of parked keys. */
    private Ranges listedBelow(long end) {
        Ranges.Builder listed = new Ranges.Builder();
        listed.add(unacked, 0, frontier);
        listed.add(frontier, end);
        return listed.build();
    }

    /** Says whether the message at this offset has been read and is unacked, if it is the first unacked one of its key. */
    public boolean holdsUpKeyAt(long offset) {
        return unacked.contains(offset) || parked.stream().anyMatch(key -> key.from() == offset);
    }

    /** Acks one message, which must be the first unacked one of its key. */
    AckLedger withAcked(long offset) {
        Ranges listed = listedBelow(Math.max(frontier, offset + 1));
        Ranges.Builder kept = new Ranges.Builder();
        kept.add(listed, 0, offset);
        kept.add(listed, offset + 1, Long.MAX_VALUE);
        return new AckLedger(
                Math.max(frontier, offset + 1),
                kept.build(),
                parked.stream()
                        .map(key -> key.from() != offset || listed.contains(offset)
                                ? key
                                : new Parked(key.hash(), offset + 1, key.last(), Math.max(0, key.count() - 1)))
                        .filter(key -> key.from() <= key.last())
                        .toList(),
                notes.stream().filter(note -> note.offset() != offset).toList());
    }

    /** Forgets every ack from this offset on. */
    public AckLedger cutAt(long offset) {
        if (offset >= frontier) {
            return this;
        }
        Ranges.Builder kept = new Ranges.Builder();
        kept.add(unacked, 0, offset);
        return new AckLedger(
                offset,
                kept.build(),
                parked.stream()
                        .filter(key -> key.from() < offset)
                        .map(key -> key.last() < offset ? key : new Parked(key.hash(), key.from(), offset - 1, 1))
                        .toList(),
                notes.stream().filter(note -> note.offset() < offset).toList());
    }

    /** Counts everything below this offset, which is at most the frontier, as acked. */
    AckLedger ackedBefore(long offset) {
        Ranges.Builder kept = new Ranges.Builder();
        kept.add(unacked, offset, frontier);
        return new AckLedger(
                frontier,
                kept.build(),
                parked.stream()
                        .filter(key -> key.last() >= offset)
                        .map(key -> new Parked(key.hash(), Math.max(key.from(), offset), key.last(), key.count()))
                        .toList(),
                notes.stream().filter(note -> note.offset() >= offset).toList());
    }

    /** Lists every offset that a parked key covers as unacked. */
    public AckLedger withParkedAsRanges() {
        Ranges.Builder all = new Ranges.Builder();
        all.add(unacked, 0, frontier);
        parked.forEach(key -> all.add(key.from(), key.last() + 1));
        return new AckLedger(frontier, all.build(), List.of(), notes);
    }

    AckLedger withoutNotes() {
        return new AckLedger(frontier, unacked, parked, List.of());
    }
}
