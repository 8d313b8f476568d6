package dev.sluice.internal.checkpoint;

import java.util.Base64;
import org.apache.kafka.common.Uuid;

/** The parsed metadata of a committed offset. Sluice's text is ASCII, so its length is also its size in bytes. */
public sealed interface CommitMetadata {
    String PREFIX = "sluice:";

    /** It comes between the checkpoint and the {@link PartitionReport}, and is no character of Base64. */
    char SEPARATOR = '.';

    /** The metadata holds the checkpoint itself. */
    record Inline(Checkpoint checkpoint) implements CommitMetadata {}

    /** The metadata points at a checkpoint that lies in pieces, between two offsets of the spill topic. */
    record Spill(long floor, Uuid id, int partition, long firstOffset, long lastOffset, int pieces)
            implements CommitMetadata {
        public static final int MOST_PIECES = 4096;

        public String text() {
            Envelope.Writer out = new Envelope.Writer(Envelope.Kind.SPILL_POINTER);
            out.varLong(floor);
            out.uuid(id);
            out.varLong(partition);
            out.varLong(firstOffset);
            out.varLong(lastOffset - firstOffset);
            out.varLong(pieces);
            return CommitMetadata.text(out.finish());
        }

        private static Spill read(Envelope.Reader in) {
            long floor = in.varLong(Long.MAX_VALUE);
            Uuid id = in.uuid();
            int partition = (int) in.varLong(Integer.MAX_VALUE);
            long first = in.varLong(Long.MAX_VALUE);
            Spill spill = new Spill(floor, id, partition, first, first + in.varLong(Long.MAX_VALUE - first), (int)
                    in.varLong(MOST_PIECES));
            in.finish();
            return spill;
        }
    }

    /** The metadata is empty, as a plain consumer or an offset reset leaves it. */
    record Plain() implements CommitMetadata {}

    /** Another program wrote the metadata. */
    record Foreign() implements CommitMetadata {}

    /** The metadata has Sluice's prefix, but is damaged, of a later version, or meant for another offset. */
    record Doubtful(String why) implements CommitMetadata {}

    /** Encodes the bytes of an {@link Envelope} as metadata. */
    static String text(byte[] envelope) {
        return PREFIX + base64(envelope);
    }

    private static String base64(byte[] envelope) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(envelope);
    }

    private static Envelope.Reader reader(String base64) {
        return new Envelope.Reader(Base64.getUrlDecoder().decode(base64));
    }

    /** Returns the text that follows a checkpoint. */
    static String suffix(PartitionReport report) {
        return SEPARATOR + base64(report.write());
    }

    static String withoutReport(String text) {
        int end = text.indexOf(SEPARATOR);
        return end < 0 ? text : text.substring(0, end);
    }

    /** Returns {@link PartitionReport#NONE} if the metadata has no report that can be read. */
    static PartitionReport report(String text) {
        int start = text.indexOf(SEPARATOR);
        try {
            return start < 0 || !text.startsWith(PREFIX)
                    ? PartitionReport.NONE
                    : PartitionReport.read(reader(text.substring(start + 1)));
        } catch (IllegalArgumentException damaged) {
            return PartitionReport.NONE;
        }
    }

    /** Returns metadata that fits the limit, by leaving out as few of the checkpoint's newest acks and deferrals as it can. */
    static String shortened(Checkpoint checkpoint, int limit) {
        Checkpoint lean =
                checkpoint.with(StatsWindow.NONE).with(checkpoint.waits().withoutKeys());
        String text = cutToFit(lean, limit);
        return text.isEmpty() ? cutToFit(lean.with(Waits.NONE), limit) : text;
    }

    private static String cutToFit(Checkpoint checkpoint, int limit) {
        String best = "";
        long fits = checkpoint.ledger().floor();
        long tooLong = checkpoint.ledger().frontier() + 1;
        for (long cut = fits; cut < tooLong; cut = Math.max(fits + 1, fits + (tooLong - fits) / 2)) {
            String text = text(
                    CheckpointFormat.write(checkpoint.with(checkpoint.ledger().cutAt(cut))));
            if (text.length() <= limit) {
                best = text;
                fits = cut;
            } else {
                tooLong = cut;
            }
        }
        return best;
    }

    /** Parses the metadata that was committed with this offset. It accepts any text, and never throws. */
    static CommitMetadata read(String text, long offset) {
        if (!text.startsWith(PREFIX)) {
            return text.isEmpty() ? new Plain() : new Foreign();
        }
        try {
            Envelope.Reader in = reader(withoutReport(text).substring(PREFIX.length()));
            if (in.kind == Envelope.Kind.SPILL_POINTER) {
                Spill spill = Spill.read(in);
                return ifWrittenFor(spill, spill.floor(), offset);
            }
            Checkpoint checkpoint = CheckpointFormat.read(in);
            return ifWrittenFor(new Inline(checkpoint), checkpoint.ledger().floor(), offset);
        } catch (IllegalArgumentException e) {
            return new Doubtful(String.valueOf(e.getMessage()));
        }
    }

    /** MirrorMaker copies the text beside a translated offset, where it means nothing. */
    private static CommitMetadata ifWrittenFor(CommitMetadata metadata, long floor, long offset) {
        return floor == offset ? metadata : new Doubtful("it was written for offset " + floor + ", not " + offset);
    }
}
