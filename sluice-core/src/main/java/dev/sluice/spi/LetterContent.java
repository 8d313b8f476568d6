package dev.sluice.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/**
 * What a dead letter keeps of the failed record. Its packed form is a sequence of fields: the key, the value, and each
 * header's name and value. A field is its length in four bytes, big-endian and -1 for null, and then its bytes.
 */
public final class LetterContent {
    public final byte @Nullable [] key;
    public final byte @Nullable [] value;
    public final List<Header> headers;

    public LetterContent(byte @Nullable [] key, byte @Nullable [] value, List<Header> headers) {
        this.key = key;
        this.value = value;
        this.headers = headers;
    }

    byte[] pack() {
        int size = size(key) + size(value);
        for (Header header : headers) {
            size += size(header.key().getBytes(UTF_8)) + size(header.value());
        }
        ByteBuffer packed = ByteBuffer.allocate(size);
        put(packed, key);
        put(packed, value);
        for (Header header : headers) {
            put(packed, header.key().getBytes(UTF_8));
            put(packed, header.value());
        }
        return packed.array();
    }

    private static int size(byte @Nullable [] field) {
        return Integer.BYTES + (field == null ? 0 : field.length);
    }

    private static void put(ByteBuffer packed, byte @Nullable [] field) {
        if (field == null) {
            packed.putInt(-1);
        } else {
            packed.putInt(field.length).put(field);
        }
    }

    /** Empty if the bytes are not in this format, since anyone may write to a dead-letter topic. */
    public static Optional<LetterContent> unpack(byte[] bytes) {
        ByteBuffer packed = ByteBuffer.wrap(bytes);
        try {
            byte[] key = take(packed);
            byte[] value = take(packed);
            List<Header> headers = new ArrayList<>();
            while (packed.hasRemaining()) {
                byte[] name = take(packed);
                if (name == null) {
                    return Optional.empty();
                }
                headers.add(new RecordHeader(new String(name, UTF_8), take(packed)));
            }
            return Optional.of(new LetterContent(key, value, headers));
        } catch (BufferUnderflowException cutShort) {
            return Optional.empty();
        }
    }

    private static byte @Nullable [] take(ByteBuffer packed) {
        int length = packed.getInt();
        if (length < 0) {
            return null;
        }
        if (length > packed.remaining()) {
            throw new BufferUnderflowException();
        }
        byte[] field = new byte[length];
        packed.get(field);
        return field;
    }
}
