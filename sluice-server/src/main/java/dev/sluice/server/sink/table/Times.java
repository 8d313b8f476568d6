package dev.sluice.server.sink.table;

import com.google.common.math.IntMath;
import dev.sluice.server.sink.table.SchemaFields.Marked;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.Temporal;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads dates and times from BigQuery's literals and integers, from ISO 8601, and from Debezium's marked integers. A value that
 * is none gives an IllegalArgumentException, an ArithmeticException or a DateTimeException.
 */
final class Times {
    private static final String DAY = "(?<year>\\d{4})-(?<month>\\d\\d?)-(?<day>\\d\\d?)";
    private static final String CLOCK =
            "(?<hour>\\d\\d?):(?<minute>\\d\\d?)(?::(?<second>\\d\\d?)(?:\\.(?<fraction>\\d{0,9})0*+)?)?";
    private static final String ZONE = " ?(?:[Zz]|(?<offset>[+-]\\d{4})|(?<sign>[+-])(?<hours>\\d\\d?)"
            + "(?::(?<minutes>\\d\\d?))?|(?<zone>[A-Za-z][\\w/+:-]{1,40}))";

    private static final Pattern DATE = Pattern.compile(DAY);
    private static final Pattern TIME = Pattern.compile(CLOCK);
    private static final Pattern TIMESTAMP = Pattern.compile(DAY + "(?:[ Tt]" + CLOCK + ")?(?:" + ZONE + ")?");

    /** Of one width, so that SQLite sorts it. */
    private static final DateTimeFormatter MICROS =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS", Locale.ROOT);

    private static final DateTimeFormatter NANOS =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS", Locale.ROOT);

    private static final Instant FIRST = Instant.parse("0001-01-01T00:00:00Z");
    private static final Instant LAST_YEAR = Instant.parse("9999-01-01T00:00:00Z");
    private static final Instant LAST = Instant.parse("9999-12-31T23:59:59.999999999Z");
    private static final long MICROS_A_DAY = 86_400_000_000L;

    /** From the top, a packed DATETIME has the year, 4 bits of month, 5 of day, and the 37 of a packed TIME. */
    private static final int YEAR_SHIFT = 46;

    private static final int MONTH_SHIFT = 42;
    private static final int DAY_SHIFT = 37;
    private static final long PACKED_FIRST = 1L << YEAR_SHIFT | 1L << MONTH_SHIFT | 1L << DAY_SHIFT;
    /** As microseconds since 1970, this would be in the year 4199. */
    private static final long PACKED_YEAR_1000 = 1000L << YEAR_SHIFT;

    private Times() {}

    static LocalDate date(Object given) {
        Object value = unmarked(given);
        LocalDate date;
        if (value instanceof LocalDate typed) {
            date = typed;
        } else if (Numbers.isNumber(value)) {
            date = LocalDate.ofEpochDay(Numbers.integer(value));
        } else {
            date = day(match(DATE, value, "a date such as 2024-05-17"));
        }
        if (date.getYear() < 1 || date.getYear() > 9999) {
            throw outOfRange(value instanceof LocalDate ? "" : ", as days since 1970");
        }
        return date;
    }

    static LocalTime time(Object given) {
        Object value = unmarked(given);
        if (value instanceof LocalTime typed) {
            return typed;
        }
        return Numbers.isNumber(value)
                ? timeOf(Numbers.integer(value))
                : clock(match(TIME, value, "a time such as 09:30:00"), false);
    }

    /** A time with a zone is moved to UTC. */
    static LocalDateTime dateTime(Object given) {
        Object value = unmarked(given);
        return Numbers.isNumber(value) ? dateTimeOf(Numbers.integer(value)) : utc(timestamp(value));
    }

