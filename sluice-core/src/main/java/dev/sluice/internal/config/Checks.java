package dev.sluice.internal.config;

import java.time.Duration;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Checks arguments, and throws an {@link IllegalArgumentException} that names the wrong one. */
public final class Checks {
    private static final Pattern TOPIC = Pattern.compile("(?!\\.\\.?$)[a-zA-Z0-9._-]{1,249}");

    /** Durations are capped at this, so that adding one to a clock cannot overflow. */
    static final Duration FOREVER = Duration.ofDays(365L * 30);

    private Checks() {}

    public static int atLeast(String name, int value, int least) {
        return (int) atLeast(name, (long) value, least);
    }

    public static long atLeast(String name, long value, long least) {
        if (value < least) {
            throw wrong(name, "at least " + least, value);
        }
        return value;
    }

    public static Duration atLeast(String name, Duration value, Duration least) {
        if (value.compareTo(least) < 0) {
            throw wrong(name, "at least " + least, value);
        }
        return capped(value);
    }

    public static Duration positive(String name, Duration value) {
        require(value.compareTo(Duration.ZERO) > 0, name + " must be above zero, but is " + value);
        return capped(value);
    }

    public static double positive(String name, double value) {
        require(value > 0, name + " must be above zero, but is " + value);
        return value;
    }

    /** Some checks run for each message, so the text is made only when one fails. */
    private static IllegalArgumentException wrong(String name, String expected, Object value) {
        return new IllegalArgumentException(name + " must be " + expected + ", but is " + value);
    }

    private static Duration capped(Duration value) {
        return value.compareTo(FOREVER) > 0 ? FOREVER : value;
    }

    /** A duration that may be zero, in nanoseconds. */
    public static long nanos(String name, Duration value) {
        return atLeast(name, value, Duration.ZERO).toNanos();
    }

    public static String topic(String name, String topic) {
        require(
                TOPIC.matcher(topic).matches(),
                name + ": '" + topic
                        + "' is not a Kafka topic name, which has up to 249 letters, digits, '.', '_' and '-'");
        return topic;
    }

    public static <T> T given(String name, @Nullable T value) {
        if (value == null) {
            throw new IllegalArgumentException(name + " must not be null");
        }
        return value;
    }

    public static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException(otherwise);
        }
    }

    public static String subscription(String name) {
        require(!name.isBlank(), "The subscription's name must not be blank");
        // Kafka's consumer would trim it and its admin client would not, so they would mean different groups.
        require(
                name.equals(name.trim()),
                "The subscription's name, '" + name + "', must not begin or end with a space");
        return name;
    }
}
