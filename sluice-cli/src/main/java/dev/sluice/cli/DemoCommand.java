package dev.sluice.cli;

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
final class DemoCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Option(
            names = "--payments",
            paramLabel = "N",
            converter = Positive.class,
            description = "Payments of each account (default: ${DEFAULT-VALUE}).")
    int payments = 40;

    @Override
    public Integer call() throws BadLine {
        return new Demo(
                        payments,
                        SluiceCommand.terminal(spec),
                        spec.commandLine().getOut())
                .run();
    }
}
