package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Calls a server's REST API for one kind of resource (topics, subscriptions or schemas), and prints the results. */
final class ResourceClient {
    private final ServerOptions options;
    private final String noun;
    private final String collection;
    private final RestClient client;

    /** @param pointer the JSON Pointer to the column's value in a resource */
    record Column(String heading, String pointer) {}

    ResourceClient(ServerOptions options, String noun) {
        this.options = options;
        this.noun = noun;
        this.collection = noun + "s";
        this.client = new RestClient(options.endpoint());
    }

    /** A duration as the API takes it. */
    static String seconds(Duration duration) {
        return String.format(Locale.ROOT, "%d.%03ds", duration.toSeconds(), duration.toMillisPart());
    }

    void list(Column... columns) {
        options.printList(all(), columns);
    }

    private ArrayNode all() {
        return allAt("/v1/projects/" + options.project + "/" + collection, collection);
    }

    /** Lists subscriptions, each with as much of its status as the server's overview has. */
    void listWithHealth(Column... columns) {
        Map<String, JsonNode> summaries = new HashMap<>();
        allAt("/v1/projects/" + options.project + ":overview", collection)
                .forEach(summary -> summaries.put(summary.path("name").asText(), summary));
        ArrayNode all = all();
        for (JsonNode subscription : all) {
            JsonNode summary = summaries.get(subscription.path("name").asText());
            if (summary != null) {
                ObjectNode status = subscription.withObjectProperty("status").set("summary", summary);
                summary.optional("backlog").ifPresent(backlog -> status.set("backlog", backlog));
            }
        }
        options.printList(all, columns);
    }

    /** Calls a custom method of one resource, and prints the list that it returns. */
    void listOf(String name, String verb, Column... columns) {
        options.printList(allAt(path(name) + ":" + verb, collection), columns);
    }

    private ArrayNode allAt(String path, String field) {
        ArrayNode all = JsonNodeFactory.instance.arrayNode();
        String token = "";
        do {
            JsonNode page = client.call("GET", path, "pageSize=1000&pageToken=" + token, null);
            page.path(field).forEach(all::add);
            token = page.path("nextPageToken").asText();
        } while (!token.isEmpty());
        return all;
    }

    void create(String name, Map<String, Object> settings) {
        report(client.call("PUT", path(name), null, settings), "Created " + noun + " " + name + ".");
    }

    /** Creates a resource whose id is sent as a query parameter and not in the path. */
    void createInProject(String name, Object settings) {
        String id = path(name).substring(collectionOf(name).length() + 1);
        report(
                client.call("POST", collectionOf(name), noun + "Id=" + id, settings),
                "Created " + noun + " " + name + ".");
    }

    /** Prints one field, which may have many lines. */
    void print(String name, String field) {
        JsonNode resource = get(name);
        report(resource, resource.path(field).asText().stripTrailing().replaceAll("[\\p{Cc}&&[^\\n\\t]]", ""));
    }

    JsonNode get(String name) {
        return client.call("GET", path(name), null, null);
    }

    void describe(String name) {
        show(get(name));
    }

    void show(JsonNode resource) {

        List<List<String>> rows = new ArrayList<>();
        JsonTables.flatten("", resource, rows);
        options.print(resource, out -> JsonTables.print(rows, out));
    }

    /** @param done the first words of the sentence that reports success */
    void act(String name, String verb, Object request, String done) {
        report(post(name, verb, request), done + " " + noun + " " + name + ".");
    }

    /** As {@link #act}, for a custom method of the collection that the resource is in. */
    void actInProject(String name, String verb, Object request, String done) {
        report(
                client.call("POST", collectionOf(name) + ":" + verb, null, request),
                done + " " + noun + " " + name + ".");
    }

    JsonNode post(String name, String verb, Object body) {
        return client.call("POST", path(name) + ":" + verb, null, body);
    }

    JsonNode ask(String name, String verb, @Nullable String query) {
        return client.call("GET", path(name) + ":" + verb, query, null);
    }

    void delete(String name) {
        delete(name, "");
    }

    void delete(String name, String suffix) {
        report(client.call("DELETE", path(name) + suffix, null, null), "Deleted " + noun + " " + name + ".");
    }

    private String path(String name) {
        return "/v1/" + options.context().fullName(collection, name);
    }

    private String collectionOf(String name) {
        return path(name).substring(0, path(name).lastIndexOf('/'));
    }

    private void report(JsonNode reply, String forPeople) {
        options.print(reply, out -> out.println(forPeople));
    }
}
