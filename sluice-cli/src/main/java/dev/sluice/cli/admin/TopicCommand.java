package dev.sluice.cli.admin;

import dev.sluice.cli.admin.Resources.Column;
import dev.sluice.cli.terminal.Converters;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "topic",
        description = "List, create, describe and delete a server's topics.",
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExamples:%n",
        footer = {"  sluice topic create orders --retention 14d", "  sluice topic list --json"})
public final class TopicCommand {
    private static final String NAME = "Its id, or its name in full.";

    @Command(description = "List the project's topics.")
    void list(@Mixin ServerOptions server) {
        server.topics()
                .list(
                        new Column("TOPIC", "/name"),
                        new Column("RETENTION", "/messageRetentionDuration"),
                        new Column("LABELS", "/labels"));
    }

    @Command(description = "Create a topic.", sortOptions = false)
    void create(
            @Parameters(paramLabel = "TOPIC", description = NAME) String name,
            @Option(
                            names = "--retention",
                            paramLabel = "TIME",
                            converter = Converters.ToDuration.class,
                            description = "Let every subscription seek this far back, from 10m to 31d.")
                    @Nullable
                    Duration retention,
            @Option(names = "--label", paramLabel = "KEY=VALUE", description = "A label. May be repeated.") @Nullable
                    Map<String, String> labels,
            @Mixin TopicSchemaSettings schema,
            @Mixin ServerOptions server) {
        Map<String, Object> topic = new LinkedHashMap<>();
        if (retention != null) {
            topic.put("messageRetentionDuration", Resources.seconds(retention));
        }
        if (labels != null) {
            topic.put("labels", labels);
        }
        topic.put("schemaSettings", schema.toRequest(server));
        server.topics().create(name, topic);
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
