package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.CharMatcher;
import com.google.common.collect.Lists;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Reads Avro's JSON encoding, and says in which field it fails, which Avro's own reader does not. */
final class AvroJson {
    private static final CharMatcher BYTES = CharMatcher.inRange('\0', '\377');
    private static final Set<String> NOT_FINITE = Set.of("NaN", "Infinity", "-Infinity");
    private static final int MOST_LISTED = 20;

    private final JsonParser json;
    private final WorkBudget budget;
    /** When this is false the data is only checked, and nothing is built. */
    private final boolean keep;

    private AvroJson(JsonParser json, WorkBudget budget, boolean keep) {
        this.json = json;
        this.budget = budget;
        this.keep = keep;
    }

    /** Gives the {@linkplain AvroSchema.Branch datum}, if it is to be kept. */
    static @Nullable Object read(byte[] data, Schema schema, WorkBudget budget, boolean keep) {
        return JsonText.read(data, json -> new AvroJson(json, budget, keep).value(schema));
    }

    /** Begins on the value's first token, and ends on its last. */
    private @Nullable Object value(Schema schema) throws IOException {
        budget.spend(1);
        require(fits(schema), schema);
        return switch (schema.getType()) {
            case NULL -> null;
            case BOOLEAN -> json.getBooleanValue();
            case INT, LONG -> whole(schema);
            case FLOAT -> keep ? Float.valueOf(json.getText()) : null;
            case DOUBLE -> keep ? Double.valueOf(json.getText()) : null;
            case STRING, ENUM -> keep ? json.getText() : null;
            case BYTES, FIXED -> keep || AvroLogical.isDecimal(schema) ? bytes(schema) : null;
            case RECORD -> record(schema);
            case MAP -> map(schema.getValueType());
            case ARRAY -> array(schema.getElementType());
            case UNION -> json.currentToken() == JsonToken.VALUE_NULL ? null : branch(schema);
        };
    }

    private boolean fits(Schema schema) throws IOException {
        JsonToken token = json.currentToken();
        boolean text = token == JsonToken.VALUE_STRING;
        boolean whole = token == JsonToken.VALUE_NUMBER_INT;
        return switch (schema.getType()) {
            case NULL -> token == JsonToken.VALUE_NULL;
            case BOOLEAN -> token.isBoolean();
            case INT -> whole && json.getNumberType() == JsonParser.NumberType.INT;
            case LONG -> whole && json.getNumberType() != JsonParser.NumberType.BIG_INTEGER;
            case FLOAT, DOUBLE -> token.isNumeric() || (text && NOT_FINITE.contains(json.getText()));
            case STRING -> text;
            case BYTES -> text && BYTES.matchesAllOf(json.getText());
            case FIXED -> text && json.getTextLength() == schema.getFixedSize() && BYTES.matchesAllOf(json.getText());
            case ENUM -> text && schema.hasEnumSymbol(json.getText());
            case RECORD, MAP -> token == JsonToken.START_OBJECT;
            case ARRAY -> token == JsonToken.START_ARRAY;
            case UNION ->
                token == JsonToken.START_OBJECT
                        || (token == JsonToken.VALUE_NULL && schema.getIndexNamed("null") != null);
        };
    }

    private @Nullable Object whole(Schema schema) throws IOException {
        long value = json.getLongValue();
        AvroLogical.check(schema, value);
        if (!keep) {
            return null;
        } else if (schema.getType() == Schema.Type.INT) {
            return (int) value;
        }
        return value;
    }

    private byte[] bytes(Schema schema) throws IOException {
        byte[] bytes = json.getText().getBytes(ISO_8859_1);
        AvroLogical.check(schema, bytes);
        return bytes;
    }

    private @Nullable Object record(Schema schema) throws IOException {
        List<Schema.Field> fields = schema.getFields();
        boolean[] seen = new boolean[fields.size()];
        @Nullable Object[] values = keep ? new Object[fields.size()] : null;
        for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
            Schema.Field field = schema.getField(name);
            if (field == null) {
                throw Mismatch.unknownField(name);
            } else if (seen[field.pos()]) {
                throw Mismatch.repeatedField(name);
            }
            seen[field.pos()] = true;
            Object value = member(name, field.schema());
            if (values != null) {
                values[field.pos()] = value;
            }
        }
        for (int i = 0; i < seen.length; i++) {
            if (!seen[i]) {
                throw Mismatch.missingField(fields.get(i).name());
            }
        }
        return values;
    }

    private @Nullable Object map(Schema values) throws IOException {
        Map<String, @Nullable Object> map = keep ? new LinkedHashMap<>(2) : null;
        MapKeys keys = new MapKeys();
        for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
            budget.spend(1);
            keys.add(key);
            Object value = member(key, values);
            if (map != null) {
                map.put(key, value);
            }
        }
        keys.requireDistinct();
        return map;
    }

    private @Nullable Object member(String name, Schema schema) throws IOException {
        json.nextToken();
        try {
            return value(schema);
        } catch (Mismatch e) {
            throw e.in(name);
        }
    }

    private @Nullable Object array(Schema items) throws IOException {
        List<@Nullable Object> list = keep ? new ArrayList<>(0) : null;
        for (int index = 0; json.nextToken() != JsonToken.END_ARRAY; index++) {
            try {
                Object item = value(items);
                if (list != null) {
                    list.add(item);
                }
            } catch (Mismatch e) {
                throw e.at(index);
            }
        }
        return list;
    }

    private @Nullable Object branch(Schema union) throws IOException {
        String name = json.nextFieldName();
        Integer index = name == null || name.equals("null") ? null : union.getIndexNamed(name);
        if (index == null) {
            throw JsonText.unexpected(json, expected(union));
        }
        json.nextToken();
        Schema branch = union.getTypes().get(index);
        Object value = value(branch);
        require(json.nextToken() == JsonToken.END_OBJECT, union);
        return keep ? AvroSchema.Branch.of(branch, value) : null;
    }

    private void require(boolean fits, Schema schema) throws IOException {
        if (!fits) {
            throw JsonText.unexpected(json, expected(schema));
        }
    }

    private static String expected(Schema schema) {
        return switch (schema.getType()) {
            case UNION ->
                list(
                        " or ",
                        Lists.transform(
                                schema.getTypes(),
                                branch -> branch.getType() == Schema.Type.NULL
                                        ? "null"
                                        : "{\"" + Mismatch.shorten(branch.getFullName()) + "\": ...}"));
            case ENUM -> "one of [" + list(", ", Lists.transform(schema.getEnumSymbols(), Mismatch::shorten)) + "]";
            case FIXED -> "a string of " + schema.getFixedSize() + " characters up to U+00FF";
            case BYTES -> "a string of characters up to U+00FF";
            case NULL -> "null";
            case INT, ARRAY -> "an " + schema.getType().getName();
            default -> "a " + schema.getType().getName();
        };
    }

    private static String list(String separator, List<String> options) {
        return options.size() <= MOST_LISTED
                ? String.join(separator, options)
                : String.join(separator, options.subList(0, MOST_LISTED)) + separator + "...";
    }
}
