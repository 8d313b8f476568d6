package dev.sluice.server.sink.table;

import com.fasterxml.jackson.core.io.NumberOutput;
import com.google.common.base.Ascii;
import dev.sluice.server.schema.EnumValue;
import dev.sluice.server.sink.table.SchemaFields.Marked;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Map;

/**
 * Reads numbers, and tells whether a floating-point column keeps one. Nothing here spells out an exponent, so 1e999999999 costs
 * what 1 does. A value that does not fit gives an IllegalArgumentException.
 */
final class Numbers {
    private static final int MOST_DIGITS = 1000;
    private static final int BITS_OF_MOST_DIGITS = 3322;
    /** Every decimal of this many digits comes back from a double, unless its exponent is extreme. */
    private static final int SAFE_DIGITS = 15;
    /** Programs that print doubles at a fixed width use this many digits. */
    private static final int FULL_DIGITS = 17;

    private static final Map<String, Double> NOT_FINITE = Map.of(
            "nan", Double.NaN,
            "inf", Double.POSITIVE_INFINITY,
            "+inf", Double.POSITIVE_INFINITY,
            "infinity", Double.POSITIVE_INFINITY,
            "+infinity", Double.POSITIVE_INFINITY,
            "-inf", Double.NEGATIVE_INFINITY,
            "-infinity", Double.NEGATIVE_INFINITY);

    private Numbers() {}

    static boolean isNumber(Object value) {
        return value instanceof Number || value instanceof Json.Numeral || value instanceof Marked;
    }

    static long integer(Object value) {
        if (value instanceof Long || value instanceof Integer) {
            return ((Number) value).longValue();
        } else if (value instanceof Boolean truth) {
            return truth ? 1 : 0;
        }
        try {
            return (value instanceof Double || value instanceof Float
                            ? new BigDecimal(((Number) value).doubleValue())
                            : decimal(value))
                    .longValueExact();
        } catch (ArithmeticException | NumberFormatException e) {
            throw new IllegalArgumentException("is not a whole number of 64 bits", e);
        }
    }

    /** A BigDecimal, or a Double if the value is one or has no decimal form. */
    static Number number(Object value) {
        if (value instanceof Double given) {
            return given;
        } else if (value instanceof Float given && (!Float.isFinite(given) || given == 0)) {
            return given.doubleValue();
        }
        Double special = value instanceof String text ? NOT_FINITE.get(Ascii.toLowerCase(text)) : null;
        return special != null ? special : decimal(value);
    }

    static BigDecimal decimal(Object value) {
        if (value instanceof BigDecimal decimal) {
            return bounded(decimal);
        } else if (value instanceof Long || value instanceof Integer) {
            return BigDecimal.valueOf(((Number) value).longValue());
        } else if (value instanceof EnumValue symbol) {
            return BigDecimal.valueOf(symbol.number());
        } else if (!isNumber(value) && !(value instanceof String)) {
            throw new IllegalArgumentException("is not a number");
        }
        String text = text(value);
        if (text.length() > MOST_DIGITS) {
            throw tooLong();
        }
        try {
            return new BigDecimal(text);
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException("is not a number", e);
        }
    }

    /** A double or a float has the fewest digits that identify it, which Java 17's own methods do not always give. */
    static String text(Object number) {
        if (number instanceof BigDecimal decimal) {
            return isModerate(bounded(decimal), MOST_DIGITS) ? decimal.toPlainString() : decimal.toString();
        } else if (number instanceof Double given) {
            return NumberOutput.toString(given.doubleValue(), true);
        }
        return number instanceof Float given ? NumberOutput.toString(given.floatValue(), true) : number.toString();
    }

    /** Whether the number has no more than this many digits after the point. */
    static boolean fitsScale(BigDecimal number, int scale) {
        return number.scale() <= scale
                || number.signum() == 0
                || number.stripTrailingZeros().scale() <= scale;
    }

    /** Whether the nearest double is read back as this number. */
    static boolean survivesDouble(BigDecimal number) {
        return (number.precision() <= SAFE_DIGITS && isModerate(number, 200)) || readsAs(number.doubleValue(), number);
    }

    /** The double that is read back as this number, or that the number is a full-width print of. */
    static double toDouble(Number number) {
        double stored = number.doubleValue();
        if (number instanceof BigDecimal decimal
                && !survivesDouble(decimal)
                && !isPrintOf(stored, decimal, FULL_DIGITS)) {
            throw rounded(stored);
        }
        return stored;
    }

    /** As {@link #toDouble}. A float that was sent as a double fits too. */
    static float toFloat(Number number) {
        float stored = number.floatValue();
        if (number instanceof Double given && (given.isNaN() || given == stored)) {
            return stored;
        }
        BigDecimal decimal = decimal(number);
        if (!readsAs(stored, decimal)
                && !readsAs((double) stored, decimal)
                && !isPrintOf(stored, decimal, FULL_DIGITS)) {
            throw rounded(stored);
        }
        return stored;
    }

    static IllegalArgumentException rounded(Number stored) {
        return new IllegalArgumentException("would be rounded to " + text(stored));
    }

    /** Java prints at least two digits, where others print the least double as 5e-324. */
    private static boolean readsAs(Number stored, BigDecimal number) {
        return Double.isFinite(stored.doubleValue())
                && (decimal(stored).compareTo(number) == 0
                        || (number.precision() == 1 && isPrintOf(stored.doubleValue(), number, 1)));
    }

    private static boolean isPrintOf(double stored, BigDecimal number, int digits) {
        return Double.isFinite(stored)
                && new BigDecimal(stored, new MathContext(digits, RoundingMode.HALF_EVEN)).compareTo(number) == 0;
    }

    private static boolean isModerate(BigDecimal number, int exponent) {
        return number.scale() <= exponent && number.scale() >= -Math.min(exponent, FULL_DIGITS);
    }

    private static BigDecimal bounded(BigDecimal number) {
        if (number.unscaledValue().bitLength() > BITS_OF_MOST_DIGITS) {
            throw tooLong();
        }
        return number;
    }

    private static IllegalArgumentException tooLong() {
        return new IllegalArgumentException("is a number of more than " + MOST_DIGITS + " digits");
    }
}
