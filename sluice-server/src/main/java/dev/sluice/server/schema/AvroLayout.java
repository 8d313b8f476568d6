package dev.sluice.server.schema;

import java.util.List;
import java.util.Optional;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Compares two revisions place by place. Binary Avro holds no names, so what stands in the same place is read from the
 * same bytes.
 */
final class AvroLayout {
    private final WorkBudget budget = WorkBudget.forSteps();
    private final AvroResolution resolution = new AvroResolution(budget);
    private final TypePairs<Schema> pairs = new TypePairs<>(budget);
    /** Whether the shorter revision's bytes are laid out as the start of the other's. */
    private final boolean aligned;

    private final boolean sameLength;
    private @Nullable String otherMeaning;

    AvroLayout(Schema one, Schema other) {
        if (one.getType() == Schema.Type.RECORD && other.getType() == Schema.Type.RECORD) {
            sameLength = one.getFields().size() == other.getFields().size();
            fields(one.getFields(), other.getFields());
        } else {
            sameLength = true;
            pairs.add(one, other, "");
        }
        aligned = pairs.firstDifference(this::compare).isEmpty();
    }

    /** Whether binary data that matches both revisions surely means the same in both. */
    boolean readAlike() {
        return aligned && otherMeaning == null;
    }

    /** What changes its meaning, if the revisions match the same data by design and not only by chance. */
    Optional<String> clash() {
        return aligned && sameLength ? Optional.ofNullable(otherMeaning) : Optional.empty();
    }

    private void compare(Schema one, Schema other, String field) {
        require(wireType(one) == wireType(other));
        if (!AvroLogical.meaning(one).equals(AvroLogical.meaning(other))) {
            note(AvroResolution.describe(one), AvroResolution.describe(other));
        }
        switch (one.getType()) {
            case FIXED -> require(one.getFixedSize() == other.getFixedSize());
            case ENUM -> symbols(one.getEnumSymbols(), other.getEnumSymbols());
            case ARRAY -> pairs.add(one.getElementType(), other.getElementType(), field);
            case MAP -> pairs.add(one.getValueType(), other.getValueType(), field);
            case UNION -> branches(one.getTypes(), other.getTypes(), field);
            case RECORD -> {
                require(one.getFields().size() == other.getFields().size());
                fields(one.getFields(), other.getFields());
            }
            default -> {}
        }
    }

    private void fields(List<Schema.Field> ones, List<Schema.Field> others) {
        for (int i = 0; i < Math.min(ones.size(), others.size()); i++) {
            Schema.Field one = ones.get(i);
            Schema.Field other = others.get(i);
            if (!one.name().equals(other.name())
                    && !one.aliases().contains(other.name())
                    && !other.aliases().contains(one.name())) {
                note("field " + one.name(), "field " + other.name());
            }
            pairs.add(one.schema(), other.schema(), one.name());
        }
    }

    private void symbols(List<String> ones, List<String> others) {
        budget.spend(ones.size());
        for (int i = 0; i < Math.min(ones.size(), others.size()); i++) {
            if (!ones.get(i).equals(others.get(i))) {
                note("symbol " + ones.get(i), "symbol " + others.get(i));
            }
        }
    }

    private void branches(List<Schema> ones, List<Schema> others, String field) {
        for (int i = 0; i < Math.min(ones.size(), others.size()); i++) {
            Schema one = ones.get(i);
            Schema other = others.get(i);
            if (isNamed(one)
                    && isNamed(other)
                    && !resolution.namesMatch(one, other)
                    && !resolution.namesMatch(other, one)) {
                note(AvroResolution.describe(one), AvroResolution.describe(other));
            }
            pairs.add(one, other, field);
        }
    }

    private static boolean isNamed(Schema schema) {
        return switch (schema.getType()) {
            case RECORD, ENUM, FIXED -> true;
            default -> false;
        };
    }

    private static Schema.Type wireType(Schema schema) {
        return switch (schema.getType()) {
            case INT -> Schema.Type.LONG;
            case STRING -> Schema.Type.BYTES;
            default -> schema.getType();
        };
    }

    private void note(String one, String other) {
        if (otherMeaning == null) {
            otherMeaning = Mismatch.shorten(one) + " takes the place of " + Mismatch.shorten(other);
        }
    }

    private static void require(boolean aligned) {
        if (!aligned) {
            throw new Mismatch("is laid out differently");
        }
    }
}
