package dev.sluice.cli.admin;

import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.PositiveIntConverter;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(
        name = "dead-letters",
        description = "List a subscription's dead letters, send them again, or make one by hand.",
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExamples:%n",
        footer = {
            "  sluice dead-letters list billing",
            "  sluice dead-letters redrive billing 0-17 0-18",
            "  sluice dead-letters redrive billing --all --topic orders.dead",
            "  sluice dead-letters add billing --partition 2 --offset 4711"
        })
public final class DeadLettersCommand {
    private static final String TOPIC =
            "A library subscription's dead-letter topic. With it the command works on Kafka,"
                    + " and without it on a server.";

    @Command(description = "List the newest letters.", sortOptions = false)
    void list(
            @Parameters(paramLabel = "SUBSCRIPTION") String name,
            @Option(
                            names = "--limit",
                            paramLabel = "N",
                            defaultValue = "20",
                            converter = PositiveIntConverter.class,
                            description = "How many (default: 20).")
                    int limit,
            @Option(names = "--topic", paramLabel = "TOPIC", description = TOPIC) @Nullable String topic,
            @Mixin KafkaOptions kafka,
            @Mixin ServerOptions server) {
        new DeadLetterClient(name, topic, kafka, server).list(limit);
    }

    @Command(
            description = {
                "Send letters again, to this subscription and no other reader of the topic.",
                "Stop a library subscription's subscribers first."
            },
            sortOptions = false)
    int redrive(
            @Parameters(index = "0", paramLabel = "SUBSCRIPTION") String name,
            @Parameters(index = "1..*", paramLabel = "ID", description = "Letters, as list shows them.") @Nullable
                    List<String> ids,
            @Option(names = "--all", description = "Every letter that is waiting.") boolean all,
            @Option(names = "--again", description = "Also letters that have been sent before.") boolean again,
            @Option(names = "--topic", paramLabel = "TOPIC", description = TOPIC) @Nullable String topic,
            @Mixin KafkaOptions kafka,
            @Mixin ServerOptions server) {
        if (all == (ids != null)) {
            throw new ParameterException(server.spec.commandLine(), "Give either the letters' ids or --all");
        }
        return new DeadLetterClient(name, topic, kafka, server).redrive(ids == null ? List.of() : ids, again);
    }

    @Command(description = "Dead-letter one stuck message of a server subscription.", sortOptions = false)
    void add(
            @Parameters(paramLabel = "SUBSCRIPTION") String name,
            @Option(names = "--partition", paramLabel = "N", required = true, description = "As doctor shows it.")
                    int partition,
            @Option(names = "--offset", paramLabel = "N", required = true, description = "As doctor shows it.")
                    long offset,
            @Mixin ServerOptions server) {
        server.subscriptions()
                .act(
                        name,
                        "deadLetter",
                        Map.of("partition", partition, "offset", offset),
                        "Dead-lettered offset " + offset + " of partition " + partition + " in");
    }
}
