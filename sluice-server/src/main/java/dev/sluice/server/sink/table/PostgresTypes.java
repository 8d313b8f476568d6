package dev.sluice.server.sink.table;

import com.google.common.base.Utf8;
import dev.sluice.server.sink.table.Table.ColumnType;
import dev.sluice.server.sink.table.Table.Kind;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.Temporal;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** PostgreSQL's types, and the values that it would round or cut without an error. It refuses an overflow by itself. */
final class PostgresTypes {
    /** The modifier of a type that has none. */
    private static final int NONE = -1;
    /** The modifiers of numbers and strings are stored with this added. */
    private static final int HEADER = 4;

    private static final int MICROS = 6;
    private static final int NAME_BYTES = 63;

    private PostgresTypes() {}

    /**
     * @param name of the base type, or of an array's elements
     * @param modifier as the catalogue stores the length or precision
     */
    static ColumnType of(String name, int modifier) {
        int digits = modifier == NONE ? MICROS : modifier;
        return switch (name) {
            case "bytea" -> new ColumnType(Kind.BYTES, value -> value);
            case "json", "jsonb" -> new ColumnType(Kind.JSON, value -> value);
            case "bool" -> new ColumnType(Kind.BOOLEAN, value -> value);
            case "int2", "int4", "int8" -> new ColumnType(Kind.INTEGER, value -> value);
            case "oid" -> new ColumnType(Kind.INTEGER, refusing(value -> (Long) value < 0, "is negative"));
            case "numeric" -> new ColumnType(Kind.NUMBER, modifier == NONE ? Numbers::text : numeric(scale(modifier)));
            case "money" -> new ColumnType(Kind.NUMBER, value -> Numbers.text(Numbers.decimal(value)));
            case "float4" -> new ColumnType(Kind.NUMBER, value -> Numbers.text(Numbers.toFloat((Number) value)));
            case "float8" -> new ColumnType(Kind.NUMBER, value -> Numbers.text(Numbers.toDouble((Number) value)));
            case "date" -> new ColumnType(Kind.DATE, Times::text);
            case "time" -> new ColumnType(Kind.TIME, time(digits));
            case "timestamp" -> new ColumnType(Kind.DATETIME, time(digits));
            case "timestamptz" -> new ColumnType(Kind.TIMESTAMP, time(digits));
            case "timetz" -> new ColumnType(Kind.TIME_TEXT, timeText(digits));
            case "interval", "tsrange", "tstzrange", "tsmultirange", "tstzmultirange" ->
                new ColumnType(Kind.TIME_TEXT, timeText(MICROS));
            case "varchar", "bpchar" -> characters(modifier == NONE ? Integer.MAX_VALUE : modifier - HEADER);
            case "name" -> bytes(NAME_BYTES);
            case "char" -> bytes(1);
            default -> characters(Integer.MAX_VALUE);
        };
    }

    /**
     * For a type whose rounding depends on the database's settings or its parser: SQL that is true if the text {@code v} would
     * change.
     *
     * @param sql the type with its modifier
     */
    static Optional<String> changeTest(String name, int modifier, String sql, boolean array) {
        String brackets = array ? "[]" : "";
        if (name.equals("money")) {
            return Optional.of("v::money%1$s::numeric%1$s <> v::numeric%1$s".formatted(brackets));
        }
        return name.equals("interval") && modifier != NONE
                ? Optional.of("v::%2$s%1$s <> v::interval%1$s".formatted(brackets, sql))
                : Optional.empty();
    }

    /** The low 11 bits, with a sign. */
    private static int scale(int modifier) {
        return (modifier - HEADER) << 21 >> 21;
    }

    private static UnaryOperator<Object> numeric(int scale) {
        return value -> {
            if (value instanceof Double given && !Double.isFinite(given)) {
                return given.toString();
            }
            BigDecimal number = Numbers.decimal(value);
            if (!Numbers.fitsScale(number, scale)) {
                throw new IllegalArgumentException("would be rounded to " + scale + " decimal places");
            }
            return Numbers.text(number);
        };
    }

    private static UnaryOperator<Object> time(int digits) {
        return value -> {
            Times.requireDigits((Temporal) value, digits);
            return value instanceof Instant ? value : Times.text(value);
        };
    }

    private static UnaryOperator<Object> timeText(int digits) {
        Pattern tooPrecise = Pattern.compile("\\.\\d{" + digits + "}0*+[1-9]");
        return value -> {
            if (tooPrecise.matcher((String) value).find()) {
                throw Times.tooPrecise(digits);
            }
            return value;
        };
    }

    /** PostgreSQL would cut off spaces at the end to make a string fit. */
    private static ColumnType characters(int most) {
        return text(
                text -> text.length() > most && text.codePointCount(0, text.length()) > most,
                "is longer than " + most + " characters");
    }

    private static ColumnType bytes(int most) {
        return text(text -> Utf8.encodedLength(text) > most, "is longer than " + most + " bytes");
    }

    private static ColumnType text(Predicate<String> tooLong, String problem) {
        return new ColumnType(Kind.TEXT, value -> {
            String text = (String) value;
            if (text.indexOf(0) >= 0) {
                throw new IllegalArgumentException("has a NUL character, which PostgreSQL holds only in bytea");
            } else if (tooLong.test(text)) {
                throw new IllegalArgumentException(problem);
            }
            return text;
        });
    }

    private static UnaryOperator<Object> refusing(Predicate<Object> unfit, String problem) {
        return value -> {
            if (unfit.test(value)) {
                throw new IllegalArgumentException(problem);
            }
            return value;
        };
    }
}
