package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.cli.terminal.CommandFailure;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A subscription that a server answers for: one of its own, or a library subscription in its cluster. */
final class ServerSubscription implements SubscriptionClient {
    private final String name;
    private final ServerOptions server;
    private final ResourceClient api;

    ServerSubscription(String name, ServerOptions server) {
        this.name = name;
        this.server = server;
        api = server.subscriptions();
    }

    private boolean isOfLibrary() {
        return name.matches("projects/[^/]+/groups/.+");
    }

    @Override
    public ObjectNode describe() {
        ObjectNode resource = isOfLibrary()
                ? JsonNodeFactory.instance.objectNode().put("name", name)
                : api.get(name).deepCopy();
        try {
            return resource.set("status", api.ask(name, "status", null));
        } catch (CommandFailure noStatus) {
            // The settings help most when something is wrong. It still fails, or a script would read a backlog of zero.
            if (!isOfLibrary()) {
                api.show(resource);
            }
            throw noStatus;
        }
    }

    @Override
    public JsonNode diagnose() {
        return api.ask(name, "diagnose", null);
    }

    @Override
    public JsonNode seek(SeekTarget target, boolean dryRun) {
        return api.post(name, dryRun ? "previewSeek" : "move", target.toRequest(server.context()));
    }

    @Override
    public void setPaused(boolean paused) {
        if (!isOfLibrary()) {
            throw server.context()
                    .misuse("Only a library subscription can be paused or resumed. Give --kafka HOST:PORT");
        }
        api.post(name, paused ? "pause" : "resume", Map.of());
    }

    @Override
    public void deadLetter(@Nullable String topic, int partition, long offset) {
        api.post(
                name,
                "deadLetter",
                Map.of("partition", partition, "offset", offset, "topic", topic == null ? "" : topic));
    }

    @Override
    public JsonNode deadLetters(@Nullable String topic, int limit) {
        return api.ask(name, "deadLetters", "limit=" + limit);
    }

    @Override
    public JsonNode redrive(@Nullable String topic, Set<String> ids, boolean again) {
        return api.post(name, "redrive", Map.of("ids", ids, "all", ids.isEmpty(), "again", again));
    }
}
