package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The routes whose verb follows the collection, where it could be mistaken for a schema's name. */
@ExtendWith(SharedServer.class)
class SchemaRestTest {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<String, String> AVRO = Map.of(
            "type",
            "AVRO",
            "definition",
            "{\"type\": \"record\", \"name\": \"Order\", \"fields\": [{\"name\": \"id\", \"type\": \"int\"}]}");
    private static final Map<String, String> PROTO =
            Map.of("type", "PROTOCOL_BUFFER", "definition", "syntax = \"proto3\"; message Order { int32 id = 1; }");

    private final String schemas = "projects/" + Pubsub.unique("rest") + "/schemas";
    private final Pubsub pubsub;

    SchemaRestTest(Pubsub pubsub) {
        this.pubsub = pubsub;
    }

    @Test
    void validateJudgesADefinitionAndStoresNothing() throws Exception {
        assertValid(post(":validate", Map.of("schema", AVRO)));
        assertValid(post(":validate", Map.of("schema", PROTO)));
        assertError(
                400,
                "Missing",
                post(
                        ":validate",
                        Map.of(
                                "schema",
                                Map.of(
                                        "type",
                                        "PROTOCOL_BUFFER",
                                        "definition",
                                        "syntax = \"proto3\"; message O { Missing m = 1; }"))));
        assertError(400, "schema", post(":validate", Map.of()));
        assertThat(JSON.readTree(send(request("")).body())).isEmpty();
    }

    @Test
    void validateMessageTakesASchemaOrItsName() throws Exception {
        assertThat(post("?schemaId=order", AVRO).statusCode()).isEqualTo(200);
        String stored = schemas + "/order";
        assertValid(validate("name", stored, "JSON", "{\"id\": 7}"));
        assertValid(validate("name", stored, "BINARY", "\016"));
        assertValid(validate("schema", PROTO, "BINARY", "\010\007"));
        assertError(400, "field id", validate("name", stored, "JSON", "{\"id\": \"seven\"}"));
        assertError(400, "total", validate("schema", PROTO, "JSON", "{\"total\": 7}"));
        assertError(404, "absent", validate("name", schemas + "/absent", "JSON", "{}"));
    }

    private HttpResponse<String> validate(String field, Object schema, String encoding, String message)
            throws Exception {
        return post(
                ":validateMessage", Map.of(field, schema, "encoding", encoding, "message", message.getBytes(UTF_8)));
    }

    private HttpResponse<String> post(String rest, Object body) throws Exception {
        return send(request(rest)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(body))));
    }

    private HttpRequest.Builder request(String rest) {
        return HttpRequest.newBuilder(URI.create("http://" + pubsub.endpoint + "/v1/" + schemas + rest));
    }

    private static HttpResponse<String> send(HttpRequest.Builder request) throws Exception {
        return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    private static void assertValid(HttpResponse<String> response) throws IOException {
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        assertThat(JSON.readTree(response.body())).isEqualTo(JSON.createObjectNode());
    }

    private static void assertError(int code, String text, HttpResponse<String> response) throws IOException {
        assertThat(response.statusCode()).as(response.body()).isEqualTo(code);
        assertThat(JSON.readTree(response.body()).at("/error/message").asText()).contains(text);
    }
}
