package dev.sluice.internal.checkpoint;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * Any bytes give a valid ledger or a plain offset. To fuzz, put {@code com.code-intelligence:jazzer} on the test class path
 * and run {@code com.code_intelligence.jazzer.Jazzer} with this as its {@code --target_class}.
 */
public final class DecoderFuzzTarget {
    private DecoderFuzzTarget() {}

    public static void fuzzerTestOneInput(byte[] bytes) {
        require(
                !(CommitMetadata.read(CommitMetadata.PREFIX + new String(bytes, ISO_8859_1), 0)
                        instanceof CommitMetadata.Plain));
        decodes(bytes);
    }

    /** Appends the right checksum, which a fuzzer would never find. Returns whether the bytes then mean something. */
    static boolean decodes(byte[] bytes) {
        CRC32C checksum = new CRC32C();
        checksum.update(bytes);
        byte[] frame = ByteBuffer.wrap(Arrays.copyOf(bytes, bytes.length + Integer.BYTES))
                .putInt(bytes.length, (int) checksum.getValue())
                .array();
        if (CommitMetadata.read(CommitMetadata.text(frame), 0) instanceof CommitMetadata.Spill spill) {
            require(spill.firstOffset() <= spill.lastOffset()
                    && CommitMetadata.read(spill.text(), 0).equals(spill));
            return true;
        }
        Iterable<Checkpoint> found;
        try {
            found = bytes.length > 1 && bytes[1] == 2
                    ? SnapshotFormat.read(frame).values()
                    : Arrays.asList(CheckpointFormat.read(frame));
        } catch (IllegalArgumentException refused) {
            return false;
        }
        found.forEach(checkpoint -> check(checkpoint, bytes.length));
        return true;
    }

    private static void check(Checkpoint checkpoint, int size) {
        AckLedger ledger = checkpoint.ledger();
        long floor = ledger.floor();
        Ranges unacked = ledger.unacked();
        require(0 <= floor && floor <= ledger.frontier());
        require(unacked.count() + ledger.parked().size() + ledger.notes().size() <= size);
        require(unacked.count() == 0 || unacked.end(unacked.count() - 1) <= ledger.frontier());
        ledger.parked().forEach(key -> require(key.from() <= key.last() && key.last() < ledger.frontier()));
        ledger.notes()
                .forEach(note ->
                        require(floor <= note.offset() && note.offset() < ledger.frontier() && note.attempts() >= 0));
        require(CheckpointFormat.read(CheckpointFormat.write(checkpoint)).equals(checkpoint));
        require(
                !(CommitMetadata.read(CommitMetadata.shortened(checkpoint, 80), floor)
                        instanceof CommitMetadata.Doubtful));
    }

    private static void require(boolean holds) {
        if (!holds) {
            throw new AssertionError("The decoder accepted something invalid");
        }
    }
}
