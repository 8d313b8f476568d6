package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.sluice.server.proto.CallerInfo;
import dev.sluice.server.proto.DiagnoseResponse;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.ListDeadLettersResponse;
import dev.sluice.server.proto.MoveResponse;
import dev.sluice.server.proto.Overview;
import dev.sluice.server.proto.PeekResponse;
import dev.sluice.server.proto.RedriveResponse;
import dev.sluice.server.proto.SubscriptionStatus;
import dev.sluice.server.proto.Summary;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Makes the operations API's calls over REST, as the console does. */
final class Operator {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private final HttpClient http;
    private final String origin;
    private final String token;

    Operator(String endpoint) {
        this(HTTP, "http://" + endpoint, "");
    }

    Operator(HttpClient http, String origin, String token) {
        this.http = http;
        this.origin = origin;
        this.token = token;
    }

    /** A GET if the body is empty. It may have single quotes for double ones. */
    HttpResponse<String> send(String path, String body) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(origin + path));
        if (!body.isEmpty()) {
            request.header("Content-Type", "application/json")
                    .POST(HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')));
        }
        if (!token.isEmpty()) {
            request.header("Authorization", "Bearer " + token);
        }
        return http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .join();
    }

    <B extends Message.Builder> B call(String path, String body, B answer) {
        HttpResponse<String> response = send("/v1/" + path, body);
        assertThat(response.statusCode()).as(response::body).isEqualTo(200);
        try {
            JsonFormat.parser().merge(response.body(), answer);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return answer;
    }

    void post(String path, String body) {
        call(path, body, Empty.newBuilder());
    }

    void assertRefused(String path, String body, int code, String... texts) {
        HttpResponse<String> response = send("/v1/" + path, body);
        assertThat(response.statusCode()).as(response::body).isEqualTo(code);
        assertThat(response.body()).contains(texts);
    }

    Overview overview(String query) {
        return call("projects/-:overview?" + query, "", Overview.newBuilder()).build();
    }

    Optional<Summary> row(String name) {
        return overview("pageSize=1000").getSubscriptionsList().stream()
                .filter(row -> row.getName().equals(name))
                .findFirst();
    }

    /** Waits until the overview, which nothing else is asked to refresh, shows this health. */
    Summary awaitRow(String name, Health health) {
        return Awaiting.patiently()
                .until(
                        () -> row(name),
                        row -> row.filter(found -> found.getHealth() == health).isPresent())
                .orElseThrow();
    }

    CallerInfo caller(String resource) {
        return call(resource + ":caller", "", CallerInfo.newBuilder()).build();
    }

    SubscriptionStatus status(String name) {
        return call(name + ":status", "", SubscriptionStatus.newBuilder()).build();
    }

    DiagnoseResponse diagnose(String name) {
        return call(name + ":diagnose", "", DiagnoseResponse.newBuilder()).build();
    }

    PeekResponse peek(String name, String query) {
        return call(name + ":peek?" + query, "", PeekResponse.newBuilder()).build();
    }

    /** The data of every page's messages. */
    List<String> peekAll(String name, int limit) {
        List<String> texts = new ArrayList<>();
        String page = "";
        do {
            PeekResponse response = peek(name, "limit=" + limit + "&pageToken=" + page);
            assertThat(response.getMessagesCount()).isLessThanOrEqualTo(limit);
            response.getMessagesList()
                    .forEach(each -> texts.add(each.getMessage().getData().toStringUtf8()));
            page = response.getNextPageToken();
        } while (!page.isEmpty());
        return texts;
    }

    ListDeadLettersResponse letters(String name, String query) {
        return call(name + ":deadLetters?" + query, "", ListDeadLettersResponse.newBuilder())
                .build();
    }

    void deadLetter(String name, int partition, long offset) {
        post(name + ":deadLetter", "{'partition': " + partition + ", 'offset': " + offset + "}");
    }

    RedriveResponse redriveAll(String name) {
        return call(name + ":redrive", "{'all': true}", RedriveResponse.newBuilder())
                .build();
    }

    MoveResponse previewSeek(String name, String body) {
        return call(name + ":previewSeek", body, MoveResponse.newBuilder()).build();
    }

    MoveResponse move(String name, String body) {
        return call(name + ":move", body, MoveResponse.newBuilder()).build();
    }

    /** NaN if there is no such series. */
    double meter(String meter, String subscriptionLabel) {
        return send("/metrics", "")
                .body()
                .lines()
                .filter(line ->
                        line.startsWith(meter + "{") && line.contains("subscription=\"" + subscriptionLabel + "\""))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .findFirst()
                .orElse(Double.NaN);
    }
}
