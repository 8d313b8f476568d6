package dev.sluice.cli.admin;

import dev.sluice.cli.admin.ResourceClient.Column;
import dev.sluice.cli.terminal.Converters;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(
        name = "subscription",
        description = "List, create, describe, seek and delete a server's subscriptions.",
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExamples:%n",
        footer = {
            "  sluice subscription create billing --topic orders --ordered --retain-acked",
            "  sluice subscription seek billing --ago 2h"
        })
public final class SubscriptionCommand {
    private static final String NAME = "Its id, or its name in full.";

    static final class SeekTarget {
        @Option(names = "--time", paramLabel = "TIME", description = "To this time, such as 2026-08-24T10:00:00Z.")
        @Nullable
        OffsetDateTime time;

        @Option(
                names = "--ago",
                paramLabel = "TIME",
                converter = Converters.ToDuration.class,
                description = "To this long before now, such as 90m.")
        @Nullable
        Duration ago;

        @Option(names = "--snapshot", paramLabel = "NAME", description = "To this snapshot.")
        @Nullable
        String snapshot;

        @Option(names = "--end", description = "Past the whole backlog, which is thereby dropped.")
        boolean end;

        Map<String, String> toRequest(ServerOptions server) {
            if (snapshot != null) {
                return Map.of("snapshot", server.context().fullName("snapshots", snapshot));
            }
            // Seek to tomorrow, since the server's clock may be ahead of this one. A future time acks only the messages
            // that exist now.
            Instant target = end
                    ? Instant.now().plus(Duration.ofDays(1))
                    : time != null ? time.toInstant() : Instant.now().minus(Objects.requireNonNull(ago));
            return Map.of("time", target.toString());
        }
    }

    @Command(description = "List the project's subscriptions.")
    void list(@Mixin ServerOptions server) {
        server.subscriptions()
                .list(
                        new Column("SUBSCRIPTION", "/name"),
                        new Column("TOPIC", "/topic"),
                        new Column("STATE", "/state"),
                        new Column("DEADLINE", "/ackDeadlineSeconds"),
                        new Column("ORDERED", "/enableMessageOrdering"),
                        new Column("EXACTLY-ONCE", "/enableExactlyOnceDelivery"),
                        new Column("DEAD-LETTERS", "/deadLetterPolicy/deadLetterTopic"),
                        new Column("FILTER", "/filter"));
    }

    @Command(description = "Create a subscription. It gets what is published from now on.", sortOptions = false)
    void create(
            @Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name,
            @Mixin SubscriptionSettings settings,
            @Mixin ServerOptions server) {
        server.subscriptions().create(name, settings.toRequest(server.context()));
    }

    @Command(description = "Show a subscription's settings.")
    void describe(
            @Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name, @Mixin ServerOptions server) {
        server.subscriptions().describe(name);
    }

    @Command(
            description = "Ack all messages before a point, and deliver the retained ones after it again.",
            sortOptions = false)
    void seek(
            @Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name,
            @ArgGroup(multiplicity = "1") SeekTarget target,
            @Mixin ServerOptions server) {
        server.subscriptions().act(name, "seek", target.toRequest(server), "Moved");
    }

    @Command(description = "Replace a subscription's push settings. Its backlog stays.", sortOptions = false)
    void push(
            @Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name,
            @Mixin PushSettings push,
            @Mixin ServerOptions server) {
        Map<String, Object> config = push.toRequest(server.context());
        if (config.isEmpty()) {
            throw new ParameterException(
                    server.spec.commandLine(), "Give --push-endpoint, or stop pushing with 'sluice subscription pull'");
        }
        server.subscriptions().act(name, "modifyPushConfig", Map.of("pushConfig", config), "Now pushing");
    }

    @Command(description = "Turn a push subscription into one that clients pull from. Its backlog stays.")
    void pull(@Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name, @Mixin ServerOptions server) {
        server.subscriptions().act(name, "modifyPushConfig", Map.of("pushConfig", Map.of()), "Stopped pushing");
    }

    @Command(description = "Delete a subscription and its backlog.")
    void delete(@Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name, @Mixin ServerOptions server) {
        server.subscriptions().delete(name);
    }
}
