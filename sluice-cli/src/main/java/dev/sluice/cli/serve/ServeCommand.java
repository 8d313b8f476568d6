package dev.sluice.cli.serve;

import dev.sluice.cli.settings.InvalidSettingException;
import dev.sluice.cli.terminal.Terminal;
import java.io.PrintWriter;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "serve",
        description = {
            "Run the Pub/Sub server, on a Kafka broker of its own unless --kafka names a cluster.",
            "Each option from --host on is also a variable and a key of the file, such as SLUICE_TLS_KEY and tls-key. A"
                    + " flag overrides the variable, and that the file."
        },
        sortOptions = false,
        footerHeading = "%nExamples:%n",
        footer = {
            "  sluice serve",
            "  sluice serve --kafka kafka.example.com:9092 --project shop",
            "  sluice serve --config sluice.yaml"
        })
public final class ServeCommand implements Runnable {
    @Spec
    CommandSpec spec;

    @Option(
            names = "--config",
            paramLabel = "FILE",
            order = -3,
            description = "A YAML file of settings, tokens, grants, topics and subscriptions (default: SLUICE_CONFIG).")
    @Nullable
    Path config;

    @Option(names = "--check", order = -2, description = "Check the settings, list them, and do not start.")
    boolean check;

    @Mixin
    ServeOptions flags;

    @Override
    public void run() {
        Terminal terminal = Terminal.of(spec);
        PrintWriter out = spec.commandLine().getOut();
        ServerConfigurer configurer;
        try {
            Path file = config == null
                    ? terminal.variable("SLUICE_CONFIG").map(Path::of).orElse(null)
                    : config;
            configurer = new ServerConfigurer(
                    file, terminal.environment(), spec.commandLine().getParseResult());
        } catch (InvalidSettingException e) {
            throw new ParameterException(spec.commandLine(), e.getMessage());
        }
        if (check) {
            configurer.describe().forEach(out::println);
            out.println("The settings are valid.");
        } else {
            new ServeRun(configurer, terminal, out).run();
        }
    }
}
