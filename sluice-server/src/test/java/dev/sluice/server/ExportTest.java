package dev.sluice.server;

import static dev.sluice.server.Awaiting.patiently;
import static dev.sluice.server.Awaiting.until;
import static dev.sluice.server.Refusals.assertRefused;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.CreateSchemaRequest;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import io.grpc.Status.Code;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Exports to real PostgreSQL (dataset {@code pg}), to the embedded database (any other dataset) and to files. */
class ExportTest {
    @TempDir
    static Path folder;

    private static ExportServer exports;
    private static String postgresUrl;
    private static Pubsub pubsub;

    private final String table = Pubsub.unique("a table");
    private final String quoted = '"' + table + '"';

    @BeforeAll
    static void start() throws Exception {
        exports = new ExportServer(folder);
        postgresUrl = exports.postgres.url();
        pubsub = exports.pubsub;
        sql(
                "pg",
                "CREATE ROLE limited; CREATE SCHEMA limited AUTHORIZATION limited; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO limited");
    }

    @AfterAll
    static void stop() throws Exception {
        exports.stop();
    }

    @ParameterizedTest
    @ValueSource(strings = {"pg", "healing"})
    void aMissingTableShowsAndHealsAndASeekWritesRowsAgain(String dataset) throws Exception {
        String topic = pubsub.topic();
        String name = pubsub.subscription(
                topic,
                s -> s.setRetainAckedMessages(true)
                        .setBigqueryConfig(to(dataset).setWriteMetadata(true)));
        String text = "'); DROP TABLE x; --\t\\N\n";
        String id = pubsub.publish(
                        topic, Pubsub.message(text).putAttributes("a", "b").setOrderingKey("k"))
                .get(0);
        until(() -> pubsub.get(name).getBigqueryConfig().getState() == BigQueryConfig.State.NOT_FOUND);
        assertThat(pubsub.get(name).getState()).isEqualTo(Subscription.State.RESOURCE_ERROR);

        sql(
                dataset,
                "CREATE TABLE " + quoted
                        + " (data TEXT, subscription_name TEXT, message_id TEXT, publish_time TIMESTAMPTZ, attributes JSONB)");
        String row = text + name + id + "bk";
        String columns =
                "data || subscription_name || message_id || (attributes ->> 'a') || (attributes ->> 'ordering_key')";
        awaitRows(dataset, columns, row);
        assertThat(sql(dataset, "SELECT publish_time FROM " + quoted).get(0)).matches("2\\d{3}-.*");
        until(() -> pubsub.get(name).getState() == Subscription.State.ACTIVE);

        pubsub.seek(name, Timestamps.EPOCH);
        awaitRows(dataset, columns, row, row);
    }

