package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.Position;
import dev.sluice.cli.admin.ResourceClient.Column;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.Converters;
import dev.sluice.cli.terminal.Progress;
import dev.sluice.cli.terminal.Terminal;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

@Command(
        name = "subscription",
        description = {
            "List, create, describe, seek, pause and delete subscriptions.",
            "It works on a server, or with --kafka on library subscriptions, whether or not their members are running."
        },
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExamples:%n",
        footer = {
            "  sluice subscription create billing --topic orders --ordered --retain-acked",
            "  sluice subscription seek billing --ago 2h",
            "  sluice subscription describe billing --kafka localhost:9092",
            "  sluice subscription seek billing --ago 2h --dry-run --kafka localhost:9092"
        })
public final class SubscriptionCommand {
    private static final String NAME = "Its id, or its name in full.";

    @Command(
            description = "List the project's subscriptions, or with --kafka a cluster's library subscriptions.",
            sortOptions = false)
    void list(@Mixin KafkaOptions kafka, @Mixin ServerOptions server) {
        if (server.yieldsTo(kafka)) {
            JsonNode all = new KafkaListings(kafka, Terminal.of(server.spec)).subscriptions();
            server.print(all, out -> new StatusPrinter(out).list(all));
            return;
        }
        server.subscriptions()
                .listWithHealth(
                        new Column("SUBSCRIPTION", "/name"),
                        new Column("TOPIC", "/topic"),
                        new Column("STATE", "/state"),
                        new Column("DEADLINE", "/ackDeadlineSeconds"),
                        new Column("ORDERED", "/enableMessageOrdering"),
                        new Column("EXACTLY-ONCE", "/enableExactlyOnceDelivery"),
                        new Column("DEAD-LETTERS", "/deadLetterPolicy/deadLetterTopic"),
                        new Column("FILTER", "/filter"),
                        new Column("HEALTH", "/status/summary/health"),
                        new Column("BACKLOG", "/status/backlog"));
    }

    @Command(
            description = "Create a subscription. It gets what is published from now on, or from --from.",
            sortOptions = false)
    void create(
            @Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name,
            @Option(
                            names = "--from",
                            paramLabel = "WHERE",
                            converter = Converters.ToPosition.class,
                            description =
                                    "Where it begins among the messages that the topic retains: earliest, latest (the default), an age such as 2h, or a time such as 2026-05-01T09:00:00Z.")
                    @Nullable
                    Position from,
            @Mixin SubscriptionSettings settings,
            @Mixin ServerOptions server) {
        SeekTarget start = from == null || from.equals(Position.end()) ? null : SeekTarget.from(from, server.context());
        server.subscriptions().create(name, settings.toRequest(server.context()));
        if (start != null) {
            moveToStart(name, start, server);
        }
    }

    /** Pub/Sub's API cannot create a subscription in the past, so that takes a second call. */
    private static void moveToStart(String name, SeekTarget start, ServerOptions server) {
        long earlier;
        try {
            earlier = new ServerSubscription(name, server)
                    .seek(start, false)
                    .path("replayed")
                    .asLong();
        } catch (CommandFailure e) {
            throw new CommandFailure(
                    "The subscription exists, but was not moved to --from. Do that with 'sluice subscription seek'. "
                            + e.getMessage(),
                    e);
        }
        Terminal.of(server.spec)
                .note("It starts with " + Progress.count(earlier, "earlier message") + "."
                        + (earlier == 0
                                ? " A topic that a server made offers earlier messages only if it has a --retention."
                                : ""));
    }

    @Command(description = "Show a subscription's settings, backlog, members and stuck keys.", sortOptions = false)
    void describe(
            @Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name,
            @Mixin KafkaOptions kafka,
            @Mixin ServerOptions server) {
        try (SubscriptionClient client = SubscriptionClient.of(name, kafka, server)) {
            ObjectNode subscription = client.describe();
            server.print(subscription, out -> new StatusPrinter(out).describe(subscription));
        }
    }

    @Command(
            description = "Ack all messages before a point, and deliver the retained ones after it again.",
            sortOptions = false)
    void seek(
            @Parameters(paramLabel = "SUBSCRIPTION", description = NAME) String name,
            @ArgGroup(multiplicity = "1") SeekTarget target,
            @Option(
                            names = "--dry-run",
                            description = "Say how many messages would come again or be discarded, and change nothing.")
                    boolean dryRun,
            @Mixin KafkaOptions kafka,
            @Mixin ServerOptions server) {
        try (SubscriptionClient client = SubscriptionClient.of(name, kafka, server)) {
            JsonNode effect = client.seek(target, dryRun);
            String replayed = Progress.count(effect.path("replayed").asLong(), "acked message");
            String discarded = Progress.count(effect.path("discarded").asLong(), "unacked message");
            server.print(
                    effect,
                    out -> out.println(
                            dryRun
                                    ? "This seek would replay " + replayed + " and discard " + discarded
                                            + ". Nothing was changed."
                                    : "Moved subscription " + name + ". That replays " + replayed + " and discards "
                                            + discarded + "."));
            if (!effect.path("ackedMessagesKept").asBoolean() && !target.end && target.snapshot == null) {
                Terminal.of(server.spec)
                        .note(
                                "Neither the subscription nor its topic retains acked messages, so none can be replayed.");
            }
        }
    }

    @Command(
            description =
                    "Stop a library subscription's deliveries, also in members that start later. Running calls finish.",
            sortOptions = false)
    void pause(
            @Parameters(paramLabel = "SUBSCRIPTION") String name,
            @Mixin KafkaOptions kafka,
            @Mixin ServerOptions server) {
        try (SubscriptionClient client = SubscriptionClient.of(name, kafka, server)) {
            client.setPaused(true);
            server.printDone(
                    "Paused subscription " + name + ". It delivers nothing until 'sluice subscription resume'.");
        }
    }

    @Command(description = "Let a paused library subscription deliver again.", sortOptions = false)
    void resume(
            @Parameters(paramLabel = "SUBSCRIPTION") String name,
            @Mixin KafkaOptions kafka,
            @Mixin ServerOptions server) {
        try (SubscriptionClient client = SubscriptionClient.of(name, kafka, server)) {
            client.setPaused(false);
            server.printDone("Resumed subscription " + name + ".");
        }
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
