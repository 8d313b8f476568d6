package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;

import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.jspecify.annotations.Nullable;

/**
 * Translates the properties of a plain consumer or of a Spring application into Kafka's own names, and refuses typos.
 */
public final class PropertyParser {
    private static final String SPRING = "spring.kafka.";
    /** One element of a list, as YAML gives it. */
    private static final Pattern ELEMENT = Pattern.compile("(.+)\\[(\\d+)]");

    private static final Pattern ISO_DURATION =
            Pattern.compile("PT(?=\\d)(\\d{1,9}H)?(\\d{1,9}M)?(\\d{1,9}(\\.\\d{1,9})?S)?");
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,12})(ms|s|m|h|B|KB|MB)");
    private static final Map<String, Long> UNITS =
            Map.of("ms", 1L, "s", 1_000L, "m", 60_000L, "h", 3_600_000L, "B", 1L, "KB", 1L << 10, "MB", 1L << 20);

    /** The Spring names that are not simply Kafka's with dashes for dots. */
    private static final Map<String, String> RENAMED = Map.of(
            "auto.commit.interval", "auto.commit.interval.ms",
            "fetch.max.wait", "fetch.max.wait.ms",
            "fetch.min.size", "fetch.min.bytes",
            "heartbeat.interval", "heartbeat.interval.ms",
            "max.poll.interval", "max.poll.interval.ms");

    private static final Set<String> CONSUMER_NAMES = ConsumerConfig.configNames();

    /** The settings of every kind of client. */
    private static final Map<String, ConfigDef.ConfigKey> ALL_CLIENT_KEYS = allClientKeys();

    private PropertyParser() {}

    private static Map<String, ConfigDef.ConfigKey> allClientKeys() {
        Map<String, ConfigDef.ConfigKey> keys =
                new HashMap<>(AdminClientConfig.configDef().configKeys());
        keys.putAll(ProducerConfig.configDef().configKeys());
        keys.putAll(ConsumerConfig.configDef().configKeys());
        return keys;
    }

    /** Refuses a name that looks like a typo, or a value that Kafka would refuse. */
    public static void check(String name, Object value) {
        refuseTypo(name);
        SecurityConfigValidator.validateJaasConfig(name, value);
        ConfigDef.ConfigKey key = ALL_CLIENT_KEYS.get(name);
        // Sluice brings its own serializers, so those of a copied file need not be there.
        if (key == null || name.endsWith("serializer") || isForProvider(value)) {
            return;
        }
        try {
            Object parsed = ConfigDef.parseType(name, value, key.type);
            if (key.validator != null) {
                key.validator.ensureValid(name, parsed);
            }
        } catch (ConfigException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    /** Says whether the value holds a placeholder, which Kafka's config providers fill in later. */
    static boolean isForProvider(Object value) {
        return value instanceof String text && text.contains("${");
    }

    public static Map<String, Object> parse(Map<String, ?> given) {
        Map<String, Object> properties = new HashMap<>();
        // As in Spring, the more specific setting wins, and Kafka's own name wins over all.
        given.keySet().stream()
                .sorted(Comparator.comparingInt(PropertyParser::precedence).thenComparing(Comparator.naturalOrder()))
                .forEach(name -> {
                    Object value = given.get(name);
                    if (value != null && name.startsWith(SPRING)) {
                        putSpring(name.substring(SPRING.length()).replaceFirst("^consumer\\.", ""), value, properties);
                    } else if (value != null) {
                        properties.put(name, value);
                    }
                });
        properties.keySet().forEach(PropertyParser::refuseTypo);
        return properties;
    }

    private static int precedence(String name) {
        if (!name.startsWith(SPRING)) {
            return 4;
        }
        return (name.startsWith(SPRING + "consumer.") ? 2 : 0) + (name.contains(".properties") ? 1 : 0);
    }

    private static void putSpring(String name, Object value, Map<String, Object> properties) {
        if (name.startsWith("properties.") || name.startsWith("properties[")) {
            properties.put(name.substring("properties.".length()).replaceAll("^\\[|]$", ""), value);
            return;
        }
        Matcher element = ELEMENT.matcher(name);
        boolean listed = element.matches();
        String dotted = (listed ? element.group(1) : name)
                .replaceAll("([a-z])([A-Z])", "$1-$2")
                .toLowerCase(Locale.ROOT)
                .replace("-store-", "store-")
                .replace('-', '.');
        String kafkaName = RENAMED.getOrDefault(dotted, dotted);
        require(
                !dotted.equals("ssl.bundle"),
                "ssl.bundle names something inside Spring: give the ssl.* settings instead");
        // The rest of spring.kafka is about producers, listener containers and so on.
        if (listed && !element.group(2).equals("0") && CONSUMER_NAMES.contains(kafkaName)) {
            properties.merge(kafkaName, value, (earlier, next) -> earlier + "," + next);
        } else if (CONSUMER_NAMES.contains(kafkaName)) {
            properties.put(kafkaName, value instanceof String text ? springValue(kafkaName, text) : value);
        }
    }

    private static String springValue(String name, String text) {
        Matcher quantity = QUANTITY.matcher(text.strip());
        if ((name.endsWith(".ms") || name.endsWith(".bytes")) && quantity.matches()) {
            return String.valueOf(Long.parseLong(quantity.group(1)) * UNITS.getOrDefault(quantity.group(2), 1L));
        }
        if (name.endsWith(".ms") && ISO_DURATION.matcher(text.strip()).matches()) {
            return String.valueOf(Duration.parse(text.strip()).toMillis());
        }
        if (name.equals("isolation.level")) {
            return text.toLowerCase(Locale.ROOT).replace('-', '_');
        }
        return name.endsWith("store.location") ? text.replaceFirst("^file:(//)?", "") : text;
    }

    /** Plug-ins read settings that Kafka does not know, so only a name very near one of Kafka's counts as a typo. */
    private static void refuseTypo(String name) {
        if (ALL_CLIENT_KEYS.containsKey(name)) {
            return;
        }
        String meant = nearest(name.toLowerCase(Locale.ROOT).replace('_', '.').replace('-', '.'));
        require(meant == null, "'" + name + "' is not a Kafka setting. Did you mean '" + meant + "'?");
    }

    private static @Nullable String nearest(String name) {
        // Short names such as "acks" are near too many words.
        return ALL_CLIENT_KEYS.keySet().stream()
                .filter(known -> known.contains("."))
                .filter(known -> known.equals(name + ".ms") || distance(name, known) <= (known.length() < 12 ? 1 : 2))
                .sorted()
                .min(Comparator.comparingInt(known -> distance(name, known)))
                .orElse(null);
    }

    /** Returns the Levenshtein distance. */
    private static int distance(String a, String b) {
        int[] row = new int[b.length() + 1];
        for (int j = 0; j < row.length; j++) {
            row[j] = j;
        }
        for (int i = 0; i < a.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < b.length(); j++) {
                int replaced = diagonal + (a.charAt(i) == b.charAt(j) ? 0 : 1);
                diagonal = row[j + 1];
                row[j + 1] = Math.min(replaced, 1 + Math.min(row[j], row[j + 1]));
            }
        }
        return row[b.length()];
    }
}
