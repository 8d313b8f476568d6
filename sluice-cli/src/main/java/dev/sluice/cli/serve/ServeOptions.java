package dev.sluice.cli.serve;

import dev.sluice.cli.terminal.Converters;
import dev.sluice.cli.terminal.PositiveIntConverter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The server's settings. Each can be given as a flag, an environment variable or a key in the YAML file. */
final class ServeOptions {
    @Option(
            names = "--host",
            paramLabel = "HOST",
            description = "The address to listen on. Any but loopback needs TLS and tokens, or --insecure"
                    + " (default: ${DEFAULT-VALUE}).")
    String host = "127.0.0.1";

    @Option(
            names = "--port",
            paramLabel = "PORT",
            description = "The port for gRPC and REST; 0 picks a free one (default: ${DEFAULT-VALUE}).")
    int port = 8085;

    @Option(
            names = "--advertise",
            paramLabel = "HOST:PORT",
            description = "Where the other servers on the same Kafka reach this one.")
    @Nullable
    String advertise;

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "Serve only TLS, with this PEM certificate chain.")
    @Nullable
    Path tlsCert;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its private key, as PEM and not encrypted.")
    @Nullable
    Path tlsKey;

    @Option(names = "--insecure", description = "Listen beyond loopback without TLS or without tokens.")
    boolean insecure;

    @Option(
            names = "--project",
            paramLabel = "ID",
            description =
                    "The project whose topics are the Kafka topics of the same names (default: ${DEFAULT-VALUE}).")
    String project = "local";

    @Option(
            names = "--partitions",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "Partitions of each topic that the server creates (default: the broker's num.partitions).")
    @Nullable
    Integer partitions;

    @Option(
            names = "--data",
            paramLabel = "DIR",
            description = "The folder that keeps its own broker's data (default: ${DEFAULT-VALUE}).")
    Path data = Path.of("sluice-data");

    @Option(
            names = "--kafka-port",
            paramLabel = "PORT",
            description = "Its own broker's port on loopback; 0 picks a free one (default: ${DEFAULT-VALUE}).")
    int kafkaPort = 9092;

    @Option(names = "--kafka", paramLabel = "HOST:PORT", description = "Use this cluster, and run no broker.")
    @Nullable
    String cluster;

    @Option(
            names = "--kafka-config",
            paramLabel = "FILE",
            description = "A properties file of client settings for that cluster, such as those for SASL and TLS.")
    @Nullable
    Path clusterConfig;

    @Option(
            names = "--kafka-setting",
            paramLabel = "NAME=VALUE",
            description = "One such setting, over that file's. May be repeated.")
    Map<String, String> clusterSettings = new LinkedHashMap<>();

    @Option(
            names = "--message-memory",
            paramLabel = "SIZE",
            converter = Converters.ToBytes.class,
            description =
                    "For messages that are read ahead or leased, such as 256MiB (default: a quarter of the heap).")
    @Nullable
    Long messageMemory;

    @Option(
            names = "--drain-timeout",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "How long a stop waits for the acks of messages that are out (default: 5s).")
    @Nullable
    Duration drainTimeout;

    @Option(
            names = "--push-concurrency",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "The most requests that one push subscription has under way (default: 1000).")
    @Nullable
    Integer pushConcurrency;

    @Option(
            names = "--push-issuer",
            paramLabel = "URL",
            description = "The issuer that push tokens name (default: the server's own URL).")
    @Nullable
    String pushIssuer;

    @Option(
            names = "--dataset",
            paramLabel = "NAME=JDBC_URL",
            description = "Export this dataset's tables to a PostgreSQL or SQLite database. May be repeated"
                    + " (default: tables/NAME.db in the data folder).")
    Map<String, String> datasets = new LinkedHashMap<>();

    @Option(
            names = "--export-root",
            paramLabel = "DIR",
            description = "The folder that holds the buckets of file exports (default: buckets in the data folder).")
    @Nullable
    Path exportRoot;

    boolean ownBroker() {
        return cluster == null && clusterConfig == null && clusterSettings.isEmpty();
    }
}
