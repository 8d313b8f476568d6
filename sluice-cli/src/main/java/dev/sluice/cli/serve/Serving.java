package dev.sluice.cli.serve;

import dev.sluice.cli.terminal.Terminal;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.SluiceServer;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** Runs the server, and its broker if it has one, until a signal comes. */
final class Serving {
    private final Setup setup;
    private final ServeOptions options;
    private final Terminal terminal;
    private final PrintWriter out;
    private final CompletableFuture<Void> stop;

    Serving(Setup setup, Terminal terminal, PrintWriter out) {
        this.setup = setup;
        this.options = setup.options;
        this.out = out;
        this.terminal = terminal;
        this.stop = terminal.stopRequest();
        if (options.drainTimeout != null) {
            terminal.lengthenStop(options.drainTimeout);
        }
    }

    void run() {
        setup.cluster.ifPresentOrElse(this::serve, this::onOwnBroker);
    }

    private void onOwnBroker() {
        Thread preloading = new Thread(SluiceServer::preload, "sluice-preload");
        preloading.setDaemon(true);
        preloading.start();
        try (var kafka = EmbeddedKafka.builder()
                .dataFolder(options.data)
                .port(options.kafkaPort)
                .start()) {
            setup.server.kafka(kafka.bootstrapServers()).embeddedDatasets(dataFolder("tables"));
            if (options.exportRoot == null) {
                setup.server.exportRoot(dataFolder("buckets"));
            }
            if (setup.hasTokens()) {
                terminal.note(
                        "sluice: the server's own broker asks for no token, so any program on this machine can read and"
                                + " change everything through " + kafka.bootstrapServers()
                                + ". --kafka with ACLs closes that.");
            }
            serve(kafka.bootstrapServers() + ", data in " + options.data);
        }
    }

    private Path dataFolder(String name) {
        try {
            return Files.createDirectories(options.data.resolve(name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void serve(String kafka) {
        try (SluiceServer running = setup.server.start()) {
            // Google's clients take PUBSUB_EMULATOR_HOST to mean that there is no TLS.
            String variable = options.tlsCert == null ? "PUBSUB_EMULATOR_HOST=" : "SLUICE_SERVER=https://";
            out.println("Sluice is ready: Pub/Sub on " + running.endpoint() + ", Kafka on " + kafka);
            out.println("  export " + variable + running.endpoint() + " PUBSUB_PROJECT_ID=" + options.project);
            stop.join();
        }
    }
}
