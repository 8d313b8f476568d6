package dev.sluice.server.schema;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.WireFormat;
import java.util.BitSet;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Reads Protobuf's binary encoding. Protobuf's own parser would take a field of the wrong type for an unknown one, not say
 * in which field it failed, and take a hundred bytes of memory for every two of an empty submessage.
 */
final class ProtoBinary {
    private static final int TYPE_BITS = 3;

    private final ByteCursor in;
    private final FieldSets sets = new FieldSets();
    private boolean allNamed = true;

    private ProtoBinary(byte[] data) {
        in = new ByteCursor(data);
    }

    /**
     * Throws {@link Mismatch} unless the data is one message of the type.
     *
     * @param into null if the data is only to be checked
     * @return whether every enum's number has a name
     */
    static boolean read(byte[] data, ProtoType type, @Nullable ProtoValues into) {
        ProtoBinary reader = new ProtoBinary(data);
        reader.message(type, into, 1);
        return reader.allNamed;
    }

    private void message(ProtoType type, @Nullable ProtoValues into, int depth) {
        if (depth > MessageSchema.DEEPEST) {
            throw Mismatch.tooDeep();
        }
        BitSet seen = type.hasRequiredFields() ? sets.empty(depth) : null;
        while (in.remaining() > 0) {
            long tag = in.varint();
            long number = tag >>> TYPE_BITS;
            FieldDescriptor field =
                    number > Integer.MAX_VALUE ? null : type.descriptor().findFieldByNumber((int) number);
            if (field == null) {
                throw Mismatch.unknownField("#" + number);
            }
            if (seen != null) {
                seen.set(field.getIndex());
            }
            int wireType = WireFormat.getTagWireType((int) tag);
            try {
                if (wireType != field.getLiteType().getWireType()) {
                    packed(field, wireType, into);
                } else if (field.getType() == FieldDescriptor.Type.MESSAGE) {
                    int end = in.endAfter(in.varint());
                    message(type.typeOf(field), into == null ? null : into.open(field), depth + 1);
                    in.restoreEnd(end);
                } else {
                    scalar(field, into);
                }
            } catch (Mismatch e) {
                throw e.in(field.getName());
            }
        }
        if (seen != null) {
            type.requireFields(seen);
        }
    }

    private void packed(FieldDescriptor field, int wireType, @Nullable ProtoValues into) {
        if (wireType != WireFormat.WIRETYPE_LENGTH_DELIMITED || !field.isPackable()) {
            throw new Mismatch("must be of type " + field.getType().name().toLowerCase(Locale.ROOT)
                    + ", but has wire type " + wireType);
        }
        int end = in.endAfter(in.varint());
        while (in.remaining() > 0) {
            scalar(field, into);
        }
        in.restoreEnd(end);
    }

    private void scalar(FieldDescriptor field, @Nullable ProtoValues into) {
        FieldDescriptor.Type type = field.getType();
        long bits =
                switch (type) {
                    case FIXED32, SFIXED32, FLOAT -> in.fixed(Integer.BYTES);
                    case FIXED64, SFIXED64, DOUBLE -> in.fixed(Long.BYTES);
                    case SINT32 -> CodedInputStream.decodeZigZag32((int) in.varint());
                    case SINT64 -> in.zigzag();
                    default -> in.varint();
                };
        if (type == FieldDescriptor.Type.ENUM) {
            allNamed &= ProtoValues.isNamed(field, (int) bits);
        }
        if (into != null) {
            into.put(
                    field,
                    switch (type) {
                        case STRING -> in.text(bits);
                        case BYTES -> in.bytes(bits);
                        case FLOAT -> Float.intBitsToFloat((int) bits);
                        case DOUBLE -> Double.longBitsToDouble(bits);
                        default -> ProtoValues.whole(field, bits);
                    });
        } else if (type == FieldDescriptor.Type.STRING) {
            in.skipText(bits);
        } else if (type == FieldDescriptor.Type.BYTES) {
            in.skip(bits);
        }
    }
}
