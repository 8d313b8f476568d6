package dev.sluice.server;

import static dev.sluice.server.Awaiting.patiently;
import static dev.sluice.server.Awaiting.until;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.CreateSchemaRequest;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.util.Utf8;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What exported files and rows hold, and when a file ends, on a server whose clock moves only when a test moves it. */
@Execution(ExecutionMode.SAME_THREAD)
class ExportLayoutTest {
    private static final ByteString BINARY = ByteString.fromHex("00ff0a80");
    private static final String ORDER = """
            syntax = "proto3";
            message Order {
              enum Kind { RETAIL = 0; TRADE = 1; }
              message Address { string city = 1; }
              int64 order_id = 1;
              string note = 2;
              Kind kind = 3;
              repeated string tags = 4;
              Address address = 5;
              bytes token = 6;
              int32 count = 7;
            }""";

    @TempDir
    static Path folder;

    private static volatile Instant now;
    private static EmbeddedKafka kafka;
    private static SluiceServer server;
    private static Pubsub pubsub;

    private final String name = Pubsub.unique("export");

    @BeforeAll
    static void start() {
        kafka = EmbeddedKafka.start();
        now = Instant.now().truncatedTo(ChronoUnit.SECONDS);
        InstantSource clock = () -> now;
        server = SharedServer.on(kafka)
                .clock(clock.withZone(ZoneOffset.UTC))
                .embeddedDatasets(folder)
                .exportRoot(folder)
                .start();
        pubsub = new Pubsub(server.endpoint());
    }

    @AfterAll
    static void stop() {
        pubsub.close();
        server.close();
        kafka.close();
    }

    @Test
    void aFileEndsWhenItsFirstMessageIsMaxDurationOld() throws Exception {
        String topic = pubsub.topic();
        pubsub.subscription(
                topic,
                s -> s.setCloudStorageConfig(CloudStorageConfig.newBuilder()
                        .setBucket(name)
                        .setFilenameDatetimeFormat("YYYY-MM-DDThh:mm:ssZ")
                        .setMaxDuration(Pubsub.duration(Duration.ofMinutes(2)))));
        Instant begun = now;
        publishIntoDraft(topic, "first");

        now = begun.plusSeconds(119);
        // Too big to be buffered, so it shows in the draft.
        String second = "x".repeat(100_000);
        pubsub.publish(topic, second);
        until(() -> !files(name).isEmpty() || files(".partial").get(0).toFile().length() > second.length());
        assertThat(files(name)).isEmpty();

        now = begun.plusSeconds(120);
        until(() -> files(name).size() == 1);
        publishIntoDraft(topic, "third");
        now = begun.plusSeconds(240);
        until(() -> files(name).size() == 2);
        assertThat(files(name).get(0)).hasContent("first\n" + second);
        assertThat(files(name).get(1)).hasContent("third");
        assertThat(files(name).get(0).getFileName().toString()).startsWith(begun + "_");
        assertThat(files(".partial")).isEmpty();
    }

    @Test
    void aPlainAvroRecordHoldsOnlyTheData() throws Exception {
        String topic = pubsub.topic();
        subscribeAvro(topic, false);
        pubsub.publish(topic, PubsubMessage.newBuilder().setData(BINARY).putAttributes("a", "b"));

        GenericRecord record = onlyRecord();
        assertThat(record.getSchema()).isEqualTo(avro("PubsubMessage", ""));
        assertThat(record.get("data")).isEqualTo(BINARY.asReadOnlyByteBuffer());
    }

    @Test
    void anAvroRecordWithMetadataHasGooglesFields() throws Exception {
        String topic = pubsub.topic();
        String subscription = subscribeAvro(topic, true);
        String witness = pubsub.subscription(topic);
        pubsub.publish(
                topic,
                PubsubMessage.newBuilder()
                        .setData(BINARY)
                        .putAttributes("é", "ü")
                        .setOrderingKey("k"));
        PubsubMessage pulled = pubsub.pullOne(witness).getMessage();

        GenericRecord record = onlyRecord();
        assertThat(record.getSchema()).isEqualTo(avro("PubsubMessageWithMetadata", """
                {"name": "subscription_name", "type": "string"},
                {"name": "message_id", "type": "string"},
                {"name": "publish_time", "type": {"type": "long", "logicalType": "timestamp-micros"}},
                {"name": "attributes", "type": {"type": "map", "values": "string"}},"""));
        assertThat(record.get("subscription_name")).hasToString(subscription);
        assertThat(record.get("message_id")).hasToString(pulled.getMessageId());
        assertThat(record.get("publish_time")).isEqualTo(Timestamps.toMicros(pulled.getPublishTime()));
        assertThat(record.get("attributes"))
                .isEqualTo(Map.of(new Utf8("é"), new Utf8("ü"), new Utf8("ordering_key"), new Utf8("k")));
        assertThat(record.get("data")).isEqualTo(BINARY.asReadOnlyByteBuffer());
    }

