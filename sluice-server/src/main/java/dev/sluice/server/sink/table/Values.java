package dev.sluice.server.sink.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.base.Utf8;
import dev.sluice.server.sink.export.ConversionLimiter;
import dev.sluice.server.sink.export.Rejection;
import dev.sluice.server.sink.table.Table.Column;
import dev.sluice.server.sink.table.Table.ColumnType;
import dev.sluice.server.sink.table.Table.Kind;
import java.io.Writer;
import java.time.DateTimeException;
import java.time.temporal.Temporal;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Converts one message's values for their columns by BigQuery's rules, alike for every database. */
final class Values {
    private static final int MOST_DIMENSIONS = 6;

    private final boolean bytesAreBase64;
    private final ConsumerRecord<byte[], byte[]> record;
    /** How many characters of JSON and array text have been made. */
    private long made;
    /** The most that may be made. It is zero until it is needed. */
    private long limit;

    /** @param bytesAreBase64 whether the message is JSON with no schema, which has no other way to give bytes */
    Values(boolean bytesAreBase64, ConsumerRecord<byte[], byte[]> record) {
        this.bytesAreBase64 = bytesAreBase64;
        this.record = record;
    }

    /** Visits the members of a message that is a JSON object. */
    static void forEachMember(byte[] data, BiConsumer<String, @Nullable Object> action) {
        try {
            Json.forEachMember(withoutByteOrderMark(utf8(data)), action);
        } catch (IllegalArgumentException e) {
            throw new Rejection("the message " + Ascii.truncate(String.valueOf(e.getMessage()), 200, "..."));
        }
    }

    /** Gives null or what {@link ColumnType#storage} does, or throws {@link Rejection}. */
    @Nullable
    Object convert(Column column, @Nullable Object value) {
        try {
            if (value == null || !column.array()) {
                return value == null ? null : scalar(column.type(), value);
            }
            Text array = newText();
            array(column.type(), value, array, 1);
            return array.toString();
        } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
            throw new Rejection(column.cannotHold(Ascii.truncate(String.valueOf(e.getMessage()), 200, "...")));
        }
    }

    /** A converted value as PostgreSQL reads it. */
    static String text(Object value) {
        if (value instanceof byte[] bytes) {
            return "\\x" + HexFormat.of().formatHex(bytes);
        }
        return value instanceof Temporal ? Times.text(value) : value.toString();
    }

    private Object scalar(ColumnType type, Object value) {
        Object converted =
                switch (type.kind()) {
                    case BYTES -> bytes(value);
                    case TEXT -> asText(value);
                    case TEXT_OR_NUMBER -> Numbers.isNumber(value) ? Numbers.number(value) : asText(value);
                    case TIME_TEXT -> value instanceof Temporal ? Times.text(value) : asText(string(value));
                    case JSON -> asJson(value);
                    case INTEGER -> Numbers.integer(value);
                    case NUMBER -> Numbers.number(value);
                    case BOOLEAN -> bool(value);
                    case DATE -> Times.date(value);
                    case TIME -> Times.time(value);
                    case DATETIME -> Times.dateTime(value);
                    case TIMESTAMP -> Times.timestamp(value);
                };
        return type.storage().apply(converted);
    }

    private void array(ColumnType type, Object value, Text out, int dimension) {
        if (!isList(value) || dimension > MOST_DIMENSIONS) {
            throw new IllegalArgumentException("is not an array of up to " + MOST_DIMENSIONS + " dimensions");
        }
        out.add("{");
        int start = out.length();
        Consumer<@Nullable Object> each = item -> {
            out.add(out.length() == start ? "" : ",");
            if (item == null) {
                out.add("NULL");
            } else if (isList(item) && type.kind() != Kind.TEXT && type.kind() != Kind.JSON) {
                array(type, item, out, dimension + 1);
            } else {
                out.addQuoted(text(scalar(type, item)), type.kind() != Kind.INTEGER && type.kind() != Kind.NUMBER);
            }
        };
        if (value instanceof List<?> items) {
            items.forEach(each);
        } else {
            Json.forEachItem((Json.Nested) value, each);
        }
        out.add("}");
    }

    private static boolean isList(Object value) {
        return value instanceof List || (value instanceof Json.Nested nested && nested.isArray());
    }

    private byte[] bytes(Object value) {
        if (value instanceof byte[] bytes) {
            return bytes;
        } else if (!bytesAreBase64) {
            throw new IllegalArgumentException("is not bytes in the topic's schema");
        }
        return Base64.getDecoder().decode(string(value).replace('-', '+').replace('_', '/'));
    }

    private String asText(Object value) {
        if (value instanceof byte[] bytes) {
            return utf8(bytes);
        } else if (value instanceof Map || value instanceof List || value instanceof Json.Nested) {
            return asJson(value);
        }
        return value instanceof Number ? Numbers.text(value) : wellFormed(value.toString());
    }

    /** As in BigQuery, a string is taken to be JSON text. */
    private String asJson(Object value) {
        if (value instanceof String || value instanceof byte[]) {
            String text = withoutByteOrderMark(asText(value));
            Json.check(text);
            return text;
        } else if (value instanceof Json.Nested nested) {
            return wellFormed(nested.text());
        }
        Text json = newText();
        Json.write(value, json);
        return wellFormed(json.toString());
    }

    private static boolean bool(Object value) {
        if (value instanceof Boolean truth) {
            return truth;
        }
        boolean scalar = value instanceof String
                || value instanceof Long
                || value instanceof Integer
                || value instanceof SchemaFields.Marked;
        return switch (scalar ? Ascii.toLowerCase(value.toString()) : "") {
            case "true", "1" -> true;
            case "false", "0" -> false;
            default -> throw new IllegalArgumentException("is neither true nor false");
        };
    }

    private static String string(Object value) {
        if (value instanceof String text) {
            return text;
        }
        throw new IllegalArgumentException("is not a string");
    }

    private static String utf8(byte[] bytes) {
        if (!Utf8.isWellFormed(bytes)) {
            throw new IllegalArgumentException("is not UTF-8");
        }
        return new String(bytes, UTF_8);
    }

    private static String withoutByteOrderMark(String text) {
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
    }

    /** JSON can spell half of a surrogate pair, which encoding would turn into a question mark. */
    private static String wellFormed(String text) {
        var unused = Utf8.encodedLength(text);
        return text;
    }

    private Text newText() {
        limit = limit > 0 ? limit : ConversionLimiter.outputLimit(record);
        return new Text();
    }

    /** Text that is being made, within the message's limit. */
    private final class Text extends Writer {
        private final StringBuilder text = new StringBuilder();

        int length() {
            return text.length();
        }

        void add(String more) {
            count(more.length());
            text.append(more);
        }

        void addQuoted(String item, boolean quoted) {
            if (!quoted) {
                add(item);
                return;
            }
            add("\"");
            for (int i = 0; i < item.length(); i++) {
                char next = item.charAt(i);
                add(next == '"' || next == '\\' ? "\\" : "");
                count(1);
                text.append(next);
            }
            add("\"");
        }

        @Override
        public void write(char[] more, int from, int length) {
            count(length);
            text.append(more, from, length);
        }

        private void count(int more) {
            made += more;
            if (made > limit) {
                throw new IllegalArgumentException(
                        "is longer than the " + limit + " characters that a message of its size may become");
            }
        }

        @Override
        public void flush() {}

        @Override
        public void close() {}

        @Override
        public String toString() {
            return text.toString();
        }
    }
}
