package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import com.google.pubsub.v1.Encoding;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.RandomData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class AvroSchemaTest {
    private static final AvroSchema EVERYTHING = new AvroSchema("""
            {"type": "record", "name": "All", "namespace": "shop", "fields": [
              {"name": "flag", "type": "boolean"}, {"name": "small", "type": "int"}, {"name": "large", "type": "long"},
              {"name": "single", "type": "float"}, {"name": "real", "type": "double"}, {"name": "raw", "type": "bytes"},
              {"name": "hash", "type": {"type": "fixed", "name": "Hash", "size": 3}},
              {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
              {"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "string"}}},
              {"name": "next", "type": ["null", "Hash", "string", "All"]}]}""");
    private static final AvroSchema COPY = new AvroSchema(EVERYTHING.avro().toString());
    private static final AvroSchema ORDER = record("""
            {"name": "id", "type": "int"}, {"name": "note", "type": ["null", "string"]},
            {"name": "items", "type": {"type": "array", "items":
              {"type": "record", "name": "Item", "fields": [{"name": "paid", "type": "boolean"}]}}}""");

    @ParameterizedTest
    @EnumSource(names = {"JSON", "BINARY"})
    void whatAvroWritesPassesAndWhatPassesAvroReads(Encoding encoding) throws IOException {
        Random random = new Random(1);
        int survivors = 0;
        for (Object datum : new RandomData(EVERYTHING.avro(), 150, 1L)) {
            var out = new ByteArrayOutputStream();
            Encoder encoder = encoding == Encoding.JSON
                    ? EncoderFactory.get().jsonEncoder(EVERYTHING.avro(), out)
                    : random.nextBoolean()
                            ? EncoderFactory.get().binaryEncoder(out, null)
                            : EncoderFactory.get().blockingBinaryEncoder(out, null);
            new GenericDatumWriter<>(EVERYTHING.avro()).write(datum, encoder);
            encoder.flush();
            byte[] data = out.toByteArray();
            EVERYTHING.check(data, encoding);
            assertThat(read(EVERYTHING.binary(data, encoding, COPY.avro()), COPY))
                    .isEqualTo(datum);
            assertThatThrownBy(() -> EVERYTHING.check(Arrays.copyOf(data, data.length - 1), encoding))
                    .isInstanceOf(Mismatch.class);

            data[random.nextInt(data.length)] ^= (byte) (1 << random.nextInt(8));
            try {
                EVERYTHING.check(data, encoding);
            } catch (Mismatch refused) {
                continue;
            }
            assertThat(EVERYTHING.fields(data, encoding)).hasSize(10);
            assertThat(read(EVERYTHING.binary(data, encoding, EVERYTHING.avro()), EVERYTHING))
                    .isEqualTo(read(EVERYTHING.binary(data, encoding, COPY.avro()), COPY));
            survivors++;
        }
        assertThat(survivors).isBetween(1, 149);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"id": "1", "note": null, "items": []}                 | field id must be an int, but is the string '1'
            {"id": 2147483648, "note": null, "items": []}          | field id must be an int
            {"id": 1, "items": []}                                 | field note is missing
            {"id": 1, "note": "a", "items": []}                    | field note must be null or {"string": ...}
            {"id": 1, "note": null, "items": [], "extra": 1}       | field extra is not in the schema
            {"id": 1, "note": null, "items": [{"paid": true}, {}]} | field items[1].paid is missing
            {"id": 1, "id": 2}                                     | field id is given twice
            {"id": 1, "note": null, "items": []} {}                | the message has more after
            hello                                                  | the message is not JSON
            """)
    void aJsonMismatchNamesItsField(String json, String reason) {
        assertThatThrownBy(() -> ORDER.check(json.getBytes(UTF_8), Encoding.JSON))
                .hasMessageContaining(reason);
    }

    @ParameterizedTest
    @CsvSource({
        "'', field id is cut off",
        "ffffffff7f, field id is too large",
        "0204, field note picks branch 2",
        "020202ff00, field note is not UTF-8",
        "0202feffffff07, field note is cut off",
        "020004010700, field items[1].paid is not a boolean",
        "020002800000, field items[0].paid is not a boolean",
        "8080808080000000, field id is too large",
        "02000000, the message has 1 bytes after"
    })
    void aBinaryMismatchNamesItsField(String hex, String reason) {
        assertThatThrownBy(() -> ORDER.check(HexFormat.of().parseHex(hex), Encoding.BINARY))
                .hasMessageContaining(reason);
    }

    @Test
    void smallMessagesCannotAskForEndlessWork() {
        AvroSchema nulls = new AvroSchema("{\"type\": \"array\", \"items\": \"null\"}");
        assertThatThrownBy(() -> nulls.check(HexFormat.of().parseHex("feffffffffffffff7f00"), Encoding.BINARY))
                .hasMessageContaining("values for a message of this size");
        AvroSchema endless = record("{\"name\": \"again\", \"type\": \"R\"}");
        assertThatThrownBy(() -> endless.check(new byte[0], Encoding.BINARY))
                .hasMessageContaining("nested more than 100");
        assertThatThrownBy(() -> endless.check("{\"again\":".repeat(5000).getBytes(UTF_8), Encoding.JSON))
                .hasMessageContaining("nesting depth");
    }

    @Test
    void fieldsHaveTheirLogicalTypes() {
        AvroSchema typed = record("""
                {"name": "day", "type": {"type": "int", "logicalType": "date"}},
                {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-micros"}]},
                {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2}},
                {"name": "text", "type": {"type": "string", "java-class": "java.math.BigInteger"}}""");
        assertThat(typed.fields(
                        "{\"text\": \"7\", \"day\": 1, \"at\": {\"long\": 2000000}, \"price\": \"A\"}".getBytes(UTF_8),
                        Encoding.JSON))
                .containsExactly(
                        entry("day", LocalDate.of(1970, 1, 2)),
                        entry("at", Instant.ofEpochSecond(2)),
                        entry("price", new BigDecimal("0.65")),
                        entry("text", "7"));
    }

    @Test
    void revisionsMustReadEachOther() {
        String id = "{\"name\": \"id\", \"type\": \"int\"}";
        assertThat(record(id + ", {\"name\": \"n\", \"type\": \"int\", \"default\": 0}")
                        .conflictWith(record(id)))
                .isEmpty();
        assertThat(record(id).conflictWith(record(id + ", {\"name\": \"n\", \"type\": \"int\"}")))
                .hasValue("field n is added or removed, and has no default");
        assertThat(record(id.replace("int", "long")).conflictWith(record(id)).orElseThrow())
                .startsWith("field id is long in one revision");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "type": "long", "logicalType": "timestamp-nanos"                     | 02               | 1970-01-01T00:00:00.000000001Z
            "type": "long", "logicalType": "local-timestamp-millis"              | 01               | 1969-12-31T23:59:59.999
            "type": "bytes", "logicalType": "big-decimal"                        | 0804303904       | 123.45
            "type": "string", "logicalType": "uuid"                              | 0241             | A
            "type": "fixed", "name": "D", "size": 12, "logicalType": "duration"  | 0100000002000000bc0b0000 | P1M2DT3.004S
            """)
    void whatPublishAcceptsIsDecoded(String type, String hex, String value) {
        AvroSchema schema = record("{\"name\": \"v\", \"type\": {" + type + "}}");
        schema.check(HexFormat.of().parseHex(hex), Encoding.BINARY);
        assertThat(schema.fields(HexFormat.of().parseHex(hex), Encoding.BINARY).get("v"))
                .hasToString(value);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "type": "int", "logicalType": "time-millis"                           | 86400000 | 80f0b252       | not a time of day
            "type": "long", "logicalType": "time-micros"                          | -1       | 01             | not a time of day
            "type": "bytes", "logicalType": "decimal", "precision": 4             | ""       | 00             | is empty
            "type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2 | "123.45" | 0c3132332e3435 | more than 5 digits
            """)
    void whatCannotBeDecodedIsRefusedByPublish(String type, String json, String hex, String reason) {
        AvroSchema schema = record("{\"name\": \"v\", \"type\": {" + type + "}}");
        assertThatThrownBy(() -> schema.check(HexFormat.of().parseHex(hex), Encoding.BINARY))
                .hasMessageContaining(reason);
        assertThatThrownBy(() -> schema.check(("{\"v\": " + json + "}").getBytes(UTF_8), Encoding.JSON))
                .hasMessageContaining(reason);
    }

    @Test
    void aDefinitionIsReadAsAvroReadsIt() {
        String definition = """
                /* A comment. */
                {"type": "record", "name": "a.Outer", "doc": "Text.", "aliases": ["Old"], "owner": {"team": 1}, "fields": [
                  {"name": "early", "type": ["null", "Later"], "default": null, "order": "ignore", "aliases": ["e"], "pii": true},
                  {"name": "later", "type": {"type": "enum", "name": "Later", "symbols": ["X"], "default": "X"}},
                  {"name": "again", "type": {"type": "enum", "name": "a.Later", "symbols": ["X"], "default": "X"}},
                  {"name": "bare", "type": {"type": "error", "name": "Bare", "namespace": "", "fields": []}, "default": {}},
                  {"name": "ratio", "type": "double", "default": "NaN"},
                  {"name": "odd", "type": {"type": "string", "logicalType": "date"}},
                  {"name": "self", "type": {"type": "map", "values": "Outer"}, "default": {}}]}""";
        assertThat(new AvroSchema(definition).avro())
                .hasToString(new Schema.Parser().parse(definition).toString());
    }

    @Test
    void aMessageIsWrittenInAnotherRevisionAsAvroResolvesIt() throws IOException {
        AvroSchema writer = record("""
                {"name": "gone", "type": "string"}, {"name": "n", "type": ["int", "null"]}, {"name": "old", "type": "string"},
                {"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"]}}""");
        AvroSchema reader = record("""
                {"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["C", "A"], "default": "A"}},
                {"name": "added", "default": [{"k": "\\u00ff"}], "type": {"type": "array", "items": {"type": "map", "values": "bytes"}}},
                {"name": "inner", "default": {}, "type": {"type": "record", "name": "I", "fields": [
                  {"name": "u", "type": ["float", "null"], "default": 1.5}]}},
                {"name": "renamed", "aliases": ["old"], "type": "bytes"}, {"name": "n", "type": ["null", "double"]}""");
        byte[] data = HexFormat.of().parseHex("0261000e026202");
        assertThat(read(writer.binary(data, Encoding.BINARY, reader.avro()), reader))
                .isEqualTo(new GenericDatumReader<>(writer.avro(), reader.avro())
                        .read(null, DecoderFactory.get().binaryDecoder(data, null)));
    }

    private static Object read(byte[] data, AvroSchema schema) throws IOException {
        return new GenericDatumReader<>(schema.avro())
                .read(null, DecoderFactory.get().binaryDecoder(data, null));
    }

    private static AvroSchema record(String fields) {
        return new AvroSchema("{\"type\": \"record\", \"name\": \"R\", \"fields\": [" + fields + "]}");
    }
}
