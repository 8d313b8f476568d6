package dev.sluice.server.schema;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.WireFormat;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Checks Protobuf's binary encoding. Protobuf's own parser would take a field of the wrong type for an unknown one, keep
 * it without a word, and not say in which field it failed.
 */
final class ProtoBinary {
    private static final int TYPE_BITS = 3;

    private final Descriptor root;
    private final Map<Descriptor, List<FieldDescriptor>> required = new ConcurrentHashMap<>();

    ProtoBinary(Descriptor root) {
        this.root = root;
    }

    void check(byte[] data) {
        message(new Cursor(data), root, 1);
    }

    private void message(Cursor in, Descriptor type, int depth) {
        if (depth > MessageSchema.DEEPEST) {
            throw Mismatch.tooDeep();
        }
        BitSet seen = new BitSet();
        while (in.remaining() > 0) {
            long tag = in.varint();
            long number = tag >>> TYPE_BITS;
            FieldDescriptor field = number > Integer.MAX_VALUE ? null : type.findFieldByNumber((int) number);
            if (field == null) {
                throw Mismatch.unknownField("#" + number);
            }
            if (field.isRequired()) {
                seen.set(field.getIndex());
            }
            try {
                field(in, field, WireFormat.getTagWireType((int) tag), depth);
            } catch (Mismatch e) {
                throw e.in(field.getName());
            }
        }
        for (FieldDescriptor field : required.computeIfAbsent(type, ProtoBinary::requiredFields)) {
            if (!seen.get(field.getIndex())) {
                throw Mismatch.missingField(field.getName());
            }
        }
    }

    private void field(Cursor in, FieldDescriptor field, int wireType, int depth) {
        if (wireType == field.getLiteType().getWireType()) {
            value(in, field, depth);
        } else if (wireType == WireFormat.WIRETYPE_LENGTH_DELIMITED && field.isPackable()) {
            Cursor packed = in.slice(in.varint());
            while (packed.remaining() > 0) {
                value(packed, field, depth);
            }
        } else {
            throw new Mismatch("must be of type " + field.getType().name().toLowerCase(Locale.ROOT)
                    + ", but has wire type " + wireType);
        }
    }

    private void value(Cursor in, FieldDescriptor field, int depth) {
        switch (field.getType()) {
            case FIXED32, SFIXED32, FLOAT -> in.skip(Integer.BYTES);
            case FIXED64, SFIXED64, DOUBLE -> in.skip(Long.BYTES);
            case BYTES -> in.skip(in.varint());
            case STRING -> in.skipText(in.varint());
            case MESSAGE -> message(in.slice(in.varint()), field.getMessageType(), depth + 1);
            case ENUM -> {
                int number = (int) in.varint();
                if (field.getEnumType().isClosed() && field.getEnumType().findValueByNumber(number) == null) {
                    throw new Mismatch("is " + number + ", which is not a value of "
                            + field.getEnumType().getName());
                }
            }
            default -> in.varint();
        }
    }

    private static List<FieldDescriptor> requiredFields(Descriptor type) {
        return type.getFields().stream().filter(FieldDescriptor::isRequired).toList();
    }
}
