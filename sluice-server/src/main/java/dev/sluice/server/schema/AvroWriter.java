package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.avro.Schema;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.jspecify.annotations.Nullable;

/** Writes a {@linkplain AvroSchema.Branch datum} of one revision in the binary encoding of another. */
final class AvroWriter {
    private final Encoder out;
    private final AvroResolution resolution;
    private final AvroDefaults defaults;

    private AvroWriter(Encoder out, WorkBudget budget) {
        this.out = out;
        this.resolution = new AvroResolution(budget);
        this.defaults = new AvroDefaults(budget);
    }

    /** Throws {@link Mismatch} if the reader's schema cannot hold the datum as it was written. */
    static byte[] write(@Nullable Object datum, Schema writer, Schema reader, WorkBudget budget) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            new AvroWriter(EncoderFactory.get().directBinaryEncoder(bytes, null), budget).value(datum, writer, reader);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private void value(@Nullable Object datum, Schema writer, Schema reader) throws IOException {
        if (writer.isUnion()) {
            AvroSchema.Branch branch = datum == null ? AvroSchema.Branch.NULL : (AvroSchema.Branch) datum;
            value(branch.datum(), branch.type(), reader);
            return;
        }
        Schema type = resolution.readerOf(writer, reader);
        if (reader.isUnion()) {
            out.writeIndex(reader.getIndexNamed(type.getFullName()));
        }
        if (datum != null) {
            present(datum, writer, type);
        }
    }

    private void present(Object datum, Schema writer, Schema reader) throws IOException {
        switch (reader.getType()) {
            case BOOLEAN -> out.writeBoolean((Boolean) datum);
            case INT, LONG -> out.writeLong(((Number) datum).longValue());
            case FLOAT -> out.writeFloat(((Number) datum).floatValue());
            case DOUBLE -> out.writeDouble(((Number) datum).doubleValue());
            case STRING, BYTES -> {
                byte[] bytes = datum instanceof String text ? text.getBytes(UTF_8) : (byte[]) datum;
                if (reader.getType() == Schema.Type.STRING && datum instanceof byte[] && !Utf8.isWellFormed(bytes)) {
                    throw new Mismatch("is not UTF-8");
                }
                out.writeBytes(bytes);
            }
            case FIXED -> out.writeFixed((byte[]) datum);
            case ENUM -> out.writeEnum(resolution.ordinalOf((String) datum, reader));
            case ARRAY -> items((List<?>) datum, writer.getElementType(), reader.getElementType());
            case MAP -> entries((Map<?, ?>) datum, writer.getValueType(), reader.getValueType());
            case RECORD -> fields((Object[]) datum, writer, reader);
            case NULL, UNION -> throw new IllegalStateException("A value cannot be of type " + reader.getType());
        }
    }

    private void items(List<?> items, Schema writer, Schema reader) throws IOException {
        out.setItemCount(items.size());
        for (Object item : items) {
            value(item, writer, reader);
        }
        out.writeArrayEnd();
    }

    private void entries(Map<?, ?> entries, Schema writer, Schema reader) throws IOException {
        out.setItemCount(entries.size());
        for (Map.Entry<?, ?> entry : entries.entrySet()) {
            out.writeString((String) Objects.requireNonNull(entry.getKey()));
            value(entry.getValue(), writer, reader);
        }
        out.writeMapEnd();
    }

    private void fields(Object[] values, Schema writer, Schema reader) throws IOException {
        for (Schema.Field field : reader.getFields()) {
            try {
                Schema.Field source = resolution.sourceOf(field, writer);
                if (source == null) {
                    value(defaults.of(field), field.schema(), field.schema());
                } else {
                    value(values[source.pos()], source.schema(), field.schema());
                }
            } catch (Mismatch e) {
                throw e.in(field.name());
            }
        }
    }
}
