package dev.sluice.cli.terminal;

import dev.sluice.Ordering;
import dev.sluice.Position;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the values of options. */
public final class Converters {
    private static final Pattern DURATION = Pattern.compile("([0-9]{1,9})(ms|s|m|h|d)");
    private static final Pattern SIZE = Pattern.compile("([1-9][0-9]{0,8}) ?([kmg])(i?b|i)?");

    private Converters() {}

    /** Such as 500ms, 30s, 5m, 2h or 7d. */
    public static final class ToDuration implements ITypeConverter<Duration> {
        @Override
        public Duration convert(String text) {
            Matcher parts = DURATION.matcher(text);
            if (!parts.matches()) {
                throw new TypeConversionException("'" + text + "' is not a duration such as 500ms, 30s, 5m, 2h or 7d");
            }
            ChronoUnit unit =
                    switch (parts.group(2)) {
                        case "ms" -> ChronoUnit.MILLIS;
                        case "s" -> ChronoUnit.SECONDS;
                        case "m" -> ChronoUnit.MINUTES;
                        case "h" -> ChronoUnit.HOURS;
                        default -> ChronoUnit.DAYS;
                    };
            return Duration.of(Long.parseLong(parts.group(1)), unit);
        }
    }

    /** A duration, or {@code never}. */
    public static final class ToLifetime implements ITypeConverter<Duration> {
        public static final Duration NEVER = ChronoUnit.FOREVER.getDuration();

        @Override
        public Duration convert(String text) {
            return text.equals("never") ? NEVER : new ToDuration().convert(text);
        }
    }

    /** Such as 512MiB or 2GiB. As in Java's own options, 512m is the same. */
    public static final class ToBytes implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            Matcher parts = SIZE.matcher(text.toLowerCase(Locale.ROOT));
            if (!parts.matches()) {
                throw new TypeConversionException("'" + text + "' is not a size such as 512MiB or 2GiB");
            }
            return Long.parseLong(parts.group(1)) << (10 * (1 + "kmg".indexOf(parts.group(2))));
        }
    }

    public static final class ToPosition implements ITypeConverter<Position> {
        @Override
        public Position convert(String text) {
            return switch (text) {
                case "earliest" -> Position.beginning();
                case "latest" -> Position.end();
                default -> within(text);
            };
        }

        private static Position within(String text) {
            if (text.matches("[0-9]{1,18}")) {
                return Position.offset(Long.parseLong(text));
            }
            if (DURATION.matcher(text).matches()) {
                return Position.ago(new ToDuration().convert(text));
            }
            try {
                return Position.time(OffsetDateTime.parse(text).toInstant());
            } catch (DateTimeParseException e) {
                throw new TypeConversionException("'" + text + "' is not earliest, latest, an offset, an age such as"
                        + " 2h, or a time with its zone such as 2026-05-01T09:00:00Z");
            }
        }
    }

    public static final class ToOrdering implements ITypeConverter<Ordering> {
        @Override
        public Ordering convert(String text) {
            try {
                return Ordering.parse(text);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException("'" + text + "' is not key, partition, none or header:NAME");
            }
        }
    }
}