    /** A time without a zone is in UTC. */
    static Instant timestamp(Object given) {
        Object value = unmarked(given);
        Instant time;
        if (value instanceof Instant typed) {
            time = typed;
        } else if (value instanceof LocalDateTime local) {
            time = local.toInstant(ZoneOffset.UTC);
        } else if (value instanceof LocalDate date) {
            time = date.atStartOfDay().toInstant(ZoneOffset.UTC);
        } else if (Numbers.isNumber(value)) {
            time = Instant.EPOCH.plus(Numbers.integer(value), ChronoUnit.MICROS);
        } else {
            time = instant(match(TIMESTAMP, value, "a time such as 2024-05-17 09:30:00"));
        }
        if (time.isBefore(FIRST) || time.isAfter(LAST)) {
            throw outOfRange(Numbers.isNumber(value) ? ", as microseconds since 1970" : "");
        }
        return time;
    }

    /** Refuses a time that has more than this many digits of a second. */
    static void requireDigits(Temporal time, int digits) {
        if (nanos(time) % IntMath.pow(10, 9 - digits) != 0) {
            throw tooPrecise(digits);
        }
    }

    static IllegalArgumentException tooPrecise(int digits) {
        return new IllegalArgumentException("would be rounded to " + digits + " digits of a second");
    }

    /** In ISO 8601. */
    static String text(Object value) {
        if (value instanceof Instant time) {
            return text(utc(time)) + "Z";
        } else if (value instanceof LocalDateTime time) {
            return (nanos(time) % 1000 == 0 ? MICROS : NANOS).format(time);
        }
        return value instanceof LocalTime time ? DateTimeFormatter.ISO_LOCAL_TIME.format(time) : value.toString();
    }

    /** Kafka Connect gives an integer's unit in a name, where Avro would use a logical type. */
    private static Object unmarked(Object value) {
        if (!(value instanceof Marked marked)) {
            return value;
        }
        long count = marked.value();
        return switch (marked.name()) {
            case "io.debezium.time.Date", "org.apache.kafka.connect.data.Date" -> LocalDate.ofEpochDay(count);
            case "io.debezium.time.Time", "org.apache.kafka.connect.data.Time" ->
                sinceMidnight(count, ChronoUnit.MILLIS);
            case "io.debezium.time.MicroTime" -> sinceMidnight(count, ChronoUnit.MICROS);
            case "io.debezium.time.NanoTime" -> sinceMidnight(count, ChronoUnit.NANOS);
            case "io.debezium.time.Timestamp", "org.apache.kafka.connect.data.Timestamp" -> Instant.ofEpochMilli(count);
            case "io.debezium.time.MicroTimestamp" -> Instant.EPOCH.plus(count, ChronoUnit.MICROS);
            case "io.debezium.time.NanoTimestamp" -> Instant.EPOCH.plusNanos(count);
            default -> throw new IllegalArgumentException("is marked as " + marked.name() + ", which is no known time");
        };
    }

    private static LocalTime sinceMidnight(long count, ChronoUnit unit) {
        return LocalTime.ofNanoOfDay(Duration.of(count, unit).toNanos());
    }

    /**
     * BigQuery's packed integer, or microseconds since 1970. Real dates of the two kinds lie far apart, and each kind has one
     * customary stand-in for "no date" in the other's range.
     */
    private static LocalDateTime dateTimeOf(long number) {
        if (number < PACKED_YEAR_1000 && number != PACKED_FIRST) {
            return utc(timestamp(number));
        }
        return unpackDateTime(number)
                .or(() -> Optional.of(Instant.EPOCH.plus(number, ChronoUnit.MICROS))
                        .filter(time -> !time.isBefore(LAST_YEAR) && !time.isAfter(LAST))
                        .map(Times::utc))
                .orElseThrow(() -> new IllegalArgumentException(
                        "is neither BigQuery's packed DATETIME nor microseconds from 1970 to a year before 4199"));
    }

