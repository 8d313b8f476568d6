package dev.sluice.server.schema;

import com.google.common.base.Throwables;
import com.google.pubsub.v1.Encoding;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericEnumSymbol;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.IndexedRecord;
import org.apache.avro.io.DecoderFactory;
import org.jspecify.annotations.Nullable;

/** An Avro schema. */
public final class AvroSchema implements MessageSchema {
    /** The fast reader loads the Java classes that a schema names, which a client must not be able to ask for. */
    private static final GenericData PLAIN = new GenericData().setFastReaderEnabled(false);

    private static final GenericData LOGICAL = withLogicalTypes();

    private final Schema schema;
    private final AvroBinary binary;
    private final GenericDatumReader<Object> logical;

    private AvroSchema(Schema schema) {
        this.schema = schema;
        this.binary = new AvroBinary(schema);
        this.logical = new GenericDatumReader<>(schema, schema, LOGICAL);
    }

    static AvroSchema parse(String definition) {
        try {
            return new AvroSchema(new Schema.Parser().parse(definition));
        } catch (RuntimeException e) {
            throw new IllegalArgumentException(Throwables.getRootCause(e).getMessage(), e);
        }
    }

    public Schema avro() {
        return schema;
    }

    @Override
    public void check(byte[] data, Encoding encoding) {
        if (encoding == Encoding.BINARY) {
            binary.check(data);
        } else {
            JsonText.read(data, json -> AvroJson.check(json, schema));
        }
    }

    @Override
    public Map<String, @Nullable Object> fields(byte[] data, Encoding encoding) {
        if (read(logical, data, encoding) instanceof IndexedRecord record) {
            return fieldsOf(record);
        }
        throw new Mismatch("has no fields, because its schema is not a record");
    }

    @Override
    public Optional<String> conflictWith(MessageSchema other) {
        Schema theirs = ((AvroSchema) other).schema;
        return Stream.of(
                        SchemaCompatibility.checkReaderWriterCompatibility(schema, theirs),
                        SchemaCompatibility.checkReaderWriterCompatibility(theirs, schema))
                .flatMap(pair -> pair.getResult().getIncompatibilities().stream()
                        .map(found -> describe(pair.getReader(), found)))
                .findFirst();
    }

    /** Data that has passed {@link #check}, as the reader's schema sees it, with no logical type converted. */
    @Nullable
    Object datum(byte[] data, Encoding encoding, Schema reader) {
        return read(new GenericDatumReader<>(schema, reader, PLAIN), data, encoding);
    }

    private @Nullable Object read(GenericDatumReader<Object> reader, byte[] data, Encoding encoding) {
        try {
            return reader.read(
                    null,
                    encoding == Encoding.BINARY
                            ? DecoderFactory.get().binaryDecoder(data, null)
                            : DecoderFactory.get().jsonDecoder(schema, new ByteArrayInputStream(data)));
        } catch (IOException | RuntimeException e) {
            throw new Mismatch("cannot be decoded: " + e.getMessage());
        }
    }

    private static String describe(Schema reader, SchemaCompatibility.Incompatibility found) {
        if (found.getType() == SchemaCompatibility.SchemaIncompatibilityType.READER_FIELD_MISSING_DEFAULT_VALUE) {
            return "field " + found.getMessage() + " is added or removed, and has no default";
        }
        String[] steps = found.getLocation().split("/", 4);
        return steps.length > 2 && steps[1].equals("fields") && reader.getType() == Schema.Type.RECORD
                ? "field " + reader.getFields().get(Integer.parseInt(steps[2])).name() + ": " + found.getMessage()
                : found.getMessage();
    }

    private static Map<String, @Nullable Object> fieldsOf(IndexedRecord record) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (Schema.Field field : record.getSchema().getFields()) {
            fields.put(field.name(), plain(record.get(field.pos())));
        }
        return fields;
    }

    private static @Nullable Object plain(@Nullable Object value) {
        if (value instanceof CharSequence || value instanceof GenericEnumSymbol || value instanceof UUID) {
            return value.toString();
        } else if (value instanceof ByteBuffer buffer) {
            byte[] bytes = new byte[buffer.remaining()];
            buffer.get(bytes);
            return bytes;
        } else if (value instanceof GenericFixed fixed) {
            return fixed.bytes();
        } else if (value instanceof IndexedRecord record) {
            return fieldsOf(record);
        } else if (value instanceof Collection<?> items) {
            List<@Nullable Object> list = new ArrayList<>(items.size());
            items.forEach(item -> list.add(plain(item)));
            return list;
        } else if (value instanceof Map<?, ?> entries) {
            Map<String, @Nullable Object> map = new LinkedHashMap<>();
            entries.forEach((key, item) -> map.put(key.toString(), plain(item)));
            return map;
        }
        return value;
    }

    private static GenericData withLogicalTypes() {
        GenericData data = new GenericData().setFastReaderEnabled(false);
        Stream.of(
                        new Conversions.DecimalConversion(),
                        new Conversions.UUIDConversion(),
                        new TimeConversions.DateConversion(),
                        new TimeConversions.TimeMillisConversion(),
                        new TimeConversions.TimeMicrosConversion(),
                        new TimeConversions.TimestampMillisConversion(),
                        new TimeConversions.TimestampMicrosConversion(),
                        new TimeConversions.LocalTimestampMillisConversion(),
                        new TimeConversions.LocalTimestampMicrosConversion())
                .forEach(data::addLogicalTypeConversion);
        return data;
    }
}
