package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.CommandPendingException;
import dev.sluice.DeadLetterQueue;
import dev.sluice.Description;
import dev.sluice.Position;
import dev.sluice.SeekEffect;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.kafka.KafkaQueries;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.Progress;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.OperatorInput;
import dev.sluice.spi.ReportFields;
import dev.sluice.spi.ServerGroups;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.jspecify.annotations.Nullable;

/** A subscription that is reached directly in Kafka. One of a server can be looked at this way, but not changed. */
final class KafkaSubscription implements SubscriptionClient {
    private final String name;
    private final String group;

    /** Whether Kafka has a group of that name. */
    private final boolean known;

    private final RequestContext context;
    private final Terminal terminal;
    private final SluiceAdmin admin;

    KafkaSubscription(String name, KafkaOptions kafka, ServerOptions server) {
        this.name = name;
        context = server.context();
        terminal = Terminal.of(server.spec);
        Map<String, Object> settings = kafka.settings();
        Optional<String> found = KafkaQueries.run(settings, terminal, this::findGroup);
        group = found.orElse(name);
        known = found.isPresent();
        admin = Sluice.admin(settings);
    }

    /** Returns the group of that name, or else that of the server subscription of that name. */
    private Optional<String> findGroup(KafkaAdmin cluster) {
        String[] parts = context.fullName("subscriptions", name).split("/", 4);
        try {
            if (KafkaQueries.hasCommits(cluster, name) || parts.length < 4) {
                return Optional.of(name);
            }
        } catch (GroupAuthorizationException mayOnlyReadLetters) {
            return Optional.of(name);
        }
        List<String> all = KafkaQueries.groups(cluster);
        if (all.contains(name)) {
            return Optional.of(name);
        }
        List<String> groups = all.stream()
                .filter(ServerGroups.ofSubscription(parts[1], parts[3]).asMatchPredicate())
                .toList();
        if (groups.size() > 1) {
            throw new CommandFailure("Several server subscriptions have had that name. Ask the server, with --server.");
        }
        return groups.stream().findFirst();
    }

    @Override
    public ObjectNode describe() {
        return resource(name, ReportFields.status(name, admin.describe(group)));
    }

    static ObjectNode resource(String name, Map<String, Object> status) {
        return ApiJson.of(Map.of("name", name)).set("status", ApiJson.of(status));
    }

    @Override
    public JsonNode diagnose() {
        return ApiJson.of(ReportFields.diagnosis(name, admin.describe(group)));
    }

    @Override
    public JsonNode seek(SeekTarget target, boolean dryRun) {
        Position position = target.toPosition(context);
        SeekEffect effect = command(() -> dryRun
                ? admin.previewSeek(group, position)
                : admin.seek(group, position).effect());
        return ApiJson.of(ReportFields.seek(position, effect));
    }

    @Override
    public void setPaused(boolean paused) {
        command(() -> paused ? admin.pause(group) : admin.resume(group));
    }

    @Override
    public void deadLetter(@Nullable String topic, int partition, long offset) {
        command(() -> admin.deadLetter(
                group,
                new TopicPartition(topic != null ? topic : inferTopic(OperatorInput::onlyTopic), partition),
                offset));
    }

    @Override
    public JsonNode deadLetters(@Nullable String topic, int limit) {
        return ApiJson.of(ReportFields.newestLetters(queue(topic), limit, true));
    }

    @Override
    public JsonNode redrive(@Nullable String topic, Set<String> ids, boolean again) {
        return ApiJson.of(command(() -> ReportFields.redrive(queue(topic), ids, again)));
    }

    private DeadLetterQueue queue(@Nullable String topic) {
        refuseServers();
        if (topic == null) {
            return admin.deadLetters(group, inferTopic(OperatorInput::deadLetterTopic));
        }
        DeadLetterQueue queue = admin.deadLetters(group, topic);
        // Dead letters remain after their group has expired or was deleted.
        if (!known
                && ReportFields.newestLetters(queue, 0, false)
                        .getOrDefault("total", 0L)
                        .equals(0L)) {
            throw new CommandFailure(
                    "Kafka knows no subscription '" + name + "', and " + topic + " has no letter of one of that name");
        }
        return queue;
    }

    private String inferTopic(Function<Description, String> topic) {
        Description description = admin.describe(group);
        try {
            return topic.apply(description);
        } catch (IllegalArgumentException e) {
            throw new CommandFailure(e.getMessage() + " with --topic.", e);
        }
    }

    private <T> T command(Supplier<T> command) {
        refuseServers();
        try (var unused = Progress.show(
                terminal, Duration.ofSeconds(5), () -> new Progress.State(0, 0, "Waiting for " + name + "..."))) {
            return command.get();
        } catch (CommandPendingException e) {
            throw CommandFailure.pending(String.valueOf(e.getMessage()));
        }
    }

    private void refuseServers() {
        if (ServerGroups.isOfServer(group)) {
            throw new CommandFailure(
                    "That group is a server's. Give the subscription's name with --server, and no --kafka or --topic.");
        }
    }

    @Override
    public void close() {
        admin.close();
    }
}
