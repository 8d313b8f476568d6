package dev.sluice.cli.kafka;

import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.TextFile;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where Kafka is and how to log in to it. */
public final class KafkaOptions {
    public static final String SERVERS = "bootstrap.servers";
    private static final String DEFAULT_SERVERS = "localhost:9092";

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

    public Map<String, Object> settings() {
        return settings(configFile, Map.of(), servers);
    }

    /** The client settings, with each argument overriding the earlier ones. */
    public static Map<String, Object> settings(
            @Nullable Path file, Map<String, String> more, @Nullable String servers) {
        Map<String, Object> settings = file == null ? new HashMap<>() : read(file);
        settings.putAll(more);
        if (servers != null) {
            settings.put(SERVERS, servers);
        }
        settings.putIfAbsent(SERVERS, DEFAULT_SERVERS);
        return settings;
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
        try {
            Optional.ofNullable(properties.getProperty("sasl.jaas.config")).ifPresent(ClientSettings::checkLogin);
        } catch (IllegalArgumentException e) {
            throw new CommandFailure(file + ": " + e.getMessage(), e);
        }
        Map<String, Object> settings = new HashMap<>();
        properties.forEach(
                (name, value) -> settings.put(name.toString(), value.toString().strip()));
        return settings;
    }
}
