package dev.sluice.embedded;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.Endpoint;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.metadata.storage.Formatter;
import org.jspecify.annotations.Nullable;
import scala.jdk.javaapi.CollectionConverters;

/**
 * A real Kafka broker and its controller in this process, listening on loopback. Thread-safe.
 *
 * <pre>{@code
 * try (var kafka = EmbeddedKafka.start()) {
 *     kafka.createTopic("orders", 4);
 *     run(kafka.bootstrapServers());
 * }
 * }</pre>
 */
public final class EmbeddedKafka implements AutoCloseable {
    private final DataFolder folder;
    private final KafkaRaftServer server;
    private final String bootstrapServers;
    private final @Nullable Login login;
    private boolean closed;

    private EmbeddedKafka(DataFolder folder, @Nullable Login login, KafkaConfig config) throws IOException {
        this.folder = folder;
        this.login = login;
        this.bootstrapServers = clientAddress(config);
        if (login != null) {
            login.writeClientFile(bootstrapServers);
        } else {
            Files.deleteIfExists(folder.resolve(Login.CLIENT_FILE));
        }
        format(Path.of(config.metadataLogDir()), config.nodeId());
        this.server = new KafkaRaftServer(config, Time.SYSTEM);
        try {
            server.startup();
        } catch (RuntimeException e) {
            server.shutdown();
            throw e;
        }
    }

    /** Starts a broker on a free port, in a temporary folder that is never synced and is deleted on close. */
    public static EmbeddedKafka start() {
        return builder().start();
    }

    /** For a broker with a data folder, a port or settings of your choice. */
    public static Builder builder() {
        return new Builder();
    }

    /** The {@code HOST:PORT} of the listener for clients, for a client's {@code bootstrap.servers}. */
    public String bootstrapServers() {
        return bootstrapServers;
    }

    /** What a client in this process needs to connect: {@code bootstrap.servers}, and the login if one is required. */
    public Map<String, String> clientSettings() {
        return login == null ? Map.of("bootstrap.servers", bootstrapServers) : login.inProcess(bootstrapServers);
    }

    /** If a login is required, the properties file that lets the owner's other processes in. */
    public Optional<Path> clientFile() {
        return login == null ? Optional.empty() : Optional.of(folder.resolve(Login.CLIENT_FILE));
    }

    /** Creates a topic, and returns once it can be written. Fails if it exists. */
    public void createTopic(String name, int partitions) {
        createTopic(name, partitions, Map.of());
    }

    /** Creates a topic with settings such as {@code cleanup.policy}, and returns once it can be written. */
    public void createTopic(String name, int partitions, Map<String, String> config) {
        Topics.create(clientSettings(), name, partitions, config);
    }

    /** Stops the broker, and frees its port and its folder. */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        try (folder) {
            server.shutdown();
            server.awaitShutdown();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String clientAddress(KafkaConfig config) {
        Endpoint endpoint = CollectionConverters.asJava(config.listeners()).stream()
                .filter(listener -> listener.listener().equals(BrokerSettings.CLIENT_LISTENER))
                .findFirst()
                .orElseThrow();
        return Utils.formatAddress(Objects.requireNonNullElse(endpoint.host(), "localhost"), endpoint.port());
    }

    private static void format(Path logs, int nodeId) {
        if (Files.exists(logs.resolve("meta.properties"))) {
            return;
        }
        try {
            new Formatter()
                    .setPrintStream(new PrintStream(OutputStream.nullOutputStream(), false, StandardCharsets.UTF_8))
                    .setNodeId(nodeId)
                    .setClusterId(Uuid.randomUuid().toString())
                    .setControllerListenerName(BrokerSettings.CONTROLLER_LISTENER)
                    .setDirectories(List.of(logs.toString()))
                    .setMetadataLogDirectory(logs.toString())
                    .run();
        } catch (Exception e) {
            throw new IllegalStateException("Cannot prepare " + logs + " for Kafka: " + e.getMessage(), e);
        }
    }

    /** The choices for a broker. Not thread-safe; one builder can start a broker again and again. */
    public static final class Builder {
        private final Map<String, String> settings = new HashMap<>();
        private @Nullable Path dataFolder;
        private int port;
        private boolean loginRequired;

        private Builder() {}

        /**
         * Keeps the data in this folder across restarts, and syncs each write to disk before confirming it. The folder
         * is made if it is missing, and serves one broker at a time.
         */
        public Builder dataFolder(Path folder) {
            this.dataFolder = Objects.requireNonNull(folder, "dataFolder");
            return this;
        }

        /** The port for clients. The default, 0, picks a free one. */
        public Builder port(int port) {
            if (port < 0 || port > 65_535) {
                throw new IllegalArgumentException("port must be between 0 and 65535, not " + port);
            }
            this.port = port;
            return this;
        }

        /**
         * Keeps out whoever lacks a secret, which only the data folder's owner can read: the client and controller listeners
         * ask for it, and the log files are closed to other users. See {@link #clientSettings} and {@link #clientFile}.
         */
        public Builder requireLogin() {
            loginRequired = true;
            return this;
        }

        /**
         * Sets any broker setting, overriding Sluice's choice. The {@code PLAINTEXT} and {@code CONTROLLER} entries are
         * added to {@code listeners} and {@code listener.security.protocol.map} unless you give them.
         */
        public Builder setting(String name, String value) {
            settings.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(value, name));
            return this;
        }

        /**
         * Starts the broker, and returns once it serves.
         *
         * @throws IllegalStateException if the folder or the port is in use, or the folder is from a later release
         */
        public EmbeddedKafka start() {
            DataFolder folder = null;
            try {
                folder = dataFolder == null ? DataFolder.temporary() : DataFolder.durable(dataFolder);
                Login login = loginRequired ? new Login(folder) : null;
                EmbeddedKafka kafka =
                        new EmbeddedKafka(folder, login, BrokerSettings.of(folder, port, login, settings));
                folder = null;
                return kafka;
            } catch (IOException e) {
                throw new UncheckedIOException("Cannot start Kafka: " + e, e);
            } finally {
                Utils.closeQuietly(folder, "data folder");
            }
        }
    }
}
