package dev.sluice.bench.export;

import dev.sluice.Snapshot;
import dev.sluice.bench.export.ExportWorkloads.Running;
import dev.sluice.bench.library.Dataset.Filled;
import dev.sluice.server.SluiceServer;
import java.io.File;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import java.util.UUID;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A server that lasts as long as this JVM. Each pass has an export subscription that has sought to the topic's start. */
final class Exports {
    private static final HttpClient HTTP = HttpClient.newHttpClient();
    private static @Nullable SluiceServer standing;

    private Exports() {}

    static Running table(Filled topic, String url) throws Exception {
        Connection connection = Peers.emptyTable(url);
        AutoCloseable export = start(
                SluiceServer.builder().dataset("bench", url), topic, "'bigqueryConfig':{'table':'local.bench.events'}");
        return new Running(() -> exported(connection), topic.messages(), () -> {
            try (connection;
                    Statement statement = connection.createStatement()) {
                export.close();
                ResultSet count = statement.executeQuery("SELECT count(*) FROM events");
                if (!count.next() || count.getLong(1) != exported(connection)) {
                    throw new IllegalStateException("the table's rows and its ledger disagree");
                }
            }
        });
    }

    /** By the ledger, since counting rows would slow the database. */
    private static long exported(Connection connection) {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(
                        "SELECT snapshot FROM sluice_ledger WHERE epoch > 1 AND snapshot IS NOT NULL")) {
            return row.next()
                    ? Snapshot.fromBytes(row.getBytes(1)).offsets().values().stream()
                            .mapToLong(Long::longValue)
                            .sum()
                    : 0;
        } catch (SQLException e) {
            if ("42P01".equals(e.getSQLState())) {
                return 0;
            }
            throw new IllegalStateException(e);
        }
    }

    static Running files(Filled topic, String folder) throws Exception {
        Path root = Path.of(folder);
        File bucket = Files.createDirectory(root.resolve("bench")).toFile();
        int perFile = Math.max(1000, Math.min(100_000, topic.messages() / 50));
        AutoCloseable export = start(
                SluiceServer.builder().exportRoot(root),
                topic,
                "'cloudStorageConfig':{'bucket':'bench','maxMessages':" + perFile + "}");
        LongSupplier done = () -> Stream.of(Objects.requireNonNull(bucket.listFiles()))
                .mapToLong(file -> (file.length() + 1) / (Peers.VALUE_BYTES + 1))
                .sum();
        // A last file that is not full waits for its time.
        return new Running(done, topic.messages() - perFile + 1L, () -> {
            export.close();
            if (done.getAsLong() > topic.messages()) {
                throw new IllegalStateException("messages were written twice");
            }
            org.apache.kafka.common.utils.Utils.delete(bucket);
        });
    }

    private static AutoCloseable start(SluiceServer.Builder builder, Filled topic, String config) throws Exception {
        if (standing == null) {
            standing = builder.kafka(topic.kafka()).port(0).start();
        }
        String url = "http://" + standing.endpoint() + "/v1/projects/local/subscriptions/export-" + UUID.randomUUID();
        call("PUT", url, "{'topic':'projects/local/topics/" + topic.topic() + "'," + config + "}");
        call("POST", url + ":seek", "{'time':'1970-01-01T00:00:00Z'}");
        return () -> call("DELETE", url, "");
    }

    private static void call(String method, String url, String json) throws Exception {
        HttpResponse<String> reply = HTTP.send(
                HttpRequest.newBuilder(URI.create(url))
                        .version(HttpClient.Version.HTTP_1_1)
                        .header("Content-Type", "application/json")
                        .method(method, HttpRequest.BodyPublishers.ofString(json.replace('\'', '"')))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() != 200) {
            throw new IllegalStateException(reply.body());
        }
    }
}