    @ParameterizedTest
    @ValueSource(strings = {"pg", "rejecting"})
    void aRejectedRowFailsAloneAndItsKeyKeepsItsOrder(String dataset) throws Exception {
        sql(
                dataset,
                "CREATE TABLE " + quoted
                        + " (n INTEGER CONSTRAINT positive CHECK (n > 0), note TEXT DEFAULT 'none', day DATE)");
        String topic = pubsub.topic();
        String dead = pubsub.topic();
        String letters = pubsub.subscription(dead);
        pubsub.subscription(
                topic,
                s -> s.setEnableMessageOrdering(true)
                        .setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead))
                        .setBigqueryConfig(to(dataset).setUseTableSchema(true)));
        pubsub.publishKeyed(
                topic,
                "k",
                "{\"n\":1,\"day\":1}",
                "{\"n\":-1}",
                "{\"N\":2,\"note\":\"a\\tb\\\\\"}",
                "{\"x\":1}",
                "{\"n\":3}");

        assertThat(pubsub.pull(letters, 2))
                .extracting(letter ->
                        letter.getMessage().getAttributesOrThrow("CloudPubSubDeadLetterSourceDeliveryErrorMessage"))
                .satisfiesExactly(
                        first -> assertThat(first).contains("positive"),
                        second -> assertThat(second).contains("no column for field x"));
        awaitRows(dataset, "n || note || coalesce(CAST(day AS TEXT), '')", "1none1970-01-02", "2a\tb\\", "3none");
    }

    @Test
    void aLostConnectionAndAChangeOfSettingsRepeatNothing() throws Exception {
        sql("pg", "CREATE TABLE " + quoted + " (data TEXT)");
        // A sequence outlasts the transaction, so only the first write loses its connection.
        sql(
                "pg",
                "CREATE SEQUENCE cuts; CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
                        + " IF nextval('cuts') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF; RETURN NEW; END $$;"
                        + " CREATE TRIGGER cut BEFORE INSERT ON " + quoted + " FOR EACH ROW EXECUTE FUNCTION cut()");
        String topic = pubsub.topic();
        String name = pubsub.subscription(topic, s -> s.setBigqueryConfig(to("pg")));
        pubsub.publish(topic, "first");
        awaitRows("pg", "data", "first");

        pubsub.update(name, s -> s, "bigquery_config");
        pubsub.publish(topic, "pulled");
        pubsub.drain(name, "pulled");
        pubsub.update(name, s -> s.setBigqueryConfig(to("pg")), "bigquery_config");
        pubsub.publish(topic, "last");
        awaitRows("pg", "data", "first", "last");
    }

    @ParameterizedTest
    @ValueSource(strings = {"limited", "rollback"})
    void aPolicyOrAConflictClauseFailsOnlyItsRow(String dataset) throws Exception {
        String owner = dataset.equals("limited") ? "pg" : dataset;
        sql(
                owner,
                owner.equals("pg")
                        ? "CREATE TABLE " + quoted + " (data TEXT); ALTER TABLE " + quoted
                                + " ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON " + quoted
                                + " WITH CHECK (data <> 'bad')"
                        : "CREATE TABLE " + quoted
                                + " (data TEXT, n INT AS (nullif(data, 'bad')) NOT NULL ON CONFLICT ROLLBACK)");
        String topic = pubsub.topic();
        pubsub.subscription(topic, s -> s.setBigqueryConfig(to(dataset)));
        pubsub.publish(topic, "before", "bad", "after");
        awaitRows(owner, "data", "before", "after");
    }

    /** The server that is killed. */
    public static void main(String[] args) throws IOException {
        var doomed = SluiceServer.builder()
                .kafka(args[0])
                .port(0)
                .dataset("pg", args[1])
                .exportRoot(Path.of(args[2]))
                .start();
        System.out.println(doomed.endpoint());
        System.in.read();
        System.exit(0);
    }

    @Test
    void nothingIsLostOrRepeatedThroughAFullDiskAKillAndASecondWriter() throws Exception {
        sql("pg", "CREATE TABLE " + quoted + " (data TEXT)");
        try (var own = EmbeddedKafka.start()) {
            Process doomed = new ProcessBuilder(
                            // As on a full disk, its writes fail past 4 MB.
                            "bash",
                            "-c",
                            "ulimit -f 4096; exec \"$@\"",
                            "bash",
                            System.getProperty("java.home") + "/bin/java",
                            "-XX:TieredStopAtLevel=1",
                            "-XX:+UseSerialGC",
                            "-cp",
                            System.getProperty("java.class.path"),
                            ExportTest.class.getName(),
                            own.bootstrapServers(),
                            postgresUrl,
                            folder.toString())
                    .redirectError(folder.resolve("doomed.log").toFile())
                    .start();
            String topic;
            try (var client = new Pubsub(doomed.inputReader(UTF_8).readLine())) {
                String large = client.topic();
                String dump = client.subscription(
                        large, s -> s.setCloudStorageConfig(bucket("full").setMaxBytes(1000)));
                client.publish(large, "x".repeat(5_000_000));
                until(() -> client.get(dump).getState() == Subscription.State.RESOURCE_ERROR);
                assertThat(files("full")).isEmpty();
                topic = client.topic();
                client.subscription(topic, s -> s.setBigqueryConfig(to("pg")));
                for (int part = 0; part < 3; part++) {
                    publishAndAwait(client, topic, part);
                }
            } finally {
                doomed.destroyForcibly().waitFor();
            }
            try (var first = SharedServer.on(own)
                            .exportRoot(folder)
                            .dataset("pg", postgresUrl)
                            .start();
                    var client = new Pubsub(first.endpoint())) {
                publishAndAwait(client, topic, 3);
                until(() -> !files("full").isEmpty());
                assertThat(files("full").get(0)).hasSize(5_000_000);
                try (var second = SharedServer.on(own)
                                .exportRoot(folder)
                                .dataset("pg", postgresUrl)
                                .start();
                        var other = new Pubsub(second.endpoint())) {
                    publishAndAwait(other, topic, 4);
                }
            }
        }
        assertThat(sql("pg", "SELECT count(*) FROM " + quoted)).containsExactly("5000");
    }

    private void publishAndAwait(Pubsub client, String topic, int part) {
        client.publish(topic, numbers(part * 1000, 1000));
        until(() -> sql("pg", "SELECT count(DISTINCT data) FROM " + quoted).equals(List.of("" + (part + 1) * 1000)));
    }

    @Test
    void theTopicsSchemaFillsColumnsAndAvroFiles() throws Exception {
        String schema = SchemaServiceGrpc.newBlockingStub(pubsub.channel)
                .createSchema(CreateSchemaRequest.newBuilder()
                        .setParent("projects/local")
                        .setSchemaId("order")
                        .setSchema(Schema.newBuilder()
                                .setType(Schema.Type.AVRO)
                                .setDefinition(
                                        "{'type':'record','name':'O','fields':[{'name':'id','type':'long'},{'name':'note','type':'string'}]}"
                                                .replace('\'', '"')))
                        .build())
                .getName();
        String topic = pubsub.publisher
                .createTopic(Topic.newBuilder()
                        .setName(Pubsub.newName("topics"))
                        .setSchemaSettings(
                                SchemaSettings.newBuilder().setSchema(schema).setEncoding(Encoding.JSON))
                        .build())
                .getName();
        sql("pg", "CREATE TABLE " + quoted + " (id BIGINT)");
        pubsub.subscription(
                topic, s -> s.setBigqueryConfig(to("pg").setUseTopicSchema(true).setDropUnknownFields(true)));
        pubsub.subscription(
                topic,
                s -> s.setCloudStorageConfig(bucket("avro")
                        .setMaxBytes(1000)
                        .setAvroConfig(CloudStorageConfig.AvroConfig.newBuilder()
                                .setUseTopicSchema(true)
                                .setWriteMetadata(true))));
        String id = pubsub.publish(topic, "{\"id\":7,\"note\":\"" + "x".repeat(1000) + "\"}")
                .get(0);

        awaitRows("pg", "id", "7");
        until(() -> files("avro").size() == 1);
        try (var reader =
                new DataFileReader<GenericRecord>(files("avro").get(0).toFile(), new GenericDatumReader<>())) {
            GenericRecord record = reader.next();
            assertThat(record.get("id")).isEqualTo(7L);
            assertThat(record.get("message_id")).hasToString(id);
            assertThat(reader.hasNext()).isFalse();
        }
    }

    @Test
    void filesRollOverAndALinkOutOfTheRootLosesNothing(@TempDir Path outside) throws Exception {
        Path link = Files.createSymbolicLink(
                Files.createDirectory(folder.resolve("text")).resolve("in"), outside);
        String topic = pubsub.topic();
        String name = pubsub.subscription(
                topic,
                s -> s.setCloudStorageConfig(bucket("text")
                        .setFilenamePrefix("in/")
                        .setFilenameSuffix(".txt")
                        .setMaxMessages(1000)));
        pubsub.publish(topic, numbers(0, 1000));
        until(() -> pubsub.get(name).getCloudStorageConfig().getState() == CloudStorageConfig.State.PERMISSION_DENIED);
        assertThat(outside).isEmptyDirectory();

        Files.delete(link);
        until(() -> files("text").size() == 1 && pubsub.get(name).getState() == Subscription.State.ACTIVE);
        pubsub.publish(topic, numbers(1000, 1000));
        until(() -> files("text").size() == 2);
        List<String> lines = new ArrayList<>();
        for (Path file : files("text")) {
            assertThat(file.getFileName().toString()).matches("[-0-9]{10}T[:0-9]{8}\\+00:00_[0-9a-f]{16}\\.txt");
            lines.addAll(Files.readAllLines(file));
        }
        assertThat(lines).containsExactlyInAnyOrder(numbers(0, 2000));
    }

    @Test
    void namesThatCouldEscapeAreRefused() {
        String topic = pubsub.topic();
        for (String bad : List.of("p.pg.t\"; DROP TABLE x", "p.../t.t", "p.pg.sluice_ledger", "jdbc:sqlite:x")) {
            assertRefused(
                    Code.INVALID_ARGUMENT,
                    "table",
                    () -> pubsub.subscription(topic, s -> s.setBigqueryConfig(to("pg").setTable(bad))));
        }
        for (var bad : List.of(
                bucket(".."),
                bucket("abc").setFilenamePrefix("../"),
                bucket("abc").setFilenamePrefix("/tmp/"),
                bucket("abc").setFilenameSuffix("/"),
                bucket("abc").setFilenameDatetimeFormat("YYYY"),
                bucket("abc").setMaxMessages(5))) {
            assertRefused(
                    Code.INVALID_ARGUMENT,
                    "cloud_storage_config",
                    () -> pubsub.subscription(topic, s -> s.setCloudStorageConfig(bad)));
        }
    }

    private BigQueryConfig.Builder to(String dataset) {
        return ExportServer.to(dataset, table);
    }

    private static CloudStorageConfig.Builder bucket(String name) {
        return CloudStorageConfig.newBuilder().setBucket(name);
    }

    private static String[] numbers(int from, int count) {
        return IntStream.range(from, from + count).mapToObj(String::valueOf).toArray(String[]::new);
    }

    private static List<Path> files(String bucket) throws IOException {
        try (Stream<Path> all = Files.walk(Files.createDirectories(folder.resolve(bucket)))) {
            return all.filter(Files::isRegularFile).toList();
        }
    }

    private void awaitRows(String dataset, String columns, String... rows) {
        patiently()
                .untilAsserted(() -> assertThat(sql(dataset, "SELECT " + columns + " FROM " + quoted))
                        .containsExactly(rows));
    }

    private static List<String> sql(String dataset, String sql) throws SQLException {
        return exports.sql(dataset, sql);
    }
}
