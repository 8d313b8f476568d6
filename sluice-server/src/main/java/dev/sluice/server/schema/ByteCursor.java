package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import com.google.protobuf.CodedInputStream;
import java.util.Arrays;

/** Steps through binary data. Avro and Protobuf share it, because they encode variable-length numbers alike. */
final class ByteCursor {
    private final byte[] data;
    private int end;
    private int position;

    ByteCursor(byte[] data) {
        this.data = data;
        this.end = data.length;
    }

    int remaining() {
        return end - position;
    }

    long varint() {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            byte next = data[skip(1)];
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw new Mismatch("holds a number of more than 10 bytes");
    }

    /** A signed number, as Avro and Protobuf's sint64 write it. */
    long zigzag() {
        return CodedInputStream.decodeZigZag64(varint());
    }

    /** A little-endian number of so many bytes. */
    long fixed(int bytes) {
        int start = skip(bytes);
        long value = 0;
        for (int i = bytes - 1; i >= 0; i--) {
            value = (value << Byte.SIZE) | Byte.toUnsignedLong(data[start + i]);
        }
        return value;
    }

    byte[] bytes(long bytes) {
        int start = skip(bytes);
        return Arrays.copyOfRange(data, start, position);
    }

    String text(long bytes) {
        skipText(bytes);
        return new String(data, position - (int) bytes, (int) bytes, UTF_8);
    }

    /** Returns where the skipped bytes begin. */
    int skip(long bytes) {
        if (bytes < 0) {
            throw new Mismatch("has a negative length");
        }
        if (bytes > remaining()) {
            throw new Mismatch("is cut off");
        }
        int start = position;
        position += (int) bytes;
        return start;
    }

    void skipText(long bytes) {
        if (!Utf8.isWellFormed(data, skip(bytes), (int) bytes)) {
            throw new Mismatch("is not UTF-8");
        }
    }

    /** Ends the data after so many more bytes. Gives the end that it had, for {@link #restoreEnd}. */
    int endAfter(long bytes) {
        int outer = end;
        position = skip(bytes);
        end = position + (int) bytes;
        return outer;
    }

    void restoreEnd(int outer) {
        end = outer;
    }
}
