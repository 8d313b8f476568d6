package dev.sluice.cli.kafka;

import dev.sluice.ClientProperties;
import dev.sluice.SluiceException;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.TextFile;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.ConfigException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where Kafka is and how to log in to it. */
public final class KafkaOptions {
    public static final String SERVERS = "bootstrap.servers";
    private static final String DEFAULT_SERVERS = "localhost:9092";

    /**
     * The settings to ignore. A file may have been written for another program, and these give that program's identity
     * and serializers.
     */
    private static final Pattern OF_ANOTHER_PROGRAM =
            Pattern.compile("(spring\\.kafka\\..*)?((key|value).(de)?serializer|group.id|transactional.id)");

    private static final Pattern NAMES_A_CLASS = Pattern.compile(".*\\.class]?");

    @Option(
            names = "--kafka",
            paramLabel = "HOST:PORT",
            description = "Kafka's bootstrap servers (default: " + DEFAULT_SERVERS + ").")
    @Nullable
    String servers;

    @Option(
            names = "--kafka-config",
            paramLabel = "FILE",
            description = "A properties file of Kafka client settings, such as those for SASL and TLS.")
    @Nullable
    Path configFile;

    public boolean isGiven() {
        return servers != null || configFile != null;
    }

    /** Checks the settings, and that the bootstrap servers are Kafka brokers that use the configured protocol. */
    public Map<String, Object> settings() {
        Map<String, Object> settings;
        try {
            settings = settings(configFile, Map.of(), servers);
        } catch (IllegalArgumentException e) {
            throw new CommandFailure((configFile == null ? "" : configFile + ": ") + e.getMessage(), e);
        }
        try {
            ClientProperties.probe(settings);
        } catch (SluiceException e) {
            String hint =
                    ". Give security settings with --kafka-config. For the broker of a 'sluice serve' with tokens, that is"
                            + " sluice-client.properties in its data folder.";
            throw new CommandFailure(e.getMessage() + (configFile == null ? hint : ""), e);
        }
        return settings;
    }

    /**
     * The client settings of every command, with each argument overriding the earlier ones. It connects to nothing.
     *
     * @throws IllegalArgumentException if a setting is wrong
     */
    public static Map<String, Object> settings(
            @Nullable Path file, Map<String, String> more, @Nullable String servers) {
        Map<String, Object> given = file == null ? new HashMap<>() : read(file);
        given.putAll(more);
        if (servers != null) {
            given.put(SERVERS, servers);
        }
        given.keySet().removeIf(KafkaOptions::isIgnored);
        try {
            Map<String, Object> settings = ClientProperties.read(given);
            settings.putIfAbsent(SERVERS, DEFAULT_SERVERS);
            return settings;
        } catch (IllegalArgumentException e) {
            given.forEach(KafkaOptions::refuseMissingClass);
            throw e.getCause() instanceof ClassNotFoundException ? withJarHint(e) : e;
        }
    }

    /** Checks one setting, so that the caller can say where a bad one was given. */
    public static void check(String name, String value) {
        if (!isIgnored(name)) {
            try {
                ClientProperties.check(name, value);
            } catch (IllegalArgumentException e) {
                throw isMissingClass(name, e) ? withJarHint(e) : e;
            }
        }
    }

    private static boolean isIgnored(String name) {
        return OF_ANOTHER_PROGRAM.matcher(name).matches();
    }

    /** Reads one setting alone, because a failure of several together does not tell which of them was refused. */
    private static void refuseMissingClass(String name, Object value) {
        try {
            ClientProperties.read(Map.of(name, value));
        } catch (IllegalArgumentException e) {
            if (isMissingClass(name, e)) {
                throw withJarHint(e);
            }
        }
    }

    /** Kafka's exception for a missing class has no cause, but a setting that names a class has no other way to be wrong. */
    private static boolean isMissingClass(String name, IllegalArgumentException failure) {
        return failure.getCause() instanceof ClassNotFoundException
                || (failure.getCause() instanceof ConfigException
                        && NAMES_A_CLASS.matcher(name).matches());
    }

    private static IllegalArgumentException withJarHint(IllegalArgumentException failure) {
        String text = String.valueOf(failure.getMessage()).replaceFirst("\\.$", "");
        return new IllegalArgumentException(text + ". Put its jar in CLASSPATH.", failure);
    }

    private static Map<String, Object> read(Path file) {
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(TextFile.read(file)));
        } catch (IOException e) {
            throw CommandFailure.cannotRead(file, e);
        } catch (IllegalArgumentException e) {
            throw new CommandFailure("Cannot read " + file + ": write each backslash in a value twice", e);
        }
        Map<String, Object> settings = new HashMap<>();
        properties.forEach(
                (name, value) -> settings.put(name.toString(), value.toString().strip()));
        return settings;
    }
}
