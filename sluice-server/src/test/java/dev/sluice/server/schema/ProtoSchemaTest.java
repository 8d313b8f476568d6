package dev.sluice.server.schema;

import static dev.sluice.server.Refusals.assertRefused;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import com.google.protobuf.DynamicMessage;
import com.google.protobuf.util.JsonFormat;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import io.grpc.Status.Code;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProtoSchemaTest {
    private static final ProtoSchema ORDER = parse("""
            \uFEFFsyntax = "proto3";
            package shop;
            option java_outer_classname = "Orders";
            // One order.
            message Order {
              enum State { NEW = 0; PAID = 1; }
              message Item { string sku = 1; uint64 count = 2; }
              int32 order_id = 1;
              repeated Item items = 2;
              State state = 3;
              optional double total = 4;
              map<string, shop.Order.Item> gifts = 5;
              oneof payment { string card = 6; bool cash = 7; }
              repeated sint32 scores = 8;
              Order parent = 9;
              reserved 20 to 30, 40;
            }""");

    @Test
    void bothEncodingsGiveTheSameFields() throws Exception {
        byte[] json = """
                {"orderId": 7, "items": [{"sku": "a", "count": "18446744073709551615"}], "state": "PAID",
                 "gifts": {"x": {"sku": "b"}}, "cash": true, "scores": [-1, 2]}""".getBytes(UTF_8);
        DynamicMessage.Builder message = DynamicMessage.newBuilder(ORDER.descriptor());
        JsonFormat.parser().merge(new String(json, UTF_8), message);
        byte[] binary = message.build().toByteArray();
        ORDER.check(binary, Encoding.BINARY);
        assertThat(ORDER.fields(binary, Encoding.BINARY))
                .isEqualTo(ORDER.fields(json, Encoding.JSON))
                .containsOnly(
                        entry("order_id", 7),
                        entry("items", List.of(Map.of("sku", "a", "count", new BigDecimal("18446744073709551615")))),
                        entry("state", new EnumValue("PAID", 1)),
                        entry("total", null),
                        entry("gifts", Map.of("x", Map.of("sku", "b", "count", 0L))),
                        entry("card", null),
                        entry("cash", true),
                        entry("scores", List.of(-1, 2)),
                        entry("parent", null));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"order_id": "seven"}                        | field order_id must be of type int32
            {"parent": {"items": [{}, {"count": -1}]}}   | field parent.items[1].count must be of type uint64
            {"state": "LOST"}                            | field state must be a value of State
            {"extra": 1}                                 | field extra is not in the schema
            {"card": "a", "cash": true}                  | field cash is a second field of the oneof payment
            {"orderId": 1, "order_id": 1}                | field order_id is given twice
            {"gifts": {"a": {}, "a": {}}}                | field gifts has the same key twice
            {"scores": [null]}                           | field scores[0] must be of type sint32
            {"order_id": 2147483648}                     | field order_id must be of type int32
            {"order_id": 1.5}                            | field order_id must be of type int32
            {"total": 1e400}                             | field total must be of type double
            [1]                                          | the message must be an object
            {orderId: 1}                                 | the message is not JSON
            """)
    void aJsonMismatchNamesItsField(String json, String reason) {
        assertThatThrownBy(() -> ORDER.check(json.getBytes(UTF_8), Encoding.JSON))
                .hasMessageContaining(reason);
    }

    @ParameterizedTest
    @CsvSource({
        "0a0161, field order_id must be of type int32",
        "12030a01ff, field items.sku is not UTF-8",
        "12ffffffff07, field items is cut off",
        "7801, field #15 is not in the schema"
    })
    void aBinaryMismatchNamesItsField(String hex, String reason) {
        assertThatThrownBy(() -> ORDER.check(HexFormat.of().parseHex(hex), Encoding.BINARY))
                .hasMessageContaining(reason);
    }

    @Test
    void fieldsThatOccurAgainAreMergedAsProtobufMergesThem() throws Exception {
        byte[] data = HexFormat.of()
                .parseHex("0801" + "0802" + "4a020807" + "4a021801" + "320161" + "3801" + "2a00" + "4001" + "420102");
        assertThat(ORDER.fields(data, Encoding.BINARY))
                .isEqualTo(ORDER.fields(
                        DynamicMessage.parseFrom(ORDER.descriptor(), data).toByteArray(), Encoding.BINARY))
                .contains(entry("order_id", 2), entry("card", null), entry("scores", List.of(-1, 1)));
    }

    @Test
    void everyScalarIsReadAsProtobufReadsIt() throws Exception {
        ProtoSchema schema = proto3("""
                message A { int32 a = 1; sint32 b = 2; sfixed32 c = 3; uint32 d = 4; fixed32 e = 5; int64 f = 6; sint64 g = 7;
                  sfixed64 h = 8; fixed64 i = 9; float j = 10; double k = 11; bytes l = 12; map<sint32, bool> m = 13; }""");
        String json = """
                {"a": "-1", "b": -2147483648, "c": -3e2, "d": 4294967295, "e": "4294967295.0", "f": "-9223372036854775808",
                 "g": -7, "h": -8, "i": 1e19, "j": 3.4028235e38, "k": "-Infinity", "l": "_-8", "m": {"-01": "true"}}""";
        DynamicMessage.Builder message = DynamicMessage.newBuilder(schema.descriptor());
        JsonFormat.parser().merge(json, message);
        Object[] values = {
            -1,
            Integer.MIN_VALUE,
            -300,
            4294967295L,
            4294967295L,
            Long.MIN_VALUE,
            -7L,
            -8L,
            new BigDecimal("10000000000000000000"),
            Float.MAX_VALUE,
            Double.NEGATIVE_INFINITY,
            new byte[] {-1, -17},
            Map.of("-1", true)
        };
        assertThat(schema.fields(json.getBytes(UTF_8), Encoding.JSON).values()).containsExactly(values);
        assertThat(schema.fields(message.build().toByteArray(), Encoding.BINARY).values())
                .containsExactly(values);
    }

    @Test
    void proto2KeepsItsRequiredFieldsDefaultsAndClosedEnums() {
        ProtoSchema schema = parse(
                "message A { enum E { X = 1; } required int32 n = 1; optional E e = 2; optional string s = 3 [default = \"none\"]; }");
        assertThatThrownBy(() -> schema.check(new byte[0], Encoding.BINARY)).hasMessage("field n is missing");
        assertThatThrownBy(() -> schema.check("{}".getBytes(UTF_8), Encoding.JSON))
                .hasMessage("field n is missing");
        assertThatThrownBy(() -> schema.check(HexFormat.of().parseHex("08011005"), Encoding.BINARY))
                .hasMessageContaining("field e is 5");
        assertThat(schema.fields(HexFormat.of().parseHex("0801"), Encoding.BINARY))
                .containsExactly(entry("n", 1), entry("e", null), entry("s", "none"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            message A { int32 n = 1 }                  | schema.proto:1
            message A { Missing n = 1; }               | "Missing" is not defined
            message A { int32 n = 1; int32 m = 1; }    | already been used
            message A { reserved 1 to 3; int32 n = 2; } | field n has a reserved
            message A {} message B {}                  | one top-level message
            import "other.proto"; message A {}         | may not import
            """)
    void aBadDefinitionIsRefusedWithTheReason(String definition, String reason) {
        assertRefused(Code.INVALID_ARGUMENT, reason, () -> proto3(definition));
    }

    @Test
    void aDefinitionPastTheLimitsIsRefused() {
        assertRefused(
                Code.INVALID_ARGUMENT,
                "nested too deeply",
                () -> proto3("message A{".repeat(25_000) + "}".repeat(25_000)));
        assertRefused(
                Code.INVALID_ARGUMENT, "at most 307200 bytes", () -> proto3("message A {}" + " ".repeat(307_200)));
    }

    @Test
    void revisionsMayOnlyAddAndRemoveOptionalFields() {
        ProtoSchema first = proto3("message A { int32 n = 1; A next = 2; }");
        assertThat(proto3("message A { A next = 2; string s = 3; }").conflictWith(first))
                .isEmpty();
        assertThat(proto3("message A { string n = 1; }").conflictWith(first))
                .hasValue("field n changes its type or label");
        assertThat(proto3("message A { int32 n = 5; }").conflictWith(first))
                .hasValue("field n changes its name or number");
        assertThat(parse("message A { required int32 r = 9; }")
                        .conflictWith(first)
                        .orElseThrow())
                .contains("is required");
    }

    private static ProtoSchema proto3(String definition) {
        return parse("syntax = \"proto3\"; " + definition);
    }

    private static ProtoSchema parse(String definition) {
        return (ProtoSchema) MessageSchema.parse(Schema.newBuilder()
                .setType(Schema.Type.PROTOCOL_BUFFER)
                .setDefinition(definition)
                .build());
    }
}
