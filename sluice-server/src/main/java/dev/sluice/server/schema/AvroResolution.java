package dev.sluice.server.schema;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Avro's rules for which part of a reader's schema reads a part of a writer's. They look at one level only. Avro's own
 * code for this can take exponential time, and ignores logical types.
 */
final class AvroResolution {
    private final WorkBudget budget;

    AvroResolution(WorkBudget budget) {
        this.budget = budget;
    }

    /**
     * The reader's type itself, or the branch of it, that reads a type that is not a union.
     *
     * @throws Mismatch if there is none, or if it would give the values another meaning
     */
    Schema readerOf(Schema writer, Schema reader) {
        Schema found = reader.isUnion() ? branch(writer, reader) : reads(writer, reader) ? reader : null;
        if (found == null || !AvroLogical.meaning(found).equals(AvroLogical.meaning(writer))) {
            throw new Mismatch("is " + describe(writer) + " in one revision, which the other cannot read as "
                    + describe(found == null ? reader : found));
        }
        return found;
    }

    /**
     * The writer's field for a field of the reader's, or null if the default serves.
     *
     * @throws Mismatch if there is no default either
     */
    Schema.@Nullable Field sourceOf(Schema.Field field, Schema writer) {
        budget.spend(
                1 + field.aliases().size() + WorkBudget.weightOf(field.name().length()));
        Schema.Field found = writer.getField(field.name());
        for (String alias : field.aliases()) {
            Schema.Field aliased = writer.getField(alias);
            if (aliased != null && found != null && aliased.pos() != found.pos()) {
                throw new Mismatch("has aliases that match several fields of another revision");
            }
            found = aliased == null ? found : aliased;
        }
        if (found == null && !field.hasDefaultValue()) {
            throw new Mismatch("is added or removed, and has no default");
        }
        return found;
    }

    /** The place of a writer's symbol in the reader's enum. */
    int ordinalOf(String symbol, Schema reader) {
        budget.spend(1 + WorkBudget.weightOf(symbol.length()));
        String known = reader.hasEnumSymbol(symbol) ? symbol : reader.getEnumDefault();
        if (known == null) {
            throw new Mismatch("has the symbol " + Mismatch.quote(symbol) + " in one revision only, and no default");
        }
        return reader.getEnumOrdinal(known);
    }

    private @Nullable Schema branch(Schema writer, Schema union) {
        List<Schema> branches = union.getTypes();
        Integer namesake = union.getIndexNamed(writer.getFullName());
        if (namesake != null && reads(writer, branches.get(namesake))) {
            return branches.get(namesake);
        }
        for (Schema branch : branches) {
            budget.spend(1);
            if (reads(writer, branch)) {
                return branch;
            }
        }
        return null;
    }

    private boolean reads(Schema writer, Schema reader) {
        Schema.Type from = writer.getType();
        return switch (reader.getType()) {
            case LONG -> from == Schema.Type.LONG || from == Schema.Type.INT;
            case FLOAT -> from == Schema.Type.FLOAT || from == Schema.Type.LONG || from == Schema.Type.INT;
            case DOUBLE ->
                from == Schema.Type.DOUBLE
                        || from == Schema.Type.FLOAT
                        || from == Schema.Type.LONG
                        || from == Schema.Type.INT;
            case STRING, BYTES -> from == Schema.Type.STRING || from == Schema.Type.BYTES;
            case RECORD, ENUM -> from == reader.getType() && namesMatch(writer, reader);
            case FIXED ->
                from == Schema.Type.FIXED
                        && writer.getFixedSize() == reader.getFixedSize()
                        && namesMatch(writer, reader);
            default -> from == reader.getType();
        };
    }

    boolean namesMatch(Schema writer, Schema reader) {
        budget.spend(WorkBudget.weightOf(writer.getName().length()));
        if (writer.getName().equals(reader.getName())) {
            return true;
        }
        Set<String> aliases = reader.getAliases();
        budget.spend(aliases.size());
        return aliases.contains(writer.getFullName());
    }

    static String describe(Schema schema) {
        String meaning = AvroLogical.meaning(schema);
        String type = schema.getType().name().toLowerCase(Locale.ROOT);
        return Mismatch.shorten(
                switch (schema.getType()) {
                    case RECORD, ENUM -> type + " " + schema.getName();
                    case FIXED -> (meaning + " fixed " + schema.getName()).strip() + " of " + schema.getFixedSize();
                    default -> meaning.isEmpty() ? type : meaning;
                });
    }
}
