package dev.sluice.internal.checkpoint;

import static dev.sluice.internal.checkpoint.Envelope.Reader.require;

import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.AckLedger.Note;
import dev.sluice.internal.checkpoint.AckLedger.Parked;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Writes and reads a checkpoint as bytes. Offsets are stored as differences, so most take a byte or two. */
@SuppressWarnings("EnumOrdinal") // The stored fixtures pin the order.
public final class CheckpointFormat {
    private static final int MAX_COUNT = Integer.MAX_VALUE - 1;
    private static final long MAX_OFFSET = 1L << 62;

    private CheckpointFormat() {}

    public static byte[] write(Checkpoint checkpoint) {
        Cutoff cutoff = checkpoint.scope().cutoff();
        boolean plain = cutoff.equals(Cutoff.NONE);
        boolean waits = !checkpoint.waits().equals(Waits.NONE);
        Envelope.Writer out = new Envelope.Writer(
                waits ? 2 : 1, plain ? Envelope.Kind.CHECKPOINT : Envelope.Kind.CHECKPOINT_WITH_CUTOFF);
        if (!plain) {
            out.varLong(cutoff.time());
            out.varLong(cutoff.from());
            out.varLong(cutoff.below());
        }
        out.uuid(checkpoint.scope().topicId());
        out.varLong(checkpoint.scope().epoch());
        out.varLong(Integer.toUnsignedLong(checkpoint.scope().ordering()));
        out.varLong(checkpoint.leaderEpoch() + 1L);
        out.varLong(checkpoint.uncleanStarts());
        out.varLong(checkpoint.horizon().below());
        out.varLong(checkpoint.horizon().until());
        out.varLong(checkpoint.redrivenBelow());
        checkpoint.stats().write(out);
        write(checkpoint.ledger(), out);
        if (waits) {
            checkpoint.waits().write(out, checkpoint.ledger().floor());
        }
        return out.finish();
    }

    private static void write(AckLedger ledger, Envelope.Writer out) {
        long floor = ledger.floor();
        out.varLong(floor);
        out.varLong(ledger.frontier() - floor);
        ledger.unacked().write(out, floor);
        out.varLong(ledger.parked().size());
        for (Parked key : ledger.parked()) {
            out.fixedLong(key.hash());
            out.varLong(key.from() - floor);
            out.varLong(key.last() - key.from());
            out.varLong(key.count());
        }
        out.varLong(ledger.notes().size());
        for (Note note : ledger.notes()) {
            out.varLong(note.offset() - floor);
            out.varLong(note.attempts() * 4L + note.mark().ordinal());
        }
    }

    /** Throws {@link IllegalArgumentException}, saying why, unless the bytes are a whole and consistent checkpoint. */
    public static Checkpoint read(byte[] bytes) {
        return read(new Envelope.Reader(bytes));
    }

    static Checkpoint read(Envelope.Reader in) {
        boolean plain = in.kind == Envelope.Kind.CHECKPOINT;
        require(plain || in.kind == Envelope.Kind.CHECKPOINT_WITH_CUTOFF, "it is not a checkpoint");
        Cutoff cutoff = plain
                ? Cutoff.NONE
                : new Cutoff(in.varLong(Long.MAX_VALUE), in.varLong(MAX_OFFSET), in.varLong(MAX_OFFSET));
        CheckpointScope scope =
                new CheckpointScope(in.uuid(), in.varLong(Long.MAX_VALUE), (int) in.varLong(0xFFFF_FFFFL), cutoff);
        int leaderEpoch = (int) in.varLong(MAX_COUNT) - 1;
        int uncleanStarts = (int) in.varLong(MAX_COUNT);
        Horizon horizon = new Horizon(in.varLong(MAX_OFFSET), in.varLong(Long.MAX_VALUE));
        long redrivenBelow = in.varLong(MAX_OFFSET);
        StatsWindow stats = StatsWindow.read(in);
        long floor = in.varLong(MAX_OFFSET);
        long frontier = floor + in.varLong(MAX_OFFSET - floor);
        AckLedger ledger = new AckLedger(
                frontier, Ranges.read(in, floor, frontier), parked(in, floor, frontier), notes(in, floor, frontier));
        Waits waits = in.version == 1 ? Waits.NONE : Waits.read(in, floor, frontier);
        in.finish();
        require(ledger.floor() == floor, "its floor does not match its entries");
        return new Checkpoint(scope, ledger, leaderEpoch, uncleanStarts, horizon, redrivenBelow, stats, waits);
    }

    private static List<Parked> parked(Envelope.Reader in, long floor, long frontier) {
        List<Parked> parked = new ArrayList<>();
        Set<Long> hashes = new HashSet<>();
        for (int left = in.count(); left > 0; left--) {
            long hash = in.fixedLong();
            require(hashes.add(hash), "a key is parked twice");
            long from = floor + in.varLong(frontier - floor - 1);
            parked.add(new Parked(hash, from, from + in.varLong(frontier - from - 1), in.varLong(MAX_OFFSET)));
        }
        return parked;
    }

    private static List<Note> notes(Envelope.Reader in, long floor, long frontier) {
        List<Note> notes = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            long offset = floor + in.varLong(frontier - floor - 1);
            long packed = in.varLong(Integer.MAX_VALUE * 4L + 3);
            notes.add(new Note(offset, (int) (packed / 4), Mark.values()[(int) (packed % 4)]));
        }
        return notes;
    }
}
