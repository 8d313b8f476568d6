package dev.sluice.server.schema;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Reads Avro's binary encoding. Avro's own reader would allocate whatever lengths the data claims, let malformed text and
 * booleans through, and not say in which field it failed.
 */
final class AvroBinary {
    private static final int LONGEST_INT = 5;

    private final ByteCursor in;
    private final WorkBudget budget;
    /** When this is false the data is only checked, and nothing is built. */
    private final boolean keep;

    private AvroBinary(byte[] data, WorkBudget budget, boolean keep) {
        this.in = new ByteCursor(data);
        this.budget = budget;
        this.keep = keep;
    }

    /** Gives the {@linkplain AvroSchema.Branch datum}, if it is to be kept. */
    static @Nullable Object read(byte[] data, Schema schema, WorkBudget budget, boolean keep) {
        AvroBinary reader = new AvroBinary(data, budget, keep);
        Object datum = reader.value(schema, 0);
        if (reader.in.remaining() > 0) {
            throw new Mismatch("has " + reader.in.remaining() + " bytes after its last field");
        }
        return datum;
    }

    private @Nullable Object value(Schema schema, int depth) {
        budget.spend(1);
        return switch (schema.getType()) {
            case NULL -> null;
            case BOOLEAN -> {
                long value = in.fixed(1);
                if (value > 1) {
                    throw new Mismatch("is not a boolean");
                }
                yield value == 1;
            }
            case INT -> {
                int value = smallNumber();
                AvroLogical.check(schema, value);
                yield keep ? Integer.valueOf(value) : null;
            }
            case LONG -> {
                long value = in.zigzag();
                AvroLogical.check(schema, value);
                yield keep ? Long.valueOf(value) : null;
            }
            case FLOAT -> {
                int bits = (int) in.fixed(Float.BYTES);
                yield keep ? Float.valueOf(Float.intBitsToFloat(bits)) : null;
            }
            case DOUBLE -> {
                long bits = in.fixed(Double.BYTES);
                yield keep ? Double.valueOf(Double.longBitsToDouble(bits)) : null;
            }
            case BYTES -> bytes(schema, in.zigzag());
            case FIXED -> bytes(schema, schema.getFixedSize());
            case STRING -> text();
            case ENUM -> choice(schema.getEnumSymbols(), "symbol");
            case UNION -> {
                Schema branch = choice(schema.getTypes(), "branch");
                Object value = value(branch, depth);
                yield keep ? AvroSchema.Branch.of(branch, value) : null;
            }
            case RECORD -> fields(schema.getFields(), deeper(depth));
            case ARRAY -> blocks(schema.getElementType(), false, deeper(depth));
            case MAP -> blocks(schema.getValueType(), true, deeper(depth));
        };
    }

    private @Nullable Object bytes(Schema schema, long length) {
        if (!keep && !AvroLogical.isDecimal(schema)) {
            in.skip(length);
            return null;
        }
        byte[] bytes = in.bytes(length);
        AvroLogical.check(schema, bytes);
        return bytes;
    }

    private String text() {
        if (keep) {
            return in.text(in.zigzag());
        }
        in.skipText(in.zigzag());
        return "";
    }

    private @Nullable Object fields(List<Schema.Field> fields, int depth) {
        @Nullable Object[] values = keep ? new Object[fields.size()] : null;
        for (int i = 0; i < fields.size(); i++) {
            try {
                Object value = value(fields.get(i).schema(), depth);
                if (values != null) {
                    values[i] = value;
                }
            } catch (Mismatch e) {
                throw e.in(fields.get(i).name());
            }
        }
        return values;
    }

    private @Nullable Object blocks(Schema items, boolean keyed, int depth) {
        List<@Nullable Object> list = keep && !keyed ? new ArrayList<>(0) : null;
        Map<String, @Nullable Object> map = keep && keyed ? new LinkedHashMap<>(2) : null;
        long index = 0;
        for (long count = in.zigzag(); count != 0; count = in.zigzag()) {
            // Each item is at least one value, so a huge count is refused before any is read.
            budget.require(count == Long.MIN_VALUE ? Long.MAX_VALUE : Math.abs(count));
            // A negative count is followed by the block's size, by which other readers skip it.
            long size = count < 0 ? in.zigzag() : 0;
            long expectedLeft = in.remaining() - size;
            for (long left = Math.abs(count); left != 0; left--, index++) {
                try {
                    String key = keyed ? text() : "";
                    Object item = value(items, depth);
                    if (list != null) {
                        list.add(item);
                    } else if (map != null) {
                        budget.spend(1);
                        map.put(key, item);
                    }
                } catch (Mismatch e) {
                    throw e.at(index);
                }
            }
            if (count < 0 && in.remaining() != expectedLeft) {
                throw new Mismatch("has a block that is not of its stated size");
            }
        }
        return keyed ? map : list;
    }

    private <T> T choice(List<T> options, String kind) {
        int index = smallNumber();
        if (index < 0 || index >= options.size()) {
            throw new Mismatch(
                    "picks " + kind + " " + index + ", but the schema has only 0 to " + (options.size() - 1));
        }
        return options.get(index);
    }

    private int smallNumber() {
        int before = in.remaining();
        long value = in.zigzag();
        if (value != (int) value || before - in.remaining() > LONGEST_INT) {
            throw new Mismatch("is too large for an int");
        }
        return (int) value;
    }

    private static int deeper(int depth) {
        if (depth == MessageSchema.DEEPEST) {
            throw Mismatch.tooDeep();
        }
        return depth + 1;
    }
}