    @ParameterizedTest
    @EnumSource(names = {"JSON", "BINARY"})
    void aProtobufSchemaFillsTheColumns(Encoding encoding) throws Exception {
        String schema = SchemaServiceGrpc.newBlockingStub(pubsub.channel)
                .createSchema(CreateSchemaRequest.newBuilder()
                        .setParent("projects/local")
                        .setSchemaId(name)
                        .setSchema(Schema.newBuilder()
                                .setType(Schema.Type.PROTOCOL_BUFFER)
                                .setDefinition(ORDER))
                        .build())
                .getName();
        String topic = pubsub.publisher
                .createTopic(Topic.newBuilder()
                        .setName(Pubsub.newName("topics"))
                        .setSchemaSettings(
                                SchemaSettings.newBuilder().setSchema(schema).setEncoding(encoding))
                        .build())
                .getName();
        String dataset = "shop_" + encoding.getNumber();
        try (Connection database = DriverManager.getConnection("jdbc:sqlite:" + folder.resolve(dataset + ".db"));
                Statement sql = database.createStatement()) {
            sql.execute("CREATE TABLE orders"
                    + " (order_id BIGINT, note TEXT, kind TEXT, tags JSON, address JSON, token BLOB, count INT)");
            pubsub.subscription(
                    topic,
                    s -> s.setBigqueryConfig(BigQueryConfig.newBuilder()
                            .setTable("local." + dataset + ".orders")
                            .setUseTopicSchema(true)));
            pubsub.publish(
                    topic,
                    encoding == Encoding.BINARY
                            ? PubsubMessage.newBuilder().setData(binaryOrder())
                            : Pubsub.message("""
                    {"orderId": "9007199254740993", "note": "é", "kind": "TRADE", "tags": ["a", "b"],
                     "address": {"city": "Oslo"}, "token": "AP8KgA=="}"""));

            patiently().untilAsserted(() -> {
                try (ResultSet row = sql.executeQuery("SELECT concat_ws(' ', order_id, note, kind, json(tags),"
                        + " json(address), hex(token), quote(count)) FROM orders")) {
                    assertThat(row.next()).isTrue();
                    assertThat(row.getString(1))
                            .isEqualTo("9007199254740993 é TRADE [\"a\",\"b\"] {\"city\":\"Oslo\"} 00FF0A80 0");
                }
            });
        }
    }

    private static ByteString binaryOrder() throws IOException {
        ByteString.Output bytes = ByteString.newOutput();
        CodedOutputStream order = CodedOutputStream.newInstance(bytes);
        order.writeInt64(1, 9_007_199_254_740_993L);
        order.writeString(2, "é");
        order.writeEnum(3, 1);
        order.writeString(4, "a");
        order.writeString(4, "b");
        order.writeMessage(5, com.google.protobuf.StringValue.of("Oslo"));
        order.writeBytes(6, BINARY);
        order.flush();
        return bytes.toByteString();
    }

    private static void publishIntoDraft(String topic, String text) {
        pubsub.publish(topic, text);
        until(() -> files(".partial").size() == 1);
    }

    private String subscribeAvro(String topic, boolean metadata) {
        return pubsub.subscription(
                topic,
                s -> s.setCloudStorageConfig(CloudStorageConfig.newBuilder()
                        .setBucket(name)
                        .setAvroConfig(
                                CloudStorageConfig.AvroConfig.newBuilder().setWriteMetadata(metadata))));
    }

    private static org.apache.avro.Schema avro(String record, String fieldsBeforeData) {
        return new org.apache.avro.Schema.Parser().parse("""
                {"type": "record", "namespace": "com.google.pubsub", "name": "%s",
                 "fields": [%s {"name": "data", "type": "bytes"}]}""".formatted(record, fieldsBeforeData));
    }

    /** Lets the default max_duration pass, and reads the file. */
    private GenericRecord onlyRecord() throws IOException {
        until(() -> files(".partial").size() == 1);
        now = now.plus(Duration.ofMinutes(5));
        until(() -> files(name).size() == 1);
        try (var reader = new DataFileReader<GenericRecord>(files(name).get(0).toFile(), new GenericDatumReader<>())) {
            GenericRecord record = reader.next();
            assertThat(reader.hasNext()).isFalse();
            return record;
        }
    }

    private static List<Path> files(String bucket) throws IOException {
        try (Stream<Path> all = Files.list(Files.createDirectories(folder.resolve(bucket)))) {
            return all.sorted().toList();
        }
    }
}
