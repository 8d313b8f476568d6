package dev.sluice.internal.checkpoint;

import java.util.Base64;
import org.apache.kafka.common.Uuid;

/** What the text that rides with a committed offset says. The text is ASCII, so characters and bytes count the same. */
public sealed interface CommitMetadata {
    String PREFIX = "sluice:";

    /** The checkpoint itself. */
    record Inline(Checkpoint checkpoint) implements CommitMetadata {}

    /** Where the checkpoint is: in so many pieces, between two offsets of a partition of the spill topic. */
    record Spill(long floor, Uuid id, int partition, long firstOffset, long lastOffset, int pieces)
            implements CommitMetadata {
        public static final int MOST_PIECES = 4096;

        public String text() {
            Frame.Writer out = new Frame.Writer(Frame.Kind.SPILL_POINTER);
            out.number(floor);
            out.fixed(id.getMostSignificantBits());
            out.fixed(id.getLeastSignificantBits());
            out.number(partition);
            out.number(firstOffset);
            out.number(lastOffset - firstOffset);
            out.number(pieces);
            return CommitMetadata.text(out.finish());
        }

        private static Spill read(Frame.Reader in) {
            long floor = in.number(Long.MAX_VALUE);
            Uuid id = new Uuid(in.fixed(), in.fixed());
            int partition = (int) in.number(Integer.MAX_VALUE);
            long first = in.number(Long.MAX_VALUE);
            Spill spill = new Spill(floor, id, partition, first, first + in.number(Long.MAX_VALUE - first), (int)
                    in.number(MOST_PIECES));
            in.finish();
            return spill;
        }
    }

    /** Nothing, as a plain consumer or an offset reset leaves it. */
    record Plain() implements CommitMetadata {}

    /** Another program's text. */
    record Foreign() implements CommitMetadata {}

    /** Sluice's text, but not to be believed. */
    record Doubtful(String why) implements CommitMetadata {}

    /** The text for the bytes of a checkpoint. */
    static String text(byte[] frame) {
        return PREFIX + Base64.getUrlEncoder().withoutPadding().encodeToString(frame);
    }

    /** The longest text within the limit that is true of this checkpoint: it leaves out the newest acks. */
    static String shortened(Checkpoint checkpoint, int limit) {
        String best = "";
        long fits = checkpoint.ledger().floor();
        long tooLong = checkpoint.ledger().frontier() + 1;
        for (long cut = fits; cut < tooLong; cut = Math.max(fits + 1, fits + (tooLong - fits) / 2)) {
            String text = text(CheckpointFormat.write(
                    checkpoint.with(StatsWindow.NONE).with(checkpoint.ledger().cutAt(cut))));
            if (text.length() <= limit) {
                best = text;
                fits = cut;
            } else {
                tooLong = cut;
            }
        }
        return best;
    }

    /** Reads any text at all, found beside this committed offset. */
    static CommitMetadata read(String text, long offset) {
        if (!text.startsWith(PREFIX)) {
            return text.isEmpty() ? new Plain() : new Foreign();
        }
        try {
            Frame.Reader in = new Frame.Reader(Base64.getUrlDecoder().decode(text.substring(PREFIX.length())));
            if (in.kind == Frame.Kind.SPILL_POINTER) {
                Spill spill = Spill.read(in);
                return belonging(spill, spill.floor(), offset);
            }
            Checkpoint checkpoint = CheckpointFormat.read(in);
            return belonging(new Inline(checkpoint), checkpoint.ledger().floor(), offset);
        } catch (IllegalArgumentException e) {
            return new Doubtful(String.valueOf(e.getMessage()));
        }
    }

    /** MirrorMaker copies the text beside a translated offset, where it means nothing. */
    private static CommitMetadata belonging(CommitMetadata metadata, long floor, long offset) {
        return floor == offset ? metadata : new Doubtful("it was written for offset " + floor + ", not " + offset);
    }
}
