package dev.sluice.cli.demo;

import dev.sluice.cli.publish.InvalidLineException;
import dev.sluice.cli.terminal.PositiveIntConverter;
import dev.sluice.cli.terminal.Terminal;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "demo",
        description = {
            "Watch Sluice work through payments on a Kafka of its own.",
            "The handler is slow and one account keeps failing. At the end, order and completeness are checked."
        },
        footerHeading = "%nExample:%n",
        footer = "  sluice demo")
public final class DemoCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Option(
            names = "--payments",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "Payments of each account (default: ${DEFAULT-VALUE}).")
    int payments = 40;

    @Override
    public Integer call() throws InvalidLineException {
        return new DemoRun(payments, Terminal.of(spec), spec.commandLine().getOut()).run();
    }
}
