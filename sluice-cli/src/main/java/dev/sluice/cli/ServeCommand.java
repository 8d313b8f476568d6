package dev.sluice.cli;

import dev.sluice.embedded.EmbeddedKafka;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "serve",
        description = "Run a Kafka broker on this machine.",
        sortOptions = false,
        footerHeading = "%nExample:%n",
        footer = "  sluice serve --data ./sluice-data --kafka-port 9092")
final class ServeCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Option(
            names = "--data",
            paramLabel = "DIR",
            description = "The folder that keeps the broker's data (default: ${DEFAULT-VALUE}).")
    Path data = Path.of("sluice-data");

    @Option(
            names = "--kafka-port",
            paramLabel = "PORT",
            description = "The broker's port on loopback; 0 picks a free one (default: ${DEFAULT-VALUE}).")
    int kafkaPort = 9092;

    @Override
    public Integer call() {
        var stop = SluiceCommand.terminal(spec).stopRequest();
        try (var kafka =
                EmbeddedKafka.builder().dataFolder(data).port(kafkaPort).start()) {
            spec.commandLine()
                    .getOut()
                    .println("Sluice is ready: Kafka on " + kafka.bootstrapServers() + ", data in " + data);
            stop.join();
        }
        return ExitStatus.OK;
    }
}
