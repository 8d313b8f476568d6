package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static dev.sluice.server.ExportServer.to;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Longs;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.CommitSchemaRequest;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the exports make of tombstones, envelopes, binary keys and messages of several revisions. */
class ExportMessagesTest {
    private static final String METADATA =
            "subscription_name TEXT, message_id TEXT, publish_time TIMESTAMPTZ, attributes JSONB";

    private static ExportServer exports;
    private static Pubsub pubsub;
    private static KafkaProducer<byte[], byte[]> producer;

    private final String name = Pubsub.unique("export").replace('-', '_');

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        exports = new ExportServer(folder);
        pubsub = exports.pubsub;
        producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", exports.kafka.bootstrapServers()),
                new ByteArraySerializer(),
                new ByteArraySerializer());
    }

    @AfterAll
    static void stop() throws Exception {
        producer.close();
        exports.stop();
    }

    @ParameterizedTest
    @ValueSource(strings = {"data", "table", "topic"})
    void aTombstoneMakesNoRowAndItsKeyGoesOn(String layout) throws Exception {
        exports.sql("pg", "CREATE TABLE " + name + " (data TEXT)");
        String topic = layout.equals("topic")
                ? exports.topic(
                        Schema.Type.PROTOCOL_BUFFER,
                        "syntax = 'proto3'; message M { string data = 1; }",
                        Encoding.BINARY)
                : pubsub.topic();
        String subscription = subscribe(
                topic,
                to("pg", name).setUseTableSchema(layout.equals("table")).setUseTopicSchema(layout.equals("topic")));
        String form = Map.of("data", "%s", "table", "{\"data\":\"%s\"}", "topic", "\n\1%s")
                .get(layout);
        produce(topic, form.formatted("a"), null, form.formatted("b"));

        assertThat(exports.awaitSettled(subscription, 3)).isZero();
        assertThat(exports.sql("pg", "SELECT data FROM " + name)).containsExactly("a", "b");
    }

    @Test
    void withMetadataATombstoneIsARowWithNoData() throws Exception {
        exports.sql("pg", "CREATE TABLE " + name + " (data JSONB, " + METADATA + ")");
        String topic = pubsub.topic();
        String subscription = subscribe(topic, to("pg", name).setWriteMetadata(true));
        produce(topic, new String[] {null});

        assertThat(exports.awaitSettled(subscription, 1)).isZero();
        assertThat(exports.sql("pg", "SELECT attributes ->> 'sluice_tombstone' FROM " + name + " WHERE data IS NULL"))
                .containsExactly("true");
    }

    @Test
    void aTombstoneMakesNoLineInAFile() throws Exception {
        String topic = pubsub.topic();
        String subscription = subscribe(topic, CloudStorageConfig.newBuilder());
        String last = "b".repeat(996);
        produce(topic, null, "a", null);
        // The key's next messages come only after the export has taken the tombstone.
        Awaiting.until(() -> exports.status(subscription).getOutstanding() == 2);
        produce(topic, "", last, null, "c".repeat(2000));

        exports.awaitSettled(subscription, 7);
        assertThat(files().stream().map(file -> org.assertj.core.util.Files.contentOf(file.toFile(), UTF_8)))
                .containsExactlyInAnyOrder("a\n\n" + last, "c".repeat(2000));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTombstoneIsInAnAvroFileOnlyWithTheAttributeThatSaysSo(boolean metadata) throws Exception {
        String topic = pubsub.topic();
        String subscription = subscribe(
                topic,
                CloudStorageConfig.newBuilder()
                        .setAvroConfig(
                                CloudStorageConfig.AvroConfig.newBuilder().setWriteMetadata(metadata)));
        produce(topic, null, "x".repeat(2000));

        exports.awaitSettled(subscription, 2);
        assertThat(avroRecords())
                .hasSize(metadata ? 2 : 1)
                .allMatch(record -> record.contains("xxx") || record.contains("sluice_tombstone"));
    }

    @Test
    void anAvroFileDropsNoFieldOfAnyRevision() throws Exception {
        String record = "{'type':'record','name':'R','fields':[{'name':'pad','type':'string'}%s]}";
        String mail = ",{'name':'mail','type':'string','default':''}";
        String topic = exports.topic(Schema.Type.AVRO, record.formatted(mail).replace('\'', '"'), Encoding.JSON);
        pubsub.schemas.commitSchema(CommitSchemaRequest.newBuilder()
                .setName("projects/local/schemas/" + Pubsub.idOf(topic))
                .setSchema(Schema.newBuilder()
                        .setType(Schema.Type.AVRO)
                        .setDefinition(record.formatted("").replace('\'', '"')))
                .build());
        String subscription = subscribe(
                topic,
                CloudStorageConfig.newBuilder()
                        .setAvroConfig(
                                CloudStorageConfig.AvroConfig.newBuilder().setUseTopicSchema(true)));
        String pad = "x".repeat(2000);
        pubsub.publishKeyed(topic, "k", "{\"pad\":\"\"}", "{\"pad\":\"" + pad + "\",\"mail\":\"a@b\"}");
        produce(topic, new String[] {null});

        exports.awaitSettled(subscription, 3);
        assertThat(avroRecords())
                .containsExactlyInAnyOrder("{\"pad\": \"\"}", "{\"pad\": \"" + pad + "\", \"mail\": \"a@b\"}");
    }

    @Test
    void aRecordInAUnionIsARowOfItsOwnBranch() throws Exception {
        exports.sql("pg", "CREATE TABLE " + name + " (at TIMESTAMP)");
        String record = "{'type':'record','name':'%s','fields':[{'name':'at','type':"
                + "{'type':'long','connect.name':'io.debezium.time.%1$s'}}]}";
        String union = "['null'," + record.formatted("Timestamp") + "," + record.formatted("MicroTimestamp") + "]";
        String topic = exports.topic(Schema.Type.AVRO, union.replace('\'', '"'), Encoding.JSON);
        String subscription = subscribe(topic, to("pg", name).setUseTopicSchema(true));
        pubsub.publish(topic, "{\"Timestamp\":{\"at\":1000}}", "null", "{\"MicroTimestamp\":{\"at\":2000000}}");

        assertThat(exports.awaitSettled(subscription, 3)).isOne();
        assertThat(exports.sql("pg", "SELECT at::text FROM " + name))
                .containsExactlyInAnyOrder("1970-01-01 00:00:01", "1970-01-01 00:00:02");
    }

    @Test
    void aMessageThatFillsNoColumnIsRejected() throws Exception {
        exports.sql("envelopes", "CREATE TABLE " + name + " (id INT, " + METADATA + ")");
        String topic = pubsub.topic();
        String subscription = subscribe(
                topic,
                to("envelopes", name)
                        .setUseTableSchema(true)
                        .setDropUnknownFields(true)
                        .setWriteMetadata(true));
        pubsub.publish(topic, "{\"schema\":{\"type\":\"struct\"},\"payload\":{\"id\":1}}", "{}", "{\"id\":2,\"x\":3}");

        assertThat(exports.awaitSettled(subscription, 3)).isEqualTo(2);
        assertThat(exports.sql("envelopes", "SELECT id FROM " + name)).containsExactly("2");
    }

    @Test
    void aBinaryKeyOrHeaderThatIsAlsoUtf8IsWrittenInBase64() throws Exception {
        exports.sql("pg", "CREATE TABLE " + name + " (data BYTEA, " + METADATA + ")");
        String topic = pubsub.topic();
        String subscription = subscribe(topic, to("pg", name).setWriteMetadata(true));
        var record = new ProducerRecord<>(Pubsub.idOf(topic), Longs.toByteArray(7), new byte[] {0});
        record.headers().add("tries", new byte[] {0, 1}).add("a\0", new byte[] {'b'});
        producer.send(record).get();

        assertThat(exports.awaitSettled(subscription, 1)).isZero();
        assertThat(exports.sql("pg", "SELECT key || '=' || value FROM " + name + ", jsonb_each_text(attributes)"))
                .containsExactlyInAnyOrder(
                        "ordering_key=AAAAAAAAAAc=",
                        "sluice_key_encoding=base64",
                        "tries=AAE=",
                        "a%00=b",
                        "sluice_headers=tries:AAE=,a%00:Yg==");
    }

    @Test
    void aColumnThatWouldRoundThePublishTimeIsAMismatch() throws Exception {
        exports.sql("pg", "CREATE TABLE " + name + " (data TEXT, " + METADATA.replace("TZ", "TZ(0)") + ")");
        String subscription = subscribe(pubsub.topic(), to("pg", name).setWriteMetadata(true));
        until(() -> pubsub.get(subscription).getBigqueryConfig().getState() == BigQueryConfig.State.SCHEMA_MISMATCH);
    }

    @Test
    void aStrictTableKeepsNumericTextInAColumnOfAnyType() throws Exception {
        exports.sql("strict", "CREATE TABLE " + name + " (data ANY) STRICT");
        String topic = pubsub.topic();
        String subscription = subscribe(topic, to("strict", name));
        pubsub.publish(topic, "007");

        assertThat(exports.awaitSettled(subscription, 1)).isZero();
        assertThat(exports.sql("strict", "SELECT quote(data) FROM " + name)).containsExactly("'007'");
    }

    private String subscribe(String topic, BigQueryConfig.Builder config) {
        String dead = pubsub.topic();
        return pubsub.subscription(
                topic,
                s -> s.setEnableMessageOrdering(true)
                        .setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead))
                        .setBigqueryConfig(config));
    }

    /** A message of more than 1,000 bytes ends its file. */
    private String subscribe(String topic, CloudStorageConfig.Builder config) {
        return pubsub.subscription(
                topic,
                s -> s.setEnableMessageOrdering(true)
                        .setCloudStorageConfig(config.setBucket(name).setMaxBytes(1000)));
    }

    private static void produce(String topic, String... values) throws Exception {
        for (String value : values) {
            producer.send(new ProducerRecord<>(
                            Pubsub.idOf(topic), new byte[] {'k'}, value == null ? null : value.getBytes(UTF_8)))
                    .get();
        }
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> all = Files.list(exports.folder.resolve(name))) {
            return all.toList();
        }
    }

    private List<String> avroRecords() throws IOException {
        List<String> records = new ArrayList<>();
        for (Path file : files()) {
            try (var reader = new DataFileReader<>(file.toFile(), new GenericDatumReader<>())) {
                reader.forEach(record -> records.add(record.toString()));
            }
        }
        return records;
    }
}
