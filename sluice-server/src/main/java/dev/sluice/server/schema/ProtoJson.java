package dev.sluice.server.schema;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Base64;
import java.util.BitSet;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads Protobuf's JSON mapping token by token. Protobuf's own parser builds two trees of the whole message, and takes
 * more than linear time over long numbers and large exponents.
 */
final class ProtoJson {
    private static final int LONGEST_NUMBER = 1000;
    private static final int MOST_INTEGER_DIGITS = 20;
    private static final Set<String> NOT_FINITE = Set.of("NaN", "Infinity", "-Infinity");
    /** Protobuf lets a float pass its largest value by this factor, because writers round it. */
    private static final double ROUNDING = 1 + 1e-6;

    private final JsonParser json;
    private final FieldSets givenFields = new FieldSets();
    private final FieldSets presentFields = new FieldSets();
    private final FieldSets chosenOneofs = new FieldSets();
    private boolean allNamed = true;

    private ProtoJson(JsonParser json) {
        this.json = json;
    }

    /**
     * Throws {@link Mismatch} unless the data is one message of the type.
     *
     * @param into null if the data is only to be checked
     * @return whether every enum's number has a name
     */
    static boolean read(byte[] data, ProtoType type, @Nullable ProtoValues into) {
        return Boolean.TRUE.equals(JsonText.read(data, json -> {
            ProtoJson reader = new ProtoJson(json);
            reader.message(type, into);
            return reader.allNamed;
        }));
    }

    private void message(ProtoType type, @Nullable ProtoValues into) throws IOException {
        require(JsonToken.START_OBJECT, "an object");
        int depth = json.getParsingContext().getNestingDepth();
        BitSet given = givenFields.empty(depth);
        BitSet present = presentFields.empty(depth);
        BitSet oneofs = chosenOneofs.empty(depth);
        for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
            FieldDescriptor field = type.named(name);
            if (field == null) {
                throw Mismatch.unknownField(name);
            } else if (given.get(field.getIndex())) {
                throw Mismatch.repeatedField(name);
            }
            given.set(field.getIndex());
            try {
                if (json.nextToken() != JsonToken.VALUE_NULL) {
                    present.set(field.getIndex());
                    choose(field.getRealContainingOneof(), oneofs);
                    field(type, field, into);
                }
            } catch (Mismatch e) {
                throw e.in(name);
            }
        }
        type.requireFields(present);
    }

    private static void choose(@Nullable OneofDescriptor oneof, BitSet chosen) {
        if (oneof == null) {
            return;
        } else if (chosen.get(oneof.getIndex())) {
            throw new Mismatch("is a second field of the oneof " + Mismatch.shorten(oneof.getName()));
        }
        chosen.set(oneof.getIndex());
    }

    private void field(ProtoType owner, FieldDescriptor field, @Nullable ProtoValues into) throws IOException {
        if (!field.isRepeated()) {
            value(owner, field, into);
        } else if (field.isMapField()) {
            map(owner.typeOf(field), field, into);
        } else {
            require(JsonToken.START_ARRAY, "an array");
            for (int index = 0; json.nextToken() != JsonToken.END_ARRAY; index++) {
                try {
                    value(owner, field, into);
                } catch (Mismatch e) {
                    throw e.at(index);
                }
            }
        }
    }

    private void map(ProtoType entryType, FieldDescriptor field, @Nullable ProtoValues into) throws IOException {
        require(JsonToken.START_OBJECT, "an object");
        FieldDescriptor keyField = entryType.fields().get(0);
        MapKeys keys = new MapKeys();
        for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
            try {
                Object key = scalar(entryType, keyField, name);
                keys.add(key.toString());
                ProtoValues entry = into == null ? null : into.open(field);
                if (entry != null) {
                    entry.put(keyField, key);
                }
                json.nextToken();
                value(entryType, entryType.fields().get(1), entry);
            } catch (Mismatch e) {
                throw e.in(name);
            }
        }
        keys.requireDistinct();
    }

    private void value(ProtoType owner, FieldDescriptor field, @Nullable ProtoValues into) throws IOException {
        if (field.getType() == FieldDescriptor.Type.MESSAGE) {
            message(owner.typeOf(field), into == null ? null : into.open(field));
        } else if (!json.currentToken().isScalarValue() || json.currentToken() == JsonToken.VALUE_NULL) {
            throw unexpected(field);
        } else if (into != null) {
            into.put(field, scalar(owner, field, json.getText()));
        } else if (field.getType() != FieldDescriptor.Type.STRING) {
            scalar(owner, field, json.getText());
        }
    }

    /** Any scalar may be written as a string, so each is read from its text. */
    private Object scalar(ProtoType owner, FieldDescriptor field, String text) throws IOException {
        try {
            return switch (field.getType()) {
                case STRING -> text;
                case BYTES -> Base64.getDecoder().decode(text.replace('-', '+').replace('_', '/'));
                case BOOL -> {
                    if (!text.equals("true") && !text.equals("false")) {
                        throw unexpected(field);
                    }
                    yield text.equals("true");
                }
                case FLOAT -> (float) real(text, Float.MAX_VALUE * ROUNDING);
                case DOUBLE -> real(text, Double.MAX_VALUE);
                case ENUM -> {
                    Integer named = owner.numberOf(field.getEnumType(), text);
                    int number = named != null ? named : (int) integer(text, Integer.SIZE, true);
                    allNamed &= ProtoValues.isNamed(field, number);
                    yield ProtoValues.whole(field, number);
                }
                case INT32, SINT32, SFIXED32 -> ProtoValues.whole(field, integer(text, Integer.SIZE, true));
                case UINT32, FIXED32 -> ProtoValues.whole(field, integer(text, Integer.SIZE, false));
                case UINT64, FIXED64 -> ProtoValues.whole(field, integer(text, Long.SIZE, false));
                default -> integer(text, Long.SIZE, true);
            };
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw unexpected(field);
        }
    }

    private static long integer(String text, int bits, boolean signed) {
        BigDecimal number = decimal(text);
        long digits = number.precision() - (long) number.scale();
        // Written out, a number such as 1e999999999 would fill the memory.
        if (number.signum() != 0 && (digits < 1 || digits > MOST_INTEGER_DIGITS)) {
            throw new ArithmeticException();
        }
        BigInteger whole = number.signum() == 0 ? BigInteger.ZERO : number.toBigIntegerExact();
        if (signed ? whole.bitLength() >= bits : whole.signum() < 0 || whole.bitLength() > bits) {
            throw new ArithmeticException();
        }
        return whole.longValue();
    }

    private static double real(String text, double largest) {
        if (NOT_FINITE.contains(text)) {
            return Double.parseDouble(text);
        }
        double value = decimal(text).doubleValue();
        if (Math.abs(value) > largest) {
            throw new ArithmeticException();
        }
        return value == 0 && text.startsWith("-") ? -0.0 : value;
    }

    private static BigDecimal decimal(String text) {
        if (text.length() > LONGEST_NUMBER) {
            throw new NumberFormatException();
        }
        return new BigDecimal(text);
    }

    private Mismatch unexpected(FieldDescriptor field) throws IOException {
        return JsonText.unexpected(
                json,
                field.getType() == FieldDescriptor.Type.ENUM
                        ? "a value of " + Mismatch.shorten(field.getEnumType().getName())
                        : "of type " + field.getType().name().toLowerCase(Locale.ROOT));
    }

    private void require(JsonToken token, String description) throws IOException {
        if (json.currentToken() != token) {
            throw JsonText.unexpected(json, description);
        }
    }
}
