package dev.sluice.server.schema;

import com.google.common.collect.Lists;
import com.google.pubsub.v1.Encoding;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** An Avro schema. */
public final class AvroSchema extends MessageSchema {
    private final Schema schema;
    private final boolean hasLogicalTypes;

    /**
     * A union's value in a datum, which is a message as it was written. In a datum a record is an array of its values, an
     * enum's value is a String, a union's null is plain null, and no logical type is converted.
     */
    record Branch(Schema type, @Nullable Object datum) {
        static final Branch NULL = new Branch(Schema.create(Schema.Type.NULL), null);

        static @Nullable Branch of(Schema type, @Nullable Object datum) {
            return datum == null ? null : new Branch(type, datum);
        }
    }

    /**
     * A message's top-level fields.
     *
     * @param type the record that has them, which is one of the branches if the schema is a union
     */
    public record Fields(Schema type, Map<String, @Nullable Object> values) {}

    AvroSchema(String definition) {
        AvroText text = new AvroText(definition);
        this.schema = text.schema();
        this.hasLogicalTypes = text.hasLogicalTypes();
    }

    public Schema avro() {
        return schema;
    }

    @Override
    public boolean check(byte[] data, Encoding encoding) {
        read(data, encoding, WorkBudget.forChecking(data), false);
        return true;
    }

    @Override
    Map<String, @Nullable Object> fields(byte[] data, Encoding encoding) {
        return record(data, encoding).values();
    }

    Fields record(byte[] data, Encoding encoding) {
        WorkBudget budget = WorkBudget.forDecoding(data);
        Object datum = read(data, encoding, budget, true);
        if (plain(datum, schema, budget) instanceof RecordValue record) {
            return new Fields(datum instanceof Branch branch ? branch.type() : schema, new LinkedHashMap<>(record));
        }
        throw new Mismatch("has no fields, because its schema is not a record");
    }

    /** The message in the binary encoding of the reader's schema. */
    @SuppressWarnings("ReferenceEquality") // Comparing schemas by their content would cost more than it saves.
    byte[] binary(byte[] data, Encoding encoding, Schema reader) {
        if (encoding == Encoding.BINARY && reader == schema) {
            check(data, encoding);
            return data;
        }
        return AvroWriter.write(
                read(data, encoding, WorkBudget.forDecoding(data), true), schema, reader, WorkBudget.forDecoding(data));
    }

    @Override
    public Optional<String> conflictWith(MessageSchema other) {
        return new AvroCompatibility(schema, ((AvroSchema) other).schema).conflict();
    }

    @Override
    public Optional<String> binaryClashWith(MessageSchema other) {
        return new AvroLayout(schema, ((AvroSchema) other).schema).clash();
    }

    @Override
    boolean readsAllAlike(MessageSchema other, Encoding encoding) {
        Schema theirs = ((AvroSchema) other).schema;
        return encoding == Encoding.BINARY
                ? new AvroLayout(schema, theirs).readAlike()
                : new AvroCompatibility(schema, theirs).readJsonAlike();
    }

    @Override
    boolean readsAlike(MessageSchema other, byte[] data, Encoding encoding) {
        return SameValues.test(decode(data, encoding), ((AvroSchema) other).decode(data, encoding), value -> false);
    }

    @Override
    boolean isSelfDescribing(Encoding encoding) {
        return encoding == Encoding.JSON && !hasLogicalTypes;
    }

    private @Nullable Object read(byte[] data, Encoding encoding, WorkBudget budget, boolean keep) {
        return encoding == Encoding.BINARY
                ? AvroBinary.read(data, schema, budget, keep)
                : AvroJson.read(data, schema, budget, keep);
    }

    private @Nullable Object decode(byte[] data, Encoding encoding) {
        WorkBudget budget = WorkBudget.forDecoding(data);
        return plain(read(data, encoding, budget, true), schema, budget);
    }

    /** Turns a datum into the values that {@link #fields} gives. It reuses the datum's arrays, lists and maps. */
    @SuppressWarnings("unchecked") // The readers build these lists and maps.
    private static @Nullable Object plain(@Nullable Object datum, Schema type, WorkBudget budget) {
        if (datum == null) {
            return null;
        }
        switch (type.getType()) {
            case UNION -> {
                return plain(((Branch) datum).datum(), ((Branch) datum).type(), budget);
            }
            case INT, LONG -> {
                return AvroLogical.convert(type, (Number) datum);
            }
            case BYTES, FIXED -> {
                Object value = AvroLogical.convert(type, (byte[]) datum);
                // Written out, a decimal of one byte can have as many digits as its scale.
                budget.spend(value instanceof BigDecimal decimal ? WorkBudget.weightOf(Math.abs(decimal.scale())) : 0);
                return value;
            }
            case RECORD -> {
                @Nullable Object[] values = (Object[]) datum;
                for (Schema.Field field : type.getFields()) {
                    budget.spend(WorkBudget.weightOf(field.name().length()));
                    values[field.pos()] = plain(values[field.pos()], field.schema(), budget);
                }
                return new RecordValue(Lists.transform(type.getFields(), Schema.Field::name), values);
            }
            case ENUM -> {
                String symbol = (String) datum;
                budget.spend(WorkBudget.weightOf(symbol.length()));
                return new EnumValue(symbol, type.getEnumOrdinal(symbol));
            }
            case ARRAY ->
                ((List<@Nullable Object>) datum).replaceAll(item -> plain(item, type.getElementType(), budget));
            case MAP ->
                ((Map<String, @Nullable Object>) datum)
                        .replaceAll((key, item) -> plain(item, type.getValueType(), budget));
            default -> {}
        }
        return datum;
    }
}
