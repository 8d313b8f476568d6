package dev.sluice.server.schema;

import com.google.protobuf.CodedInputStream;
import java.util.List;
import org.apache.avro.Schema;

/**
 * Checks Avro's binary encoding. Avro's own reader would allocate whatever lengths the data claims, let malformed text
 * and booleans through, and not say in which field it failed.
 */
final class AvroBinary {
    /** Nulls and empty records take no bytes, so a few bytes could stand for any number of them. */
    private static final int VALUES_PER_BYTE = 16;

    private static final int FREE_VALUES = 4096;

    private final Schema root;

    AvroBinary(Schema root) {
        this.root = root;
    }

    void check(byte[] data) {
        Walk walk = new Walk(data);
        walk.value(root, 0);
        if (walk.in.remaining() > 0) {
            throw new Mismatch("has " + walk.in.remaining() + " bytes after its last field");
        }
    }

    private static final class Walk {
        private final Cursor in;
        private long valuesLeft;

        Walk(byte[] data) {
            in = new Cursor(data);
            valuesLeft = FREE_VALUES + (long) VALUES_PER_BYTE * data.length;
        }

        void value(Schema schema, int depth) {
            if (--valuesLeft < 0) {
                throw new Mismatch("holds more than " + VALUES_PER_BYTE + " values for each byte of the message");
            }
            switch (schema.getType()) {
                case NULL -> {}
                case BOOLEAN -> {
                    if (in.varint() >>> 1 != 0) {
                        throw new Mismatch("is not a boolean");
                    }
                }
                case INT -> {
                    if (in.varint() >>> Integer.SIZE != 0) {
                        throw new Mismatch("is too large for an int");
                    }
                }
                case LONG -> in.varint();
                case FLOAT -> in.skip(Float.BYTES);
                case DOUBLE -> in.skip(Double.BYTES);
                case BYTES -> in.skip(number());
                case STRING -> in.skipText(number());
                case FIXED -> in.skip(schema.getFixedSize());
                case ENUM -> choice(schema.getEnumSymbols(), "symbol");
                case UNION -> value(choice(schema.getTypes(), "branch"), depth);
                case RECORD -> fields(schema.getFields(), deeper(depth));
                case ARRAY -> blocks(schema.getElementType(), false, deeper(depth));
                case MAP -> blocks(schema.getValueType(), true, deeper(depth));
            }
        }

        private void fields(List<Schema.Field> fields, int depth) {
            for (Schema.Field field : fields) {
                try {
                    value(field.schema(), depth);
                } catch (Mismatch e) {
                    throw e.in(field.name());
                }
            }
        }

        private void blocks(Schema items, boolean keyed, int depth) {
            long index = 0;
            for (long count = number(); count != 0; count = number()) {
                // A negative count is followed by the block's size, by which other readers skip it.
                long size = count < 0 ? number() : 0;
                long expectedLeft = in.remaining() - size;
                for (long left = Math.abs(count); left != 0; left--, index++) {
                    try {
                        if (keyed) {
                            in.skipText(number());
                        }
                        value(items, depth);
                    } catch (Mismatch e) {
                        throw e.at(index);
                    }
                }
                if (count < 0 && in.remaining() != expectedLeft) {
                    throw new Mismatch("has a block that is not of its stated size");
                }
            }
        }

        private <T> T choice(List<T> options, String kind) {
            long index = number();
            if (index < 0 || index >= options.size()) {
                throw new Mismatch(
                        "picks " + kind + " " + index + ", but the schema has only 0 to " + (options.size() - 1));
            }
            return options.get((int) index);
        }

        private long number() {
            return CodedInputStream.decodeZigZag64(in.varint());
        }

        private static int deeper(int depth) {
            if (depth == MessageSchema.DEEPEST) {
                throw Mismatch.tooDeep();
            }
            return depth + 1;
        }
    }
}
