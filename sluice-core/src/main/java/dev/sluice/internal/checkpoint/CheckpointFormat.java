package dev.sluice.internal.checkpoint;

import static dev.sluice.internal.checkpoint.Frame.Reader.require;

import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.AckLedger.Note;
import dev.sluice.internal.checkpoint.AckLedger.Parked;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.Uuid;

/** A checkpoint as bytes. Offsets are written as distances, which keeps most of them to a byte or two. */
@SuppressWarnings("EnumOrdinal") // The stored fixtures pin the order.
public final class CheckpointFormat {
    private static final int MAX_COUNT = Integer.MAX_VALUE - 1;
    private static final long MAX_OFFSET = 1L << 62;

    private CheckpointFormat() {}

    public static byte[] write(Checkpoint checkpoint) {
        Cutoff cutoff = checkpoint.scope().cutoff();
        boolean plain = cutoff.equals(Cutoff.NONE);
        Frame.Writer out = new Frame.Writer(plain ? Frame.Kind.CHECKPOINT : Frame.Kind.CHECKPOINT_WITH_CUTOFF);
        if (!plain) {
            out.number(cutoff.time());
            out.number(cutoff.from());
            out.number(cutoff.below());
        }
        out.fixed(checkpoint.scope().topicId().getMostSignificantBits());
        out.fixed(checkpoint.scope().topicId().getLeastSignificantBits());
        out.number(checkpoint.scope().epoch());
        out.number(Integer.toUnsignedLong(checkpoint.scope().ordering()));
        out.number(checkpoint.leaderEpoch() + 1L);
        out.number(checkpoint.uncleanStarts());
        out.number(checkpoint.horizon().below());
        out.number(checkpoint.horizon().until());
        out.number(checkpoint.revivedBelow());
        checkpoint.stats().write(out);
        write(checkpoint.ledger(), out);
        return out.finish();
    }

    private static void write(AckLedger ledger, Frame.Writer out) {
        long floor = ledger.floor();
        out.number(floor);
        out.number(ledger.frontier() - floor);
        Ranges unacked = ledger.unacked();
        out.number(unacked.count());
        for (int i = 0; i < unacked.count(); i++) {
            out.number(unacked.start(i) - (i == 0 ? floor : unacked.end(i - 1)));
            out.number(unacked.end(i) - unacked.start(i));
        }
        out.number(ledger.parked().size());
        for (Parked key : ledger.parked()) {
            out.fixed(key.hash());
            out.number(key.from() - floor);
            out.number(key.last() - key.from());
            out.number(key.count());
        }
        out.number(ledger.notes().size());
        for (Note note : ledger.notes()) {
            out.number(note.offset() - floor);
            out.number(note.attempts() * 4L + note.mark().ordinal());
        }
    }

    /** Throws {@link IllegalArgumentException}, saying why, unless the bytes are a whole and consistent checkpoint. */
    public static Checkpoint read(byte[] bytes) {
        return read(new Frame.Reader(bytes));
    }

    static Checkpoint read(Frame.Reader in) {
        boolean plain = in.kind == Frame.Kind.CHECKPOINT;
        require(plain || in.kind == Frame.Kind.CHECKPOINT_WITH_CUTOFF, "it is not a checkpoint");
        Cutoff cutoff = plain
                ? Cutoff.NONE
                : new Cutoff(in.number(Long.MAX_VALUE), in.number(MAX_OFFSET), in.number(MAX_OFFSET));
        CheckpointScope scope = new CheckpointScope(
                new Uuid(in.fixed(), in.fixed()), in.number(Long.MAX_VALUE), (int) in.number(0xFFFF_FFFFL), cutoff);
        int leaderEpoch = (int) in.number(MAX_COUNT) - 1;
        int uncleanStarts = (int) in.number(MAX_COUNT);
        Horizon horizon = new Horizon(in.number(MAX_OFFSET), in.number(Long.MAX_VALUE));
        long revivedBelow = in.number(MAX_OFFSET);
        StatsWindow stats = StatsWindow.read(in);
        long floor = in.number(MAX_OFFSET);
        long frontier = floor + in.number(MAX_OFFSET - floor);
        AckLedger ledger = new AckLedger(
                frontier, ranges(in, floor, frontier), parked(in, floor, frontier), notes(in, floor, frontier));
        in.finish();
        require(ledger.floor() == floor, "its floor does not match its entries");
        return new Checkpoint(scope, ledger, leaderEpoch, uncleanStarts, horizon, revivedBelow, stats);
    }

    private static Ranges ranges(Frame.Reader in, long floor, long frontier) {
        Ranges.Builder ranges = new Ranges.Builder();
        long end = floor;
        for (int left = in.count(); left > 0; left--) {
            long start = end + in.number(frontier - end);
            end = start + in.number(frontier - start);
            ranges.add(start, end);
        }
        return ranges.build();
    }

    private static List<Parked> parked(Frame.Reader in, long floor, long frontier) {
        List<Parked> parked = new ArrayList<>();
        Set<Long> hashes = new HashSet<>();
        for (int left = in.count(); left > 0; left--) {
            long hash = in.fixed();
            require(hashes.add(hash), "a key is parked twice");
            long from = floor + in.number(frontier - floor - 1);
            parked.add(new Parked(hash, from, from + in.number(frontier - from - 1), in.number(MAX_OFFSET)));
        }
        return parked;
    }

    private static List<Note> notes(Frame.Reader in, long floor, long frontier) {
        List<Note> notes = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            long offset = floor + in.number(frontier - floor - 1);
            long packed = in.number(MAX_COUNT * 4L);
            notes.add(new Note(offset, (int) (packed / 4), Mark.values()[(int) (packed % 4)]));
        }
        return notes;
    }
}
