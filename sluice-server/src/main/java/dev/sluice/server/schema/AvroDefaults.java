package dev.sluice.server.schema;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.avro.Schema;
import org.apache.avro.util.internal.Accessor;
import org.jspecify.annotations.Nullable;

/** Checks and reads the defaults of Avro fields. One default can call on others, so a short one can stand for a huge value. */
final class AvroDefaults {
    private final WorkBudget budget;

    AvroDefaults(WorkBudget budget) {
        this.budget = budget;
    }

    static void check(List<Schema.Field> fields) {
        AvroDefaults defaults = new AvroDefaults(WorkBudget.forSteps());
        for (Schema.Field field : fields) {
            try {
                checkArgument(
                        !field.hasDefaultValue() || defaults.fits(Accessor.defaultValue(field), field.schema(), 0),
                        "the default of field %s is not of its type",
                        field.name());
            } catch (Mismatch e) {
                throw new IllegalArgumentException("the default of field " + field.name() + " " + e.problem(), e);
            }
        }
    }

    /** The field's default, as an {@linkplain AvroSchema.Branch Avro datum}. */
    @Nullable
    Object of(Schema.Field field) {
        return datum(Accessor.defaultValue(field), field.schema());
    }

    private boolean fits(@Nullable JsonNode value, Schema schema, int depth) {
        budget.spend(1);
        if (depth > AvroText.DEEPEST) {
            throw Mismatch.tooDeep();
        }
        if (value == null) {
            return false;
        }
        return switch (schema.getType()) {
            case NULL -> value.isNull();
            case BOOLEAN -> value.isBoolean();
            case INT -> value.isIntegralNumber() && value.canConvertToInt();
            case LONG -> value.isIntegralNumber() && value.canConvertToLong();
            case FLOAT, DOUBLE -> value.isNumber();
            case STRING, BYTES, ENUM, FIXED -> value.isTextual();
            case ARRAY -> value.isArray() && allFit(value, schema.getElementType(), depth + 1);
            case MAP -> value.isObject() && allFit(value, schema.getValueType(), depth + 1);
            case UNION -> branch(value, schema, depth + 1) != null;
            case RECORD -> value.isObject() && fieldsFit(value, schema, depth + 1);
        };
    }

    private boolean allFit(JsonNode values, Schema schema, int depth) {
        for (JsonNode value : values) {
            if (!fits(value, schema, depth)) {
                return false;
            }
        }
        return true;
    }

    private boolean fieldsFit(JsonNode record, Schema schema, int depth) {
        for (Schema.Field field : schema.getFields()) {
            if (!fits(member(record, field), field.schema(), depth)) {
                return false;
            }
        }
        return true;
    }

    private @Nullable Schema branch(JsonNode value, Schema union, int depth) {
        for (Schema branch : union.getTypes()) {
            if (fits(value, branch, depth)) {
                return branch;
            }
        }
        return null;
    }

    private static JsonNode member(JsonNode record, Schema.Field field) {
        return record.has(field.name()) ? record.get(field.name()) : Accessor.defaultValue(field);
    }

    private @Nullable Object datum(JsonNode value, Schema schema) {
        budget.spend(
                1 + (value.isTextual() ? WorkBudget.weightOf(value.textValue().length()) : 0));
        return switch (schema.getType()) {
            case NULL -> null;
            case BOOLEAN -> value.booleanValue();
            case INT, LONG, FLOAT, DOUBLE -> value.numberValue();
            case STRING, ENUM -> value.textValue();
            case BYTES -> value.textValue().getBytes(ISO_8859_1);
            case FIXED -> {
                budget.spend(WorkBudget.weightOf(schema.getFixedSize()));
                yield Arrays.copyOf(value.textValue().getBytes(ISO_8859_1), schema.getFixedSize());
            }
            case ARRAY -> {
                List<@Nullable Object> items = new ArrayList<>();
                for (JsonNode item : value) {
                    items.add(datum(item, schema.getElementType()));
                }
                yield items;
            }
            case MAP -> {
                Map<String, @Nullable Object> entries = new LinkedHashMap<>();
                for (Map.Entry<String, JsonNode> entry : value.properties()) {
                    budget.spend(1 + WorkBudget.weightOf(entry.getKey().length()));
                    entries.put(entry.getKey(), datum(entry.getValue(), schema.getValueType()));
                }
                yield entries;
            }
            case UNION -> {
                Schema branch = Objects.requireNonNull(branch(value, schema, 0));
                yield AvroSchema.Branch.of(branch, datum(value, branch));
            }
            case RECORD -> {
                @Nullable Object[] values = new Object[schema.getFields().size()];
                for (Schema.Field field : schema.getFields()) {
                    values[field.pos()] = datum(member(value, field), field.schema());
                }
                yield values;
            }
        };
    }
}
