package dev.sluice.server.sink.table;

import dev.sluice.server.sink.table.Table.ColumnType;
import dev.sluice.server.sink.table.Table.Kind;
import java.math.BigDecimal;
import java.time.temporal.Temporal;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * SQLite takes any words as a type. They tell Sluice what the column is meant for, and by other rules they give SQLite an
 * affinity, which can turn text into a number and a number into a double.
 */
final class SqliteTypes {
    private enum Affinity {
        /** Values stay as they are given, or become text. */
        NONE,
        NUMERIC,
        REAL
    }

    /** The first that is found in the words decides. */
    private static final List<Map.Entry<Pattern, Kind>> KINDS = List.of(
            kind("BLOB|BYTE(?!INT)|BINARY(?!_)", Kind.BYTES),
            kind("JSON", Kind.JSON),
            kind("BOOL", Kind.BOOLEAN),
            kind("TIMESTAMP", Kind.TIMESTAMP),
            kind("DATETIME", Kind.DATETIME),
            kind("DATE", Kind.DATE),
            kind("TIME", Kind.TIME),
            kind("(?<!PO)INT(EGER)?(?![A-Z])", Kind.INTEGER),
            kind("REAL|FLOA|DOUB|(?<!E)NUM|DEC|MONEY", Kind.NUMBER));

    private static final List<Map.Entry<Pattern, Affinity>> AFFINITIES = List.of(
            Map.entry(Pattern.compile("INT"), Affinity.NUMERIC),
            Map.entry(Pattern.compile("CHAR|CLOB|TEXT|BLOB|^$"), Affinity.NONE),
            Map.entry(Pattern.compile("REAL|FLOA|DOUB"), Affinity.REAL));

    /** Text that a numeric affinity converts. SQLite may read no further than a NUL. */
    private static final Pattern NUMERAL =
            Pattern.compile("\\s*+[+-]?+(\\d++\\.?+\\d*+|\\.\\d++)([eE][+-]?+\\d++)?+\\s*+(\\z|\\x00)");

    /** Text that is read back the same from the number that it becomes, if it has up to 15 digits. */
    private static final Pattern PLAIN_FRACTION = Pattern.compile("-?([1-9]\\d*\\.\\d*|0\\.(?!0000)\\d*)[1-9]");

    private static final Pattern PLAIN_INTEGER = Pattern.compile("0|-?[1-9]\\d{0,18}");
    private static final int LONGEST_PLAIN_FRACTION = 16;
    private static final BigDecimal LEAST_LONG = BigDecimal.valueOf(Long.MIN_VALUE);
    private static final BigDecimal MOST_LONG = BigDecimal.valueOf(Long.MAX_VALUE);

    private SqliteTypes() {}

    /** @param declared in upper case */
    static ColumnType of(String declared, boolean strict) {
        Affinity affinity =
                strict && declared.equals("ANY") ? Affinity.NONE : first(AFFINITIES, declared, Affinity.NUMERIC);
        Kind kind = first(KINDS, declared, affinity == Affinity.NONE ? Kind.TEXT : Kind.TEXT_OR_NUMBER);
        return new ColumnType(kind, value -> stored(value, kind, affinity));
    }

    private static Object stored(Object value, Kind kind, Affinity affinity) {
        if (value instanceof Temporal) {
            return Times.text(value);
        } else if (value instanceof BigDecimal || value instanceof Double) {
            return number((Number) value, affinity);
        } else if (affinity != Affinity.NONE
                && value instanceof String text
                && NUMERAL.matcher(text).lookingAt()) {
            return kind == Kind.JSON ? number(Numbers.decimal(text.strip()), affinity) : numericText(text, affinity);
        }
        return value;
    }

    private static Object number(Number value, Affinity affinity) {
        // SQLite would store a NaN as NULL.
        if (affinity == Affinity.NONE || (value instanceof Double given && !Double.isFinite(given))) {
            return Numbers.text(value);
        } else if (affinity == Affinity.REAL || !(value instanceof BigDecimal decimal)) {
            return Numbers.toDouble(value);
        } else if (isLong(decimal)) {
            return decimal.longValueExact();
        } else if (Numbers.survivesDouble(decimal)) {
            return decimal.doubleValue();
        }
        throw new IllegalArgumentException(
                Numbers.rounded(value.doubleValue()).getMessage() + "; SQLite keeps more digits in a TEXT column");
    }

    private static Object numericText(String text, Affinity affinity) {
        boolean kept = (text.length() <= LONGEST_PLAIN_FRACTION
                        && PLAIN_FRACTION.matcher(text).matches())
                || (affinity == Affinity.NUMERIC
                        && PLAIN_INTEGER.matcher(text).matches()
                        && isLong(new BigDecimal(text)));
        if (!kept) {
            throw new IllegalArgumentException(
                    "is text that SQLite would change into a number; it keeps such text in a TEXT column");
        }
        return number(new BigDecimal(text), affinity);
    }

    private static boolean isLong(BigDecimal number) {
        return number.compareTo(LEAST_LONG) >= 0 && number.compareTo(MOST_LONG) <= 0 && Numbers.fitsScale(number, 0);
    }

    private static Map.Entry<Pattern, Kind> kind(String words, Kind kind) {
        return Map.entry(Pattern.compile(words), kind);
    }

    private static <T> T first(List<Map.Entry<Pattern, T>> choices, String declared, T otherwise) {
        return choices.stream()
                .filter(choice -> choice.getKey().matcher(declared).find())
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(otherwise);
    }
}
