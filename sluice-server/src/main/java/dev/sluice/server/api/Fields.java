package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.Message;
import com.google.protobuf.Timestamp;
import com.google.protobuf.util.Durations;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Checks that several kinds of request share. */
public final class Fields {
    static final Duration SHORTEST_RETENTION = Duration.ofMinutes(10);
    static final Duration DEFAULT_RETENTION = Duration.ofDays(7);
    public static final Duration LONGEST_RETENTION = Duration.ofDays(31);
    public static final int SHORTEST_DEADLINE_SECONDS = 10;
    public static final int LONGEST_DEADLINE_SECONDS = 600;

    private static final int MAX_LABELS = 64;
    private static final Pattern LABEL_KEY = Pattern.compile("[\\p{Ll}\\p{Lo}][\\p{Ll}\\p{Lo}\\p{N}_-]{0,62}");
    private static final Pattern LABEL_VALUE = Pattern.compile("[\\p{Ll}\\p{Lo}\\p{N}_-]{0,63}");

    private Fields() {}

    public static int between(String field, int value, int least, int most) {
        if (value < least || value > most) {
            throw invalid(field, "must be from " + least + " to " + most + ", but is " + value);
        }
        return value;
    }

    public static Duration between(String field, com.google.protobuf.Duration value, Duration least, Duration most) {
        if (!Durations.isValid(value)) {
            throw invalid(field, "is not a valid duration");
        }
        Duration duration = toJava(value);
        if (duration.compareTo(least) < 0 || duration.compareTo(most) > 0) {
            throw invalid(field, "must be from " + show(least) + " to " + show(most) + ", but is " + show(duration));
        }
        return duration;
    }

    public static void atMostBytes(String field, long bytes, long most) {
        if (bytes > most) {
            throw invalid(field, "must be at most " + most + " bytes, but is " + bytes);
        }
    }

    public static void labels(Map<String, String> labels) {
        if (labels.size() > MAX_LABELS) {
            throw invalid("labels", "must have at most " + MAX_LABELS + " entries, but has " + labels.size());
        }
        labels.forEach((key, value) -> {
            if (!LABEL_KEY.matcher(key).matches() || !LABEL_VALUE.matcher(value).matches()) {
                throw invalid(
                        "labels",
                        "takes keys and values of up to 63 lower-case letters, digits, _ and -, with a letter first in"
                                + " the key, but has '" + key + "' = '" + value + "'");
            }
        });
    }

    /** Refuses every other field that says something, because one that is stored and ignored would be a false promise. */
    public static void only(Message message, Set<String> actedOn) {
        message.getAllFields().forEach((field, value) -> {
            boolean empty = value instanceof Message nested && nested.getSerializedSize() == 0;
            if (!empty && !actedOn.contains(field.getName())) {
                throw invalid(field.getName(), "is not supported by Sluice");
            }
        });
        for (int number : message.getUnknownFields().asMap().keySet()) {
            throw invalid(
                    "Field " + number + " of " + message.getDescriptorForType().getName(),
                    "is not supported by Sluice");
        }
    }

    /** Refuses a retention longer than a Kafka topic that Sluice may not reconfigure keeps its records. */
    static void keptByKafka(Duration retention, Duration kept) {
        if (retention.compareTo(kept) > 0) {
            throw invalid(
                    "message_retention_duration",
                    "is " + show(retention) + ", but the Kafka topic keeps records for only " + show(kept)
                            + ". Sluice did not create that topic, so raise its retention.ms with Kafka's tools");
        }
    }

    public static Duration toJava(com.google.protobuf.Duration duration) {
        return Duration.ofSeconds(duration.getSeconds(), duration.getNanos());
    }

    public static Instant toJava(Timestamp time) {
        return Instant.ofEpochSecond(time.getSeconds(), time.getNanos());
    }

    public static Timestamp toProto(Instant time) {
        return Timestamp.newBuilder()
                .setSeconds(time.getEpochSecond())
                .setNanos(time.getNano())
                .build();
    }

    public static com.google.protobuf.Duration toProto(Duration duration) {
        return Durations.fromMillis(duration.toMillis());
    }

    private static String show(Duration duration) {
        return Durations.toString(toProto(duration));
    }
}
