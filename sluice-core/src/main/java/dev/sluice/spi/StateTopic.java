package dev.sluice.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.SluiceException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * A compacted topic in which Sluice keeps state.
 *
 * @param spec how to create it
 * @param lifetime how long it must keep a key's latest record
 * @param removalLifetime how long it must keep the record of a key's removal
 */
public record StateTopic(TopicSpec spec, Duration lifetime, Duration removalLifetime) {
    /** The client property that names the spill topic. */
    public static final String SPILL_TOPIC = "sluice.spill.topic";

    private static final Map<String, String> COMPACT = Map.of("cleanup.policy", "compact");

    /** The spill topic. Its retention removes only abandoned records, because those in use are written again daily. */
    public static StateTopic spills(Map<String, ?> properties) {
        Object name = properties.get(SPILL_TOPIC);
        return expiring(
                name == null ? "_sluice-spills" : name.toString(),
                Duration.ofDays(400),
                Map.of(
                        "segment.bytes", String.valueOf(64 << 20),
                        "segment.ms", millis(Duration.ofHours(1)),
                        "min.compaction.lag.ms", millis(Duration.ofMinutes(1)),
                        "delete.retention.ms", millis(Duration.ofHours(1))),
                1 << 20);
    }

    public static StateTopic redrives(Map<String, ?> properties) {
        return expiring(stem(properties) + "-redrives", Duration.ofDays(3_650), Map.of(), 0);
    }

    /** The start of the name of every subscription's command topic. */
    public static String commandsPrefix(Map<String, ?> properties) {
        return stem(properties) + "-commands";
    }

    /** One subscription's command topic. A name that a topic cannot have is replaced by its hash, after a different separator. */
    public static StateTopic commands(Map<String, ?> properties, String subscription) {
        String plain = commandsPrefix(properties) + "-" + subscription;
        String name = plain.matches("[\\w.-]{1,249}")
                ? plain
                : commandsPrefix(properties) + "." + UUID.nameUUIDFromBytes(subscription.getBytes(UTF_8));
        return new StateTopic(
                new TopicSpec(name, Optional.of(1), List.of(COMPACT), Map.of(), 8 << 20),
                Duration.ofDays(3_650),
                Duration.ZERO);
    }

    private static String stem(Map<String, ?> properties) {
        return spills(properties).name().replaceFirst("-spills$", "");
    }

    private static StateTopic expiring(
            String name, Duration lifetime, Map<String, String> preferred, int maxMessageBytes) {
        Map<String, String> withRetention =
                Map.of("cleanup.policy", "compact,delete", "retention.ms", millis(lifetime), "retention.bytes", "-1");
        return new StateTopic(
                new TopicSpec(name, Optional.empty(), List.of(withRetention, COMPACT), preferred, maxMessageBytes),
                lifetime,
                Duration.ZERO);
    }

    private static String millis(Duration duration) {
        return String.valueOf(duration.toMillis());
    }

    public String name() {
        return spec.name();
    }

    /**
     * Throws, and says what to set, if Kafka would erase state under these settings. A setting that is missing from the
     * map is taken to be harmless.
     */
    public void check(Map<String, String> settings) {
        String policy = settings.getOrDefault("cleanup.policy", "");
        List<String> harmful = new ArrayList<>();
        if (policy.contains("delete")) {
            addIfBelow(settings, "retention.ms", lifetime.toMillis(), harmful);
            addIfBelow(settings, "retention.bytes", Long.MAX_VALUE, harmful);
        }
        String cure = harmful.isEmpty() ? "" : "cleanup.policy=compact";
        if (policy.contains("compact")
                && addIfBelow(settings, "delete.retention.ms", removalLifetime.toMillis(), harmful)) {
            cure += (cure.isEmpty() ? "" : " and ") + "delete.retention.ms=" + removalLifetime.toMillis() + " or more";
        }
        if (!harmful.isEmpty()) {
            throw new SluiceException(
                    "Kafka would erase Sluice's state from topic '" + name() + "', which has cleanup.policy=" + policy
                            + " with " + String.join(" and ", harmful) + ". Give it " + cure);
        }
    }

    /** A negative value means no limit. */
    private static boolean addIfBelow(Map<String, String> settings, String name, long least, List<String> harmful) {
        long value = Long.parseLong(settings.getOrDefault(name, "-1"));
        return value >= 0 && value < least && harmful.add(name + "=" + value);
    }
}