    /** BigQuery's packed integer, or microseconds since midnight. Most numbers are both, but a whole second as only one. */
    private static LocalTime timeOf(long number) {
        Optional<LocalTime> packed = unpackTime(number);
        if (number < 0 || number >= MICROS_A_DAY) {
            return packed.orElseThrow(() ->
                    new IllegalArgumentException("is neither BigQuery's packed TIME nor microseconds since midnight"));
        }
        LocalTime counted = sinceMidnight(number, ChronoUnit.MICROS);
        LocalTime unpacked = packed.orElse(counted);
        if (!unpacked.equals(counted) && (nanos(unpacked) == 0) == (nanos(counted) == 0)) {
            throw new IllegalArgumentException("is " + unpacked + " as BigQuery's packed TIME and " + counted
                    + " as microseconds since midnight, so send it as a string");
        }
        return nanos(unpacked) == 0 ? unpacked : counted;
    }

    private static Optional<LocalDateTime> unpackDateTime(long packed) {
        try {
            LocalDate date = date(LocalDate.of(
                    (int) (packed >> YEAR_SHIFT), bits(packed, MONTH_SHIFT, 4), bits(packed, DAY_SHIFT, 5)));
            return unpackTime(packed & ((1L << DAY_SHIFT) - 1)).map(date::atTime);
        } catch (DateTimeException e) {
            return Optional.empty();
        }
    }

    /** From the top, it has 5 bits of hour, 6 of minute, 6 of second and 20 of microsecond. */
    private static Optional<LocalTime> unpackTime(long packed) {
        long hour = packed >>> 32;
        int minute = bits(packed, 26, 6);
        int second = bits(packed, 20, 6);
        int micros = bits(packed, 0, 20);
        return hour < 24 && minute < 60 && second < 60 && micros < 1_000_000
                ? Optional.of(LocalTime.of((int) hour, minute, second, micros * 1000))
                : Optional.empty();
    }

    private static int nanos(Temporal time) {
        return time.get(ChronoField.NANO_OF_SECOND);
    }

    private static int bits(long packed, int shift, int count) {
        return (int) (packed >> shift) & ((1 << count) - 1);
    }

    private static Matcher match(Pattern pattern, Object value, String expected) {
        Matcher parts = pattern.matcher(value instanceof String text ? text : "");
        if (!parts.matches()) {
            throw new IllegalArgumentException("is not " + expected);
        }
        return parts;
    }

    /** As in BigQuery, a leap second is the first of the next minute, and a local time that occurs twice is the earlier. */
    private static Instant instant(Matcher parts) {
        boolean leap = number(parts.group("second")) == 60;
        return day(parts)
                .atTime(clock(parts, leap))
                .atZone(zone(parts))
                .toInstant()
                .plusSeconds(leap ? 1 : 0);
    }

    private static LocalDate day(Matcher parts) {
        return LocalDate.of(number(parts.group("year")), number(parts.group("month")), number(parts.group("day")));
    }

    private static LocalTime clock(Matcher parts, boolean leap) {
        String fraction = parts.group("fraction");
        return LocalTime.of(
                number(parts.group("hour")),
                number(parts.group("minute")),
                leap ? 59 : number(parts.group("second")),
                fraction == null ? 0 : number(fraction) * IntMath.pow(10, 9 - fraction.length()));
    }

    private static ZoneId zone(Matcher parts) {
        if (parts.group("zone") != null) {
            return ZoneId.of(parts.group("zone"));
        } else if (parts.group("offset") != null) {
            return ZoneOffset.of(parts.group("offset"));
        }
        int sign = "-".equals(parts.group("sign")) ? -1 : 1;
        return ZoneOffset.ofHoursMinutes(sign * number(parts.group("hours")), sign * number(parts.group("minutes")));
    }

    private static int number(@Nullable String digits) {
        return digits == null || digits.isEmpty() ? 0 : Integer.parseInt(digits);
    }

    private static LocalDateTime utc(Instant time) {
        return LocalDateTime.ofInstant(time, ZoneOffset.UTC);
    }

    private static IllegalArgumentException outOfRange(String reading) {
        return new IllegalArgumentException("is outside the years 1 to 9999" + reading);
    }
}
