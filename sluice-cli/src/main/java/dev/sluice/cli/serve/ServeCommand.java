package dev.sluice.cli.serve;

import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Positive;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.SluiceServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "serve",
        description = "Run the Pub/Sub server, on a Kafka broker of its own unless --kafka names a cluster.",
        sortOptions = false,
        footerHeading = "%nExamples:%n",
        footer = {"  sluice serve", "  sluice serve --kafka kafka.example.com:9092 --project shop"})
public final class ServeCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Option(
            names = "--host",
            paramLabel = "HOST",
            description = "The loopback address to listen on (default: ${DEFAULT-VALUE}).")
    String host = "127.0.0.1";

    @Option(
            names = "--port",
            paramLabel = "PORT",
            description = "The port for gRPC and REST; 0 picks a free one (default: ${DEFAULT-VALUE}).")
    int port = 8085;

    @Option(
            names = "--project",
            paramLabel = "ID",
            description =
                    "The project whose topics are the Kafka topics of the same names (default: ${DEFAULT-VALUE}).")
    String project = "local";

    @Option(
            names = "--partitions",
            paramLabel = "N",
            converter = Positive.class,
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
            names = "--push-concurrency",
            paramLabel = "N",
            converter = Positive.class,
            description = "The most requests that one push subscription has under way (default: ${DEFAULT-VALUE}).")
    int pushConcurrency = 1000;

    @Option(
            names = "--push-issuer",
            paramLabel = "URL",
            description = "The issuer that push tokens name (default: http://HOST:PORT).")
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

    @Override
    public Integer call() {
        var stop = Terminal.of(spec).stopRequest();
        Serving serving = new Serving(this);
        if (cluster == null && clusterConfig == null) {
            serving.onOwnBroker(stop);
        } else {
            refuseWithCluster("--data");
            refuseWithCluster("--kafka-port");
            serving.onCluster(stop);
        }
        return ExitStatus.OK;
    }

    private void refuseWithCluster(String option) {
        if (spec.commandLine().getParseResult().hasMatchedOption(option)) {
            throw new ParameterException(
                    spec.commandLine(), option + " is for the server's own broker, which does not run with --kafka");
        }
    }

    /** Apart from the options, so that showing the help loads none of the server's classes. */
    private static final class Serving {
        private final ServeCommand options;
        private final SluiceServer.Builder server = SluiceServer.builder();

        Serving(ServeCommand options) {
            this.options = options;
            try {
                server.host(options.host).port(options.port).project(options.project);
                server.pushConcurrency(options.pushConcurrency);
                options.datasets.forEach(server::dataset);
                if (options.exportRoot != null) {
                    server.exportRoot(options.exportRoot);
                }
                if (options.pushIssuer != null) {
                    server.pushIssuer(options.pushIssuer);
                }
            } catch (IllegalArgumentException e) {
                throw new ParameterException(
                        options.spec.commandLine(),
                        "--"
                                + String.valueOf(e.getMessage())
                                        .replaceFirst("^pushIssuer", "push-issuer")
                                        .replaceFirst("^exportRoot", "export-root"),
                        e);
            }
            if (options.partitions != null) {
                server.partitions(options.partitions);
            }
        }

        void onOwnBroker(CompletableFuture<Void> stop) {
            Thread preloading = new Thread(SluiceServer::preload, "sluice-preload");
            preloading.setDaemon(true);
            preloading.start();
            try (var kafka = EmbeddedKafka.builder()
                    .dataFolder(options.data)
                    .port(options.kafkaPort)
                    .start()) {
                server.kafka(kafka.bootstrapServers()).embeddedDatasets(dataFolder("tables"));
                if (options.exportRoot == null) {
                    server.exportRoot(dataFolder("buckets"));
                }
                serve(kafka.bootstrapServers() + ", data in " + options.data, stop);
            }
        }

        private Path dataFolder(String name) {
            try {
                return Files.createDirectories(options.data.resolve(name));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        void onCluster(CompletableFuture<Void> stop) {
            KafkaOptions kafka = new KafkaOptions();
            kafka.servers = options.cluster;
            kafka.configFile = options.clusterConfig;
            var settings = kafka.settings();
            server.kafka(settings);
            serve(String.valueOf(settings.get(KafkaOptions.SERVERS)), stop);
        }

        private void serve(String kafka, CompletableFuture<Void> stop) {
            try (SluiceServer running = server.start()) {
                var out = options.spec.commandLine().getOut();
                out.println("Sluice is ready: Pub/Sub on " + running.endpoint() + ", Kafka on " + kafka);
                out.println("  export PUBSUB_EMULATOR_HOST=" + running.endpoint() + " PUBSUB_PROJECT_ID="
                        + options.project);
                stop.join();
            }
        }
    }
}
