package dev.sluice.server.schema;

import com.google.common.base.Utf8;

/** Steps through binary data. Both formats use the same variable-length numbers. It copies nothing. */
final class Cursor {
    private final byte[] data;
    private final int end;
    private int position;

    Cursor(byte[] data) {
        this(data, 0, data.length);
    }

    private Cursor(byte[] data, int start, int end) {
        this.data = data;
        this.position = start;
        this.end = end;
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

    /** Skips these bytes, and gives a cursor for them alone. */
    Cursor slice(long bytes) {
        int start = skip(bytes);
        return new Cursor(data, start, position);
    }
}
