package dev.sluice.cli.admin;

import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.PositiveIntConverter;
import java.util.List;
import java.util.Set;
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
            "  sluice dead-letters redrive billing --all --kafka localhost:9092",
            "  sluice dead-letters add billing --partition 2 --offset 4711"
        })
public final class DeadLettersCommand {
    private static final String TOPIC =
            "A library subscription's dead-letter topic (default: the one its members use). With it or with --kafka the command works on Kafka, and otherwise on a server.";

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
        try (SubscriptionClient client = client(name, topic, kafka, server)) {
            new DeadLetterPrinter(server).list(client.deadLetters(topic, limit));
        }
    }

    @Command(
            description = {
                "Send letters again, to this subscription and no other reader of the topic.",
                "If it is cut short, run it again."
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
        Set<String> named = ids == null ? Set.of() : Set.copyOf(ids);
        try (SubscriptionClient client = client(name, topic, kafka, server)) {
            return new DeadLetterPrinter(server).redrive(name, named.size(), client.redrive(topic, named, again));
        }
    }

    @Command(description = "Dead-letter one stuck message, so that its key moves on.", sortOptions = false)
    void add(
            @Parameters(paramLabel = "SUBSCRIPTION") String name,
            @Option(names = "--partition", paramLabel = "N", required = true, description = "As doctor shows it.")
                    int partition,
            @Option(names = "--offset", paramLabel = "N", required = true, description = "As doctor shows it.")
                    long offset,
            @Option(
                            names = "--topic",
                            paramLabel = "TOPIC",
                            description = "The message's topic, if the subscription reads several.")
                    @Nullable
                    String topic,
            @Mixin KafkaOptions kafka,
            @Mixin ServerOptions server) {
        try (SubscriptionClient client = SubscriptionClient.of(name, kafka, server)) {
            client.deadLetter(topic, partition, offset);
            server.printDone(
                    "Dead-lettered offset " + offset + " of partition " + partition + " in subscription " + name + ".");
        }
    }

    private static SubscriptionClient client(
            String name, @Nullable String topic, KafkaOptions kafka, ServerOptions server) {
        if (topic != null && server.server != null) {
            throw server.context().misuse("--topic makes the command work on Kafka, so it does not go with --server");
        }
        return topic != null && !kafka.isGiven()
                ? new KafkaSubscription(name, kafka, server)
                : SubscriptionClient.of(name, kafka, server);
    }
}
