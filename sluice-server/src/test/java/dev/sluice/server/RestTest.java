package dev.sluice.server;

import static dev.sluice.server.Pubsub.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.pubsub.v1.ReceivedMessage;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Plain HTTP/1.1. JSON is written with single quotes here. */
@ExtendWith(SharedServer.class)
class RestTest {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Pubsub pubsub;
    private final String project = "projects/" + unique("rest");
    private final String topic = project + "/topics/orders";
    private final String subscription = project + "/subscriptions/billing";

    RestTest(Pubsub pubsub) {
        this.pubsub = pubsub;
    }

    @Test
    void aMessageGoesAllTheWay() throws Exception {
        assertThat(ok("GET", project + "/topics", "")).isEqualTo(json("{}"));
        assertThat(ok("PUT", topic, "")).isEqualTo(json("{'name': '" + topic + "'}"));
        ok(
                "PUT",
                subscription,
                "{'topic': '" + topic + "', 'retain_acked_messages': true, 'labels': null, 'state': 1}");
        JsonNode published =
                ok("POST", topic + ":publish", "\uFEFF{'messages': [{'data': 'aGk=', 'attributes': {'é': 'ü'}}]}\r\n");

        JsonNode received = ok("POST", subscription + ":pull?$alt=json;enum-encoding=int", "{'maxMessages': 5}")
                .at("/receivedMessages/0");
        assertThat(received.at("/message/data").asText()).isEqualTo("aGk=");
        assertThat(received.at("/message/attributes/é").asText()).isEqualTo("ü");
        assertThat(received.at("/message/messageId")).isEqualTo(published.at("/messageIds/0"));
        String ids = "'ackIds': [" + received.get("ackId") + "]";
        assertThat(ok("POST", subscription + ":modifyAckDeadline", "{" + ids + ", 'ackDeadlineSeconds': 60}"))
                .isEmpty();
        ok("PUT", project + "/snapshots/saved", "{'subscription': '" + subscription + "'}");
        ok("POST", subscription + ":acknowledge", "{" + ids + "}");
        assertThat(ok("POST", subscription + ":pull", "{'maxMessages': 1, 'returnImmediately': true}"))
                .isEqualTo(json("{}"));

        ok(
                "POST",
                subscription + ":seek",
                "{'time': '" + received.at("/message/publishTime").asText() + "'}");
        assertThat(ok("POST", subscription + ":pull", "{'maxMessages': 1}").get("receivedMessages"))
                .hasSize(1);
        assertThat(ok("GET", topic + "/snapshots?pageSize=1&alt=json", "").get("snapshots"))
                .hasSize(1);
        ok("POST", subscription + ":modifyPushConfig", "{'pushConfig': {}}");
        ok("POST", subscription + ":detach", "");
        assertThat(ok("DELETE", subscription, "")).isEmpty();
    }

    @Test
    void theMaskMayBeInTheBodyOrTheQueryInEitherCase() throws Exception {
        pubsub.subscription(pubsub.topic(topic), s -> s.setName(subscription));
        int seconds = 20;
        for (String mask : List.of("ackDeadlineSeconds,labels", "ack_deadline_seconds")) {
            String inBody = "{'subscription': {'ackDeadlineSeconds': " + ++seconds + "}, 'updateMask': '" + mask + "'}";
            assertThat(ok("PATCH", subscription, inBody)
                            .get("ackDeadlineSeconds")
                            .asInt())
                    .isEqualTo(seconds);
            for (String parameter : List.of("updateMask", "update_mask")) {
                String body = "{'subscription': {'ackDeadlineSeconds': " + ++seconds + "}}";
                assertThat(ok("PATCH", subscription + "?" + parameter + "=" + mask, body)
                                .get("ackDeadlineSeconds")
                                .asInt())
                        .isEqualTo(seconds);
            }
        }
        assertThat(ok("GET", subscription, "").get("messageRetentionDuration").asText())
                .isEqualTo("604800s");
    }

