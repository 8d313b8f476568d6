package dev.sluice.server.schema;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.CharMatcher;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.apache.avro.Schema;

/** Checks Avro's JSON encoding, and says in which field it fails, which Avro's own reader does not. */
final class AvroJson {
    private static final CharMatcher BYTES = CharMatcher.inRange('\0', '\377');
    private static final Set<String> NOT_FINITE = Set.of("NaN", "Infinity", "-Infinity");

    private AvroJson() {}

    /** Begins on the value's first token, and ends on its last. */
    static void check(JsonParser json, Schema schema) throws IOException {
        JsonToken token = json.currentToken();
        boolean text = token == JsonToken.VALUE_STRING;
        boolean whole = token == JsonToken.VALUE_NUMBER_INT;
        boolean fits =
                switch (schema.getType()) {
                    case NULL -> token == JsonToken.VALUE_NULL;
                    case BOOLEAN -> token.isBoolean();
                    case INT -> whole && json.getNumberType() == JsonParser.NumberType.INT;
                    case LONG -> whole && json.getNumberType() != JsonParser.NumberType.BIG_INTEGER;
                    case FLOAT, DOUBLE -> token.isNumeric() || (text && NOT_FINITE.contains(json.getText()));
                    case STRING -> text;
                    case BYTES -> text && BYTES.matchesAllOf(json.getText());
                    case FIXED ->
                        text && json.getTextLength() == schema.getFixedSize() && BYTES.matchesAllOf(json.getText());
                    case ENUM -> text && schema.hasEnumSymbol(json.getText());
                    case RECORD -> token == JsonToken.START_OBJECT && record(json, schema);
                    case MAP -> token == JsonToken.START_OBJECT && map(json, schema.getValueType());
                    case ARRAY -> token == JsonToken.START_ARRAY && array(json, schema.getElementType());
                    case UNION -> union(json, schema);
                };
        if (!fits) {
            throw new Mismatch("must be " + expected(schema) + ", but is " + found(json));
        }
    }

    private static boolean record(JsonParser json, Schema schema) throws IOException {
        List<Schema.Field> fields = schema.getFields();
        boolean[] seen = new boolean[fields.size()];
        for (String name = json.nextFieldName(); name != null; name = json.nextFieldName()) {
            Schema.Field field = schema.getField(name);
            if (field == null) {
                throw Mismatch.unknownField(name);
            }
            seen[field.pos()] = true;
            member(json, name, field.schema());
        }
        for (int i = 0; i < seen.length; i++) {
            if (!seen[i]) {
                throw Mismatch.missingField(fields.get(i).name());
            }
        }
        return true;
    }

    private static boolean map(JsonParser json, Schema values) throws IOException {
        for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
            member(json, key, values);
        }
        return true;
    }

    private static void member(JsonParser json, String name, Schema schema) throws IOException {
        json.nextToken();
        try {
            check(json, schema);
        } catch (Mismatch e) {
            throw e.in(name);
        }
    }

    private static boolean array(JsonParser json, Schema items) throws IOException {
        for (int index = 0; json.nextToken() != JsonToken.END_ARRAY; index++) {
            try {
                check(json, items);
            } catch (Mismatch e) {
                throw e.at(index);
            }
        }
        return true;
    }

    private static boolean union(JsonParser json, Schema schema) throws IOException {
        if (json.currentToken() != JsonToken.START_OBJECT) {
            return json.currentToken() == JsonToken.VALUE_NULL && schema.getIndexNamed("null") != null;
        }
        String name = json.nextFieldName();
        Integer branch = name == null || name.equals("null") ? null : schema.getIndexNamed(name);
        if (branch == null) {
            return false;
        }
        json.nextToken();
        check(json, schema.getTypes().get(branch));
        return json.nextToken() == JsonToken.END_OBJECT;
    }

    private static String expected(Schema schema) {
        return switch (schema.getType()) {
            case UNION ->
                String.join(
                        " or ",
                        schema.getTypes().stream()
                                .map(branch -> branch.getType() == Schema.Type.NULL
                                        ? "null"
                                        : "{\"" + branch.getFullName() + "\": ...}")
                                .toList());
            case ENUM -> "one of " + schema.getEnumSymbols();
            case FIXED -> "a string of " + schema.getFixedSize() + " characters up to U+00FF";
            case BYTES -> "a string of characters up to U+00FF";
            case NULL -> "null";
            case INT, ARRAY -> "an " + schema.getType().getName();
            default -> "a " + schema.getType().getName();
        };
    }

    private static String found(JsonParser json) throws IOException {
        return switch (json.currentToken()) {
            case START_OBJECT, END_OBJECT -> "an object";
            case FIELD_NAME -> "an object with " + Mismatch.quote(json.getText());
            case START_ARRAY -> "an array";
            case VALUE_STRING -> "the string " + Mismatch.quote(json.getText());
            default -> json.getText();
        };
    }
}
