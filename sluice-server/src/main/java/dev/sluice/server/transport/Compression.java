package dev.sluice.server.transport;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import java.util.zip.InflaterInputStream;

/** The ways in which a request may be compressed. */
enum Compression {
    GZIP,
    DEFLATE;

    private static final int PIECE_BYTES = 16 << 10;

    /** Reserves room for each piece before it keeps it. Empty if the request expands beyond the limit. */
    Optional<ByteString> inflate(ByteString compressed, int maxBytes, CallMemory memory) throws IOException {
        ByteString.Output whole = ByteString.newOutput();
        byte[] piece = new byte[PIECE_BYTES];
        try (InputStream in = this == GZIP
                ? new GZIPInputStream(compressed.newInput(), PIECE_BYTES)
                : new InflaterInputStream(compressed.newInput())) {
            for (int read; (read = in.readNBytes(piece, 0, piece.length)) > 0; ) {
                if (whole.size() + read > maxBytes) {
                    return Optional.empty();
                }
                memory.expect(read);
                whole.write(piece, 0, read);
            }
        }
        return Optional.of(whole.toByteString());
    }
}
