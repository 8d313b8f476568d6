package dev.sluice.server.sink.table;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import dev.sluice.server.sink.table.SchemaFields.Marked;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes JSON without building a tree, which can take fifty times the text's memory. A value that is read is null, a
 * String, Boolean, Long, {@link Numeral} or {@link Nested}. Bad text gives an IllegalArgumentException.
 */
final class Json {
    /** A table of names would be shared by all messages, and keep their names in memory. */
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
            .build();

    /** A number as the message spells it. */
    record Numeral(String text) {
        @Override
        public String toString() {
            return text;
        }
    }

    /** An object or an array, as text with no spaces. */
    record Nested(String text) {
        boolean isArray() {
            return text.startsWith("[");
        }
    }

    /** Begins on a value's first token, and ends on its last. */
    private interface Reading {
        void read(JsonParser json) throws IOException;
    }

    private Json() {}

    static void check(String text) {
        read(text, json -> {
            while (!json.getParsingContext().inRoot()) {
                json.nextToken();
            }
        });
    }

    static void forEachMember(String text, BiConsumer<String, @Nullable Object> action) {
        read(text, json -> {
            if (json.currentToken() != JsonToken.START_OBJECT) {
                throw new IllegalArgumentException("is not a JSON object");
            }
            while (json.nextToken() != JsonToken.END_OBJECT) {
                String name = json.currentName();
                json.nextToken();
                action.accept(name, value(json));
            }
        });
    }

    static void forEachItem(Nested array, Consumer<@Nullable Object> action) {
        read(array.text(), json -> {
            while (json.nextToken() != JsonToken.END_ARRAY) {
                action.accept(value(json));
            }
        });
    }

    /** Writes a value that was read here, or that a schema decoded. */
    static void write(Object value, Writer out) {
        try (JsonGenerator json = FACTORY.createGenerator(out)) {
            write(value, json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void write(@Nullable Object value, JsonGenerator json) throws IOException {
        if (value instanceof Map<?, ?> members) {
            json.writeStartObject();
            for (Map.Entry<?, ?> member : members.entrySet()) {
                json.writeFieldName(member.getKey().toString());
                write(member.getValue(), json);
            }
            json.writeEndObject();
        } else if (value instanceof List<?> items) {
            json.writeStartArray();
            for (Object item : items) {
                write(item, json);
            }
            json.writeEndArray();
        } else if (value instanceof BigDecimal || value instanceof Numeral || value instanceof Marked) {
            json.writeNumber(Numbers.text(value));
        } else if (value == null || value instanceof Number || value instanceof Boolean || value instanceof byte[]) {
            json.writeObject(value);
        } else {
            json.writeString(value.toString());
        }
    }

    private static void read(String text, Reading reading) {
        try (JsonParser json = new UniqueNames(FACTORY.createParser(text))) {
            if (json.nextToken() == null) {
                throw new IllegalArgumentException("is empty, which is not JSON");
            }
            reading.read(json);
            if (json.nextToken() != null) {
                throw new IllegalArgumentException("is not JSON: more follows its value");
            }
        } catch (JsonProcessingException e) {
            throw new IllegalArgumentException("is not JSON: " + e.getOriginalMessage(), e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static @Nullable Object value(JsonParser json) throws IOException {
        return switch (json.currentToken()) {
            case VALUE_NULL -> null;
            case VALUE_TRUE, VALUE_FALSE -> json.getBooleanValue();
            case VALUE_NUMBER_INT ->
                json.getNumberType() == JsonParser.NumberType.BIG_INTEGER
                        ? new Numeral(json.getText())
                        : (Object) json.getLongValue();
            case VALUE_NUMBER_FLOAT -> new Numeral(json.getText());
            case START_OBJECT, START_ARRAY -> nested(json);
            default -> json.getText();
        };
    }

    private static Nested nested(JsonParser json) throws IOException {
        StringWriter text = new StringWriter();
        try (JsonGenerator copy = FACTORY.createGenerator(text)) {
            copy.copyCurrentEvent(json);
            while (!copy.getOutputContext().inRoot()) {
                if (json.nextToken().isNumeric()) {
                    copy.writeNumber(json.getText());
                } else {
                    copy.copyCurrentEvent(json);
                }
            }
        }
        return new Nested(text.toString());
    }

    /** Refuses an object that has a name twice, since a database would keep one. It holds eight bytes for each name. */
    private static final class UniqueNames extends JsonParserDelegate {
        private static final long FNV_OFFSET = 0xcbf29ce484222325L;
        private static final long FNV_PRIME = 0x100000001b3L;

        /** Those of the names in all open objects, the innermost last. */
        private long[] hashes = new long[16];

        private int size;

        UniqueNames(JsonParser json) {
            super(json);
        }

        @Override
        public @Nullable JsonToken nextToken() throws IOException {
            int members = delegate.getParsingContext().getEntryCount();
            JsonToken token = delegate.nextToken();
            if (token == JsonToken.FIELD_NAME) {
                add(delegate.currentName());
            } else if (token == JsonToken.END_OBJECT) {
                checkAndForget(members);
            }
            return token;
        }

        private void add(String name) {
            long hash = FNV_OFFSET;
            for (int i = 0; i < name.length(); i++) {
                hash = (hash ^ name.charAt(i)) * FNV_PRIME;
            }
            hashes = size < hashes.length ? hashes : Arrays.copyOf(hashes, 2 * size);
            hashes[size++] = hash;
        }

        private void checkAndForget(int members) {
            int first = size - members;
            Arrays.sort(hashes, first, size);
            for (int i = first + 1; i < size; i++) {
                if (hashes[i] == hashes[i - 1]) {
                    throw new IllegalArgumentException("has an object with the same name twice");
                }
            }
            size = first;
        }
    }
}
