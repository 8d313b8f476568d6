package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A server's REST API in the project "local", for the calls that no command makes. */
record Api(String endpoint) {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    /** The server of what {@code serve} prints. */
    static Api announcedIn(String output) {
        assertThat(output).contains("ready");
        return new Api(output.replaceAll("(?s).*Pub/Sub on ([^,]+),.*", "$1"));
    }

    static int number(JsonNode received) {
        return received.at("/message/attributes/number").asInt();
    }

    void publish(String topic, String key, List<Integer> numbers) throws IOException, InterruptedException {
        var messages = numbers.stream()
                .map(number -> Map.of("orderingKey", key, "attributes", Map.of("number", number.toString())))
                .toList();
        post("topics/" + topic + ":publish", Map.of("messages", messages));
    }

    /** Waits for messages, as long as the server does. */
    JsonNode pull(String subscription, int most) throws IOException, InterruptedException {
        return post("subscriptions/" + subscription + ":pull", Map.of("maxMessages", most))
                .path("receivedMessages");
    }

    void ack(String subscription, JsonNode received) throws IOException, InterruptedException {
        if (!received.isEmpty()) {
            post(
                    "subscriptions/" + subscription + ":acknowledge",
                    Map.of("ackIds", received.findValuesAsText("ackId")));
        }
    }

    boolean isReady() throws IOException, InterruptedException {
        var probe = HttpRequest.newBuilder(URI.create("http://" + endpoint + "/readyz"));
        return HTTP.send(probe.build(), HttpResponse.BodyHandlers.discarding()).statusCode() == 200;
    }

    /** The reply, which has the field "error" if the call was refused. */
    JsonNode call(String method, String path, Object body) throws IOException, InterruptedException {
        var request = HttpRequest.newBuilder(URI.create("http://" + endpoint + "/v1/projects/local/" + path))
                .timeout(Duration.ofSeconds(40))
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(body)));
        return JSON.readTree(
                HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
    }

    JsonNode post(String path, Object body) throws IOException, InterruptedException {
        return require("POST", path, body);
    }

    /** @throws IllegalStateException if the call is refused */
    JsonNode require(String method, String path, Object body) throws IOException, InterruptedException {
        JsonNode reply = call(method, path, body);
        if (reply.has("error")) {
            throw new IllegalStateException(reply.toString());
        }
        return reply;
    }
}
