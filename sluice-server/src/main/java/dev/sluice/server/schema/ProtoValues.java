package dev.sluice.server.schema;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The values of one Protobuf message as it is decoded. Fields are merged as Protobuf merges them. */
final class ProtoValues {
    private final ProtoType type;
    private final WorkBudget budget;
    private final @Nullable Object[] values;
    /** For each oneof, the index of the field that was set last. */
    private int @Nullable [] chosen;

    ProtoValues(ProtoType type, WorkBudget budget) {
        budget.spend(type.weight());
        this.type = type;
        this.budget = budget;
        this.values = new Object[type.fields().size()];
    }

    /** The plain value of a field of any integer, enum or bool type, from its bits. */
    static Object whole(FieldDescriptor field, long bits) {
        return switch (field.getType()) {
            case BOOL -> bits != 0;
            case INT32, SINT32, SFIXED32 -> (int) bits;
            case UINT32, FIXED32 -> Integer.toUnsignedLong((int) bits);
            case UINT64, FIXED64 -> bits >= 0 ? (Object) bits : new BigDecimal(Long.toUnsignedString(bits));
            case ENUM -> {
                EnumValueDescriptor known = field.getEnumType().findValueByNumber((int) bits);
                yield new EnumValue(
                        known != null
                                ? known.getName()
                                : "UNKNOWN_ENUM_VALUE_" + field.getEnumType().getName() + "_" + (int) bits,
                        (int) bits);
            }
            default -> bits;
        };
    }

    /** Whether the enum has a name for the number. Only an open enum may lack one. */
    static boolean isNamed(FieldDescriptor field, int number) {
        boolean named = field.getEnumType().findValueByNumber(number) != null;
        if (!named && field.getEnumType().isClosed()) {
            throw new Mismatch("is " + number + ", which is not a value of "
                    + Mismatch.shorten(field.getEnumType().getName()));
        }
        return named;
    }

    /** Sets a singular field, or adds to a repeated one. */
    @SuppressWarnings("unchecked") // Only this method makes the lists.
    void put(FieldDescriptor field, Object value) {
        int index = field.getIndex();
        if (value instanceof EnumValue named) {
            budget.spend(WorkBudget.weightOf(named.name().length()));
        }
        if (field.isRepeated()) {
            budget.spend(1);
            List<Object> items = values[index] == null ? new ArrayList<>(1) : (List<Object>) values[index];
            items.add(value);
            values[index] = items;
            return;
        }
        OneofDescriptor oneof = field.getRealContainingOneof();
        if (oneof != null) {
            if (chosen == null) {
                chosen = new int[type.descriptor().getOneofCount()];
            }
            // The index is stored plus one, so that zero means none.
            if (chosen[oneof.getIndex()] > 0) {
                values[chosen[oneof.getIndex()] - 1] = null;
            }
            chosen[oneof.getIndex()] = index + 1;
        }
        values[index] = value;
    }

    /** The message that the field's next occurrence is read into. */
    ProtoValues open(FieldDescriptor field) {
        if (values[field.getIndex()] instanceof ProtoValues earlier) {
            return earlier;
        }
        ProtoValues message = new ProtoValues(type.typeOf(field), budget);
        put(field, message);
        return message;
    }

    /** Fills in the defaults. Nothing may be put afterwards. */
    RecordValue finish() {
        for (FieldDescriptor field : type.fields()) {
            Object value = values[field.getIndex()];
            if (field.isRepeated()) {
                values[field.getIndex()] = repeated(field, value);
            } else if (value != null || !field.hasPresence() || field.hasDefaultValue()) {
                values[field.getIndex()] = singular(field);
            }
        }
        return new RecordValue(type.names(), values);
    }

    @SuppressWarnings("unchecked") // Only put makes the lists.
    private static Object repeated(FieldDescriptor field, @Nullable Object value) {
        if (value == null) {
            return field.isMapField() ? Map.of() : List.of();
        }
        List<Object> items = (List<Object>) value;
        if (!field.isMapField()) {
            items.replaceAll(item -> item instanceof ProtoValues message ? message.finish() : item);
            return items;
        }
        Map<String, Object> map = new LinkedHashMap<>(2);
        for (Object item : items) {
            ProtoValues entry = (ProtoValues) item;
            List<FieldDescriptor> parts = entry.type.fields();
            map.put(entry.singular(parts.get(0)).toString(), entry.singular(parts.get(1)));
        }
        return map;
    }

    /** The field's value, or else its default. */
    private Object singular(FieldDescriptor field) {
        if (field.getType() == FieldDescriptor.Type.MESSAGE) {
            return open(field).finish();
        }
        return Objects.requireNonNullElseGet(values[field.getIndex()], () -> defaultOf(field));
    }

    private static Object defaultOf(FieldDescriptor field) {
        Object value = field.getDefaultValue();
        return switch (field.getJavaType()) {
            case INT, LONG -> whole(field, ((Number) value).longValue());
            case ENUM -> whole(field, ((EnumValueDescriptor) value).getNumber());
            case BYTE_STRING -> ((ByteString) value).toByteArray();
            default -> value;
        };
    }
}
