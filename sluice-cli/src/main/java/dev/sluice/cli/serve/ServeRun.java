package dev.sluice.cli.serve;

import dev.sluice.cli.terminal.Terminal;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.SluiceServer;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Runs the server, and its broker if it has one, until a signal comes. */
final class ServeRun {
    private final ServerConfigurer configurer;
    private final ServeOptions options;
    private final Terminal terminal;
    private final PrintWriter out;
    private final CompletableFuture<Void> stop;

    ServeRun(ServerConfigurer configurer, Terminal terminal, PrintWriter out) {
        this.configurer = configurer;
        this.options = configurer.options;
        this.out = out;
        this.terminal = terminal;
        this.stop = terminal.stopRequest();
        if (options.drainTimeout != null) {
            terminal.lengthenStop(options.drainTimeout);
        }
    }

    void run() {
        configurer.cluster.ifPresentOrElse(cluster -> serve(cluster, Optional.empty()), this::onOwnBroker);
    }

    private void onOwnBroker() {
        Thread preloading = new Thread(SluiceServer::preload, "sluice-preload");
        preloading.setDaemon(true);
        preloading.start();
        try (var kafka = startBroker()) {
            configurer.server.kafka(kafka.clientSettings()).embeddedDatasets(dataFolder("tables"));
            if (options.exportRoot == null) {
                configurer.server.exportRoot(dataFolder("buckets"));
            }
            serve(kafka.bootstrapServers() + ", data in " + options.data, kafka.clientFile());
        }
    }

    private EmbeddedKafka startBroker() {
        var broker = EmbeddedKafka.builder().dataFolder(options.data).port(options.kafkaPort);
        // Without a login on the broker, any program on the machine could bypass the server's tokens.
        if (configurer.hasTokens()) {
            broker.requireLogin();
        }
        terminal.kafkaErrorLog().watchBroker(options.data);
        try {
            return broker.start();
        } catch (RuntimeException e) {
            terminal.kafkaErrorLog().report();
            throw e;
        }
    }

    private Path dataFolder(String name) {
        try {
            return Files.createDirectories(options.data.resolve(name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void serve(String kafka, Optional<Path> login) {
        try (SluiceServer running = configurer.server.start()) {
            // Google's clients take PUBSUB_EMULATOR_HOST to mean that there is no TLS.
            String variable = options.tlsCert == null ? "PUBSUB_EMULATOR_HOST=" : "SLUICE_SERVER=https://";
            out.println("Sluice is ready: Pub/Sub on " + running.endpoint() + ", Kafka on " + kafka);
            login.ifPresent(file ->
                    out.println("  Kafka needs a login: --kafka-config " + options.data.resolve(file.getFileName())));
            out.println("  export " + variable + running.endpoint() + " PUBSUB_PROJECT_ID=" + options.project);
            stop.join();
        }
    }
}