    @Test
    void errorsHaveGooglesShape() throws Exception {
        HttpResponse<String> missing = send(request("GET", topic, ""));
        assertThat(missing.statusCode()).isEqualTo(404);
        assertThat(JSON.readTree(missing.body()))
                .isEqualTo(
                        json(
                                "{'error': {'code': 404, 'message': 'Resource not found (resource=orders).', 'status': 'NOT_FOUND'}}"));
        ok("PUT", topic, "{}");
        assertError(409, "ALREADY_EXISTS", "orders", request("PUT", topic, "{}"));
        assertError(404, "NOT_FOUND", "no call", request("POST", topic + ":explode", "{}"));
        String twoKeys = "{'messages': [{'data': 'aGk=', 'orderingKey': 'a'}, {'data': 'aGk='}]}";
        assertError(400, "FAILED_PRECONDITION", "ordering_key", request("POST", topic + ":publish", twoKeys));

        pubsub.subscription(topic, s -> s.setName(subscription).setEnableExactlyOnceDelivery(true));
        pubsub.publish(topic, "one");
        ReceivedMessage stale = pubsub.pullOne(subscription);
        pubsub.nack(subscription, stale);
        String body = send(request("POST", subscription + ":acknowledge", "{'ackIds': ['" + stale.getAckId() + "']}"))
                .body();
        assertThat(JSON.readTree(body).at("/error/details"))
                .isEqualTo(json(
                        "[{'@type': 'type.googleapis.com/google.rpc.ErrorInfo', 'reason': 'EXACTLY_ONCE_ACKID_FAILURE',"
                                + " 'domain': 'pubsub.googleapis.com', 'metadata': {'" + stale.getAckId()
                                + "': 'PERMANENT_FAILURE_INVALID_ACK_ID'}}]"));
    }

    @Test
    void aMalformedRequestIsRefusedByName() throws Exception {
        String publish = pubsub.topic(topic) + ":publish";
        assertInvalid("The body", request("POST", publish, "{'messages': ["));
        assertInvalid("The body", request("POST", publish, "[".repeat(100_000)));
        assertInvalid("mesages", request("POST", publish, "{'mesages': []}"));
        assertInvalid("messages[0].data", request("POST", publish, "{'messages': [{'data': 'not base64!'}]}"));
        assertInvalid("ackDeadlineSeconds", request("PUT", subscription, "{'ackDeadlineSeconds': 'soon'}"));
        assertInvalid("pageSize", request("GET", project + "/topics?pageSize=many", ""));
        assertInvalid("name must end in an id", request("PUT", project + "/topics/a", ""));
        assertInvalid("application/json", request("POST", publish, "{}").setHeader("Content-Type", "text/plain"));
        assertInvalid(
                "UTF-8",
                request("POST", publish, "").POST(HttpRequest.BodyPublishers.ofByteArray(new byte[] {'{', -1})));
        String tooLarge = "{'messages': [{'data': '" + "A".repeat(13_400_000) + "'}]}";
        assertInvalid("10000000 bytes", request("POST", publish, tooLarge));
    }

    @Test
    void answersHealthChecksButNoWebPage() throws Exception {
        assertThat(send(HttpRequest.newBuilder(URI.create("http://" + pubsub.endpoint + "/")))
                        .body())
                .isEqualTo("Ok\n");
        for (String origin : List.of("https://shop.example", "http://localhost:3000", "null")) {
            assertError(
                    403,
                    "PERMISSION_DENIED",
                    origin,
                    request("PUT", topic, "{}").header("Origin", origin));
        }
        assertThat(statusLine("rebound.example")).contains("403");
        assertThat(statusLine("127.0.0.1.rebound.example:80")).contains("403");
        assertThat(statusLine("localhost:8085")).contains("404");
        assertThat(statusLine("[::1]:8085")).contains("404");
        assertThat(send(request("PUT", topic, "{}").header("Origin", "http://" + pubsub.endpoint))
                        .statusCode())
                .isEqualTo(200);
    }

    private String statusLine(String host) throws IOException {
        try (Socket socket = new Socket(
                InetAddress.getLoopbackAddress(),
                URI.create("//" + pubsub.endpoint).getPort())) {
            socket.getOutputStream()
                    .write(("GET /v1/" + topic + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n").getBytes(UTF_8));
            return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
        }
    }

    private HttpRequest.Builder request(String method, String path, String body) {
        return HttpRequest.newBuilder(URI.create("http://" + pubsub.endpoint + "/v1/" + path))
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')));
    }

    private JsonNode ok(String method, String path, String body) throws Exception {
        HttpResponse<String> response = send(request(method, path, body));
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return JSON.readTree(response.body());
    }

    private static void assertInvalid(String text, HttpRequest.Builder request) throws Exception {
        assertError(400, "INVALID_ARGUMENT", text, request);
    }

    private static void assertError(int code, String status, String text, HttpRequest.Builder request)
            throws Exception {
        HttpResponse<String> response = send(request);
        assertThat(response.statusCode()).as(response.body()).isEqualTo(code);
        JsonNode error = JSON.readTree(response.body()).get("error");
        assertThat(error.get("status").asText()).isEqualTo(status);
        assertThat(error.get("message").asText()).contains(text);
    }

    private static HttpResponse<String> send(HttpRequest.Builder request) throws Exception {
        return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    private static JsonNode json(String text) throws IOException {
        return JSON.readTree(text.replace('\'', '"'));
    }
}
