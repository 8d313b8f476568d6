package dev.sluice.server.export.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import com.google.common.base.Ascii;
import com.google.common.base.Utf8;
import dev.sluice.server.export.Rejection;
import dev.sluice.server.export.table.Table.Column;
import dev.sluice.server.export.table.Table.Kind;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;
import java.time.temporal.TemporalAccessor;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Converts a message's values for columns by BigQuery's rules, alike for every database. */
final class Values {
    private static final ObjectMapper JSON = JsonMapper.builder(JsonFactory.builder()
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
                    .build())
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS, DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .addModule(new SimpleModule().addSerializer(Temporal.class, ToStringSerializer.instance))
            .build();

    private static final DateTimeFormatter READ_TIME = new DateTimeFormatterBuilder()
            .append(DateTimeFormatter.ISO_LOCAL_DATE)
            .optionalStart()
            .appendLiteral('T')
            .append(DateTimeFormatter.ISO_LOCAL_TIME)
            .optionalEnd()
            .appendPattern("[ ]['UTC'][XXX][X]")
            .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
            .toFormatter(Locale.ROOT)
            .withResolverStyle(ResolverStyle.STRICT);
    /** Of one width, so that SQLite sorts it. */
    private static final DateTimeFormatter WRITE_TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd'T'HH:mm:ss.SSSSSS", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private static final Set<String> NOT_FINITE = Set.of("NaN", "Infinity", "-Infinity");
    private static final int LONGEST_NUMBER = 1000;

    private Values() {}

    /** The members of a JSON object. */
    static Map<?, ?> fields(byte[] data) {
        try {
            if (parse(utf8(data)) instanceof Map<?, ?> fields) {
                return fields;
            }
        } catch (IllegalArgumentException e) {
            throw new Rejection("the message " + e.getMessage());
        }
        throw new Rejection("the message is not a JSON object");
    }

    /** Gives null, a byte[], String, Long, Boolean or Instant, or throws {@link Rejection}. */
    static @Nullable Object convert(Column column, @Nullable Object value) {
        try {
            return value == null ? null : column.array() ? array(column.type(), value) : scalar(column.type(), value);
        } catch (IllegalArgumentException | ArithmeticException | DateTimeException e) {
            throw new Rejection("column " + column.name() + " (" + column.declared() + ") cannot hold the value: "
                    + Ascii.truncate(String.valueOf(e.getMessage()), 200, "..."));
        }
    }

    /** A converted value as PostgreSQL reads it. */
    static String text(Object value) {
        if (value instanceof byte[] bytes) {
            return "\\x" + HexFormat.of().formatHex(bytes);
        }
        return value instanceof Instant time ? WRITE_TIME.format(time) + "Z" : value.toString();
    }

    private static String array(Kind type, Object value) {
        if (!(value instanceof List<?> items)) {
            throw new IllegalArgumentException("is not an array");
        }
        return items.stream()
                .map(item -> item == null
                        ? "NULL"
                        : '"' + text(scalar(type, item)).replace("\\", "\\\\").replace("\"", "\\\"") + '"')
                .collect(Collectors.joining(",", "{", "}"));
    }

    private static Object scalar(Kind type, Object value) {
        return switch (type) {
            case BYTES -> value instanceof byte[] ? value : Base64.getDecoder().decode(string(value));
            case TEXT -> asText(value);
            case JSON -> asJson(value);
            case INTEGER -> integer(value);
            case NUMBER ->
                NOT_FINITE.contains(value.toString())
                        ? value.toString()
                        : decimal(value).toString();
            case BOOLEAN -> bool(value);
            case DATE -> date(value).toString();
            case TIME -> DateTimeFormatter.ISO_LOCAL_TIME.format(timeOfDay(value));
            case DATETIME -> WRITE_TIME.format(instant(value));
            case TIMESTAMP -> instant(value);
        };
    }

    private static String asText(Object value) {
        if (value instanceof byte[] bytes) {
            return utf8(bytes);
        }
        return wellFormed(value instanceof Map || value instanceof List ? write(value) : value.toString());
    }

    /** As in BigQuery, a string is taken to be JSON text. */
    private static String asJson(Object value) {
        if (value instanceof String || value instanceof byte[]) {
            String text = asText(value);
            parse(text);
            return text;
        }
        return wellFormed(write(value));
    }

    private static long integer(Object value) {
        if (value instanceof Long || value instanceof Integer) {
            return ((Number) value).longValue();
        }
        try {
            return decimal(value).longValueExact();
        } catch (ArithmeticException e) {
            throw new IllegalArgumentException("is not a whole number of 64 bits", e);
        }
    }

    private static BigDecimal decimal(Object value) {
        String text = value.toString();
        if (text.length() > LONGEST_NUMBER) {
            throw new IllegalArgumentException("is too long for a number");
        }
        try {
            return new BigDecimal(text);
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException("is not a number", e);
        }
    }

    private static boolean bool(Object value) {
        return switch (value.toString()) {
            case "true" -> true;
            case "false" -> false;
            default -> throw new IllegalArgumentException("is neither true nor false");
        };
    }

    private static LocalDate date(Object value) {
        if (value instanceof LocalDate date) {
            return date;
        }
        return value instanceof Number ? LocalDate.ofEpochDay(integer(value)) : LocalDate.parse(string(value));
    }

    private static LocalTime timeOfDay(Object value) {
        if (value instanceof LocalTime time) {
            return time;
        }
        return value instanceof Number
                ? LocalTime.ofNanoOfDay(Math.multiplyExact(integer(value), 1000))
                : LocalTime.parse(string(value));
    }

    /** A time without a zone is in UTC. */
    private static Instant instant(Object value) {
        Instant time;
        if (value instanceof Instant given) {
            time = given;
        } else if (value instanceof Number) {
            time = Instant.EPOCH.plus(integer(value), ChronoUnit.MICROS);
        } else {
            String text = value instanceof Temporal ? value.toString() : string(value);
            TemporalAccessor parsed = READ_TIME.parse(text.replaceFirst("^(.{10}) (?=\\d)", "$1T"));
            time = LocalDateTime.from(parsed)
                    .toInstant(
                            parsed.isSupported(ChronoField.OFFSET_SECONDS) ? ZoneOffset.from(parsed) : ZoneOffset.UTC);
        }
        int year = time.atOffset(ZoneOffset.UTC).getYear();
        if (year < 1 || year > 9999) {
            throw new IllegalArgumentException("is outside the years 1 to 9999");
        }
        return time;
    }

    private static String string(Object value) {
        if (value instanceof String text) {
            return text;
        }
        throw new IllegalArgumentException("is of another type");
    }

    private static String utf8(byte[] bytes) {
        if (!Utf8.isWellFormed(bytes)) {
            throw new IllegalArgumentException("is not UTF-8");
        }
        return new String(bytes, UTF_8);
    }

    /** JSON can spell half of a surrogate pair, which encoding would turn into a question mark. */
    private static String wellFormed(String text) {
        var unused = Utf8.encodedLength(text);
        return text;
    }

    private static @Nullable Object parse(String text) {
        try {
            return JSON.readValue(text.startsWith("\uFEFF") ? text.substring(1) : text, Object.class);
        } catch (JsonProcessingException e) {
            throw new IllegalArgumentException("is not JSON: " + e.getOriginalMessage(), e);
        }
    }

    private static String write(Object value) {
        try {
            return JSON.writeValueAsString(value);
        } catch (JsonProcessingException e) {
            throw new IllegalArgumentException(e.getOriginalMessage(), e);
        }
    }
}
