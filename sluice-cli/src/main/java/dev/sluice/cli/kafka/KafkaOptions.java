package dev.sluice.cli.kafka;

import dev.sluice.cli.terminal.CommandFailure;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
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
    public String servers;

    @Option(
            names = "--kafka-config",
            paramLabel = "FILE",
            description = "A properties file of Kafka client settings, such as those for SASL and TLS.")
    @Nullable
    public Path configFile;

    /** The client settings: the file's, with {@code --kafka} overriding its servers. */
    public Map<String, Object> settings() {
        Map<String, Object> settings = configFile == null ? new HashMap<>() : read(configFile);
        if (servers != null) {
            settings.put(SERVERS, servers);
        }
        settings.putIfAbsent(SERVERS, DEFAULT_SERVERS);
        return settings;
    }

    private static Map<String, Object> read(Path file) {
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(Files.readString(file).replace("\uFEFF", "")));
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
