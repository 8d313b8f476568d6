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
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where Kafka is and how to log in to it. */
public final class KafkaOptions {
    public static final String SERVERS = "bootstrap.servers";
    private static final String DEFAULT_SERVERS = "localhost:9092";

    /** A file may have been made for another program, and these say who that is and how it encodes its messages. */
    private static final Pattern OF_ANOTHER_PROGRAM =
            Pattern.compile("(spring\\.kafka\\..*)?((key|value).(de)?serializer|group.id|transactional.id)");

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

    /** The checked settings, once Kafka's address is seen to fit them. */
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
                    ". Give such settings with --kafka-config. For the broker of a 'sluice serve' with tokens, that is"
                            + " sluice-client.properties in its data folder.";
            boolean unset = configFile == null && String.valueOf(e.getMessage()).contains("security.protocol");
            throw new CommandFailure(e.getMessage() + (unset ? hint : ""), e);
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
        Map<String, Object> settings = explained(() -> ClientProperties.read(given));
        settings.putIfAbsent(SERVERS, DEFAULT_SERVERS);
        return settings;
    }

    /** Checks one setting, so that the caller can say where a bad one stands. */
    public static void check(String name, String value) {
        if (!isIgnored(name)) {
            explained(() -> {
                ClientProperties.check(name, value);
                return value;
            });
        }
    }

    private static boolean isIgnored(String name) {
        return OF_ANOTHER_PROGRAM.matcher(name).matches();
    }

    private static <T> T explained(Supplier<T> check) {
        try {
            return check.get();
        } catch (IllegalArgumentException e) {
            String text = String.valueOf(e.getMessage());
            boolean noClass = e.getCause() instanceof ClassNotFoundException || text.endsWith("could not be found.");
            throw noClass
                    ? new IllegalArgumentException(text.replaceFirst("\\.$", "") + ". Put its jar in CLASSPATH.", e)
                    : e;
        }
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
