package dev.sluice.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Timestamp;
import com.sun.net.httpserver.HttpServer;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import dev.sluice.examples.formats.Avro;
import dev.sluice.examples.formats.Json;
import dev.sluice.examples.formats.Protobuf;
import dev.sluice.examples.formats.Thrift;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TCompactProtocol;
import org.apache.thrift.protocol.TField;
import org.apache.thrift.protocol.TProtocol;
import org.apache.thrift.protocol.TStruct;
import org.apache.thrift.protocol.TType;
import org.apache.thrift.transport.TIOStreamTransport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class FormatsTest {
    private static final int SCHEMA_ID = 7;
    private static final String SCHEMA = """
            {"type": "record", "name": "Order",
             "fields": [{"name": "item", "type": "string"}, {"name": "cents", "type": "long"}]}""";

    @Test
    void json(EmbeddedKafka kafka) throws Exception {
        try (Program program = Topic.of(kafka, "json", "{broken", "{\"item\": \"tea\", \"cents\": 250}")
                .run(Json::main)) {
            program.awaitLines("Order[item=tea, cents=250]");
        }

        assertThat(new Topic(kafka, "json.dead").values()).containsExactly("{broken");
    }

    @Test
    void avroWithItsSchemaFromARegistry(EmbeddedKafka kafka) throws Exception {
        // A stand-in for the two requests that Apicurio's deserializer makes of its registry.
        HttpServer registry = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        String content = "/apis/registry/v3/ids/contentIds/" + SCHEMA_ID;
        Map.of(content, SCHEMA, content + "/references", "[]")
                .forEach((path, body) -> registry.createContext(path, exchange -> {
                    exchange.getResponseHeaders().add("Content-Type", "application/json");
                    exchange.sendResponseHeaders(200, body.length());
                    exchange.getResponseBody().write(body.getBytes(UTF_8));
                    exchange.close();
                }));
        registry.start();
        String url = "http://127.0.0.1:" + registry.getAddress().getPort() + "/apis/registry/v3";

        try (Program program =
                Topic.of(kafka, "avro", List.of(avro("cake", 400))).run(Avro::main, url)) {
            program.awaitLines("{\"item\": \"cake\", \"cents\": 400}");
        } finally {
            registry.stop(0);
        }
    }

    /** A zero, the schema's id, and the fields. */
    private static byte[] avro(String item, long cents) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        bytes.write(0);
        new DataOutputStream(bytes).writeInt(SCHEMA_ID);
        BinaryEncoder fields = EncoderFactory.get().directBinaryEncoder(bytes, null);
        fields.writeString(item);
        fields.writeLong(cents);
        return bytes.toByteArray();
    }

    @Test
    void protobuf(EmbeddedKafka kafka) throws Exception {
        byte[] time = Timestamp.newBuilder().setSeconds(86_400).build().toByteArray();

        try (Program program = Topic.of(kafka, "protobuf", List.of(time)).run(Protobuf::main)) {
            program.awaitLines("1970-01-02T00:00:00Z");
        }
    }

    @Test
    void thrift(EmbeddedKafka kafka) throws Exception {
        try (Program program = Topic.of(kafka, "thrift", List.of(thrift("jam", 320), thrift("bread", 180)))
                .run(Thrift::main)) {
            program.awaitLines("Order[item=jam, cents=320]", "Order[item=bread, cents=180]");
        }
    }

    private static byte[] thrift(String item, long cents) throws TException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        TProtocol protocol = new TCompactProtocol(new TIOStreamTransport(bytes));
        protocol.writeStructBegin(new TStruct("Order"));
        protocol.writeFieldBegin(new TField("item", TType.STRING, (short) 1));
        protocol.writeString(item);
        protocol.writeFieldBegin(new TField("cents", TType.I64, (short) 2));
        protocol.writeI64(cents);
        protocol.writeFieldStop();
        return bytes.toByteArray();
    }
}
