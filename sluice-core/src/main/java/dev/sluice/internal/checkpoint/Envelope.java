package dev.sluice.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * Wraps every stored checkpoint, spill pointer, snapshot, report and command: a version byte, a kind byte, the fields, and a CRC-32C.
 */
@SuppressWarnings("EnumOrdinal") // The stored fixtures pin the order.
final class Envelope {
    /** Version 2 adds {@link Waits} to the end of a checkpoint. What has none is still written as version 1. */
    private static final int VERSION = 2;

    /** The order is part of the stored format. */
    enum Kind {
        CHECKPOINT,
        SPILL_POINTER,
        SNAPSHOT,
        CHECKPOINT_WITH_CUTOFF,
        REPORT,
        COMMAND
    }

    private Envelope() {}

    private static int checksum(byte[] bytes, int length) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, 0, length);
        return (int) crc.getValue();
    }

    static final class Writer {
        private ByteBuffer out = ByteBuffer.allocate(128);

        Writer(Kind kind) {
            this(1, kind);
        }

        Writer(int version, Kind kind) {
            out.put((byte) version).put((byte) kind.ordinal());
        }

        /** Writes seven bits in each byte, lowest first. */
        void varLong(long value) {
            ensureRoom(10);
            long rest = value;
            for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
                out.put((byte) (rest | 0x80));
            }
            out.put((byte) rest);
        }

        void fixedLong(long value) {
            ensureRoom(Long.BYTES);
            out.putLong(value);
        }

        /** Zero takes one byte. */
        void optionalLong(long value) {
            flag(value != 0);
            if (value != 0) {
                fixedLong(value);
            }
        }

        void flag(boolean value) {
            varLong(value ? 1 : 0);
        }

        void uuid(Uuid value) {
            fixedLong(value.getMostSignificantBits());
            fixedLong(value.getLeastSignificantBits());
        }

        void text(String value) {
            bytes(value.getBytes(UTF_8));
        }

        void partition(TopicPartition value) {
            text(value.topic());
            varLong(value.partition());
        }

        void bytes(byte[] value) {
            varLong(value.length);
            ensureRoom(value.length);
            out.put(value);
        }

        byte[] finish() {
            ensureRoom(Integer.BYTES);
            out.putInt(checksum(out.array(), out.position()));
            return Arrays.copyOf(out.array(), out.position());
        }

        private void ensureRoom(int bytes) {
            if (out.remaining() < bytes) {
                out = ByteBuffer.allocate(2 * out.capacity() + bytes).put(out.flip());
            }
        }
    }

    /** Throws {@link IllegalArgumentException} for any flaw in the bytes. */
    static final class Reader {
        final int version;
        final Kind kind;
        private final ByteBuffer in;

        Reader(byte[] bytes) {
            int length = bytes.length - Integer.BYTES;
            require(length >= 2, "it is cut short");
            version = bytes[0];
            require(
                    version >= 1 && version <= VERSION,
                    "it has format version " + version + ", and this release reads up to " + VERSION);
            require(ByteBuffer.wrap(bytes).getInt(length) == checksum(bytes, length), "its checksum is wrong");
            in = ByteBuffer.wrap(bytes, 1, length - 1);
            kind = oneOf(Kind.values());
        }

        /** Reads a number, which must be from zero to the limit. */
        long varLong(long limit) {
            long value = 0;
            for (int shift = 0; shift < 63; shift += 7) {
                require(in.hasRemaining(), "it is cut short");
                byte next = in.get();
                value |= (next & 0x7FL) << shift;
                if (next >= 0) {
                    require(value <= limit, "a number is out of range");
                    return value;
                }
            }
            throw new IllegalArgumentException("a number is too long");
        }

        /** Reads how many items follow. Each takes at least a byte, so a false count cannot claim much memory. */
        int count() {
            return (int) varLong(in.remaining() - 1L);
        }

        long fixedLong() {
            require(in.remaining() >= Long.BYTES, "it is cut short");
            return in.getLong();
        }

        long optionalLong() {
            return flag() ? fixedLong() : 0;
        }

        boolean flag() {
            return varLong(1) == 1;
        }

        <T> T oneOf(T[] values) {
            return values[(int) varLong(values.length - 1L)];
        }

        Uuid uuid() {
            return new Uuid(fixedLong(), fixedLong());
        }

        String text() {
            return new String(bytes(), UTF_8);
        }

        TopicPartition partition() {
            return new TopicPartition(text(), (int) varLong(Integer.MAX_VALUE));
        }

        byte[] bytes() {
            byte[] value = new byte[count()];
            require(in.remaining() >= value.length, "it is cut short");
            in.get(value);
            return value;
        }

        void finish() {
            require(!in.hasRemaining(), "bytes are left over");
        }

        static void require(boolean holds, String otherwise) {
            if (!holds) {
                throw new IllegalArgumentException(otherwise);
            }
        }
    }
}
