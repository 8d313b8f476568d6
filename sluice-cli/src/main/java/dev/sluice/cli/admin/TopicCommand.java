package dev.sluice.cli.admin;

import dev.sluice.cli.admin.ResourceClient.Column;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.Terminal;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "topic",
        description = "List, create, describe and delete a server's topics.",
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExamples:%n",
        footer = {
            "  sluice topic create orders --retention 14d",
            "  sluice topic list --json",
            "  sluice topic list --kafka localhost:9092"
        })
public final class TopicCommand {
    private static final String NAME = "Its id, or its name in full.";

    @Command(description = "List the project's topics, or with --kafka a cluster's.", sortOptions = false)
    void list(@Mixin KafkaOptions kafka, @Mixin ServerOptions server) {
        if (server.yieldsTo(kafka)) {
            server.printList(
                    new KafkaListings(kafka, Terminal.of(server.spec)).topics(),
                    new Column("TOPIC", "/name"),
                    new Column("PARTITIONS", "/partitions"),
                    new Column("REPLICAS", "/replicas"));
            return;
        }
        server.topics()
                .list(
                        new Column("TOPIC", "/name"),
                        new Column("RETENTION", "/messageRetentionDuration"),
                        new Column("LABELS", "/labels"));
    }

    @Command(description = "Create a topic.", sortOptions = false)
    void create(
            @Parameters(paramLabel = "TOPIC", description = NAME) String name,
            @Mixin TopicSettings settings,
            @Mixin ServerOptions server) {
        server.topics().create(name, settings.toRequest(server.context()));
    }

    @Command(description = "Show a topic's settings.")
    void describe(@Parameters(paramLabel = "TOPIC", description = NAME) String name, @Mixin ServerOptions server) {
        server.topics().describe(name);
    }

    @Command(description = "Delete a topic. Its subscriptions keep their backlog.")
    void delete(@Parameters(paramLabel = "TOPIC", description = NAME) String name, @Mixin ServerOptions server) {
        server.topics().delete(name);
    }
}
