package dev.sluice.server.schema;

import static dev.sluice.server.Refusals.assertRefused;
import static dev.sluice.server.schema.Definitions.avro;
import static dev.sluice.server.schema.Definitions.many;
import static dev.sluice.server.schema.Definitions.proto;
import static dev.sluice.server.schema.Definitions.proto3;
import static dev.sluice.server.schema.Definitions.record;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import com.sun.management.ThreadMXBean;
import io.grpc.Status.Code;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Definitions and messages that are small beside what a careless reader would make of them. */
class SchemaLimitsTest {
    private static final String TOO_MANY = "decoded values for a message of this size";
    /** Avro's count of 2^19 items. */
    private static final String HALF_A_MILLION = "\200\200\100";

    @Test
    void emptySubmessagesAreCheckedWithoutBeingBuiltAndAreNotAllDecoded() {
        MessageSchema schema = MessageSchema.parse(proto3("repeated A a = 1;"));
        byte[] json = bytes("{\"a\":[" + "{},".repeat(3_000_000) + "{}]}");
        byte[] binary = bytes("\n\0".repeat(4_500_000));
        assertThat(allocatedBy(() -> schema.check(json, Encoding.JSON))).isLessThan(json.length);
        assertThat(allocatedBy(() -> schema.check(binary, Encoding.BINARY))).isLessThan(binary.length);
        assertThatThrownBy(() -> schema.fields(json, Encoding.JSON)).hasMessageContaining(TOO_MANY);
        assertThatThrownBy(() -> schema.fields(binary, Encoding.BINARY)).hasMessageContaining(TOO_MANY);
    }

    @Test
    void unsetFieldsDefaultsAndNamesCountTowardsWhatIsDecoded() {
        byte[] empties = bytes("\n\0".repeat(2000));
        for (String fields : new String[] {
            many(1000, "", i -> "optional int32 f" + i + " = " + (i + 1) + ";"),
            "optional bytes b = 2 [default = \"" + "x".repeat(100_000) + "\"];",
            "optional int32 " + "n".repeat(100_000) + " = 2;"
        }) {
            MessageSchema schema = MessageSchema.parse(proto("message A { repeated A a = 1; " + fields + " }"));
            assertThat(schema.fields(new byte[0], Encoding.BINARY)).isNotEmpty();
            assertThatThrownBy(() -> schema.fields(empties, Encoding.BINARY)).hasMessageContaining(TOO_MANY);
        }
    }

    @Test
    void itemsOfNoBytesAreNotAllDecoded() {
        MessageSchema schema = MessageSchema.parse(record("{'name':'pad','type':'string'},"
                + "{'name':'items','type':{'type':'array','items':{'type':'record','name':'E','fields':[]}}}"));
        byte[] data = bytes(HALF_A_MILLION + "x".repeat(1 << 19) + HALF_A_MILLION.repeat(4) + "\0");
        schema.check(data, Encoding.BINARY);
        assertThatThrownBy(() -> schema.fields(data, Encoding.BINARY)).hasMessageContaining(TOO_MANY);
    }

    @Test
    void aReadersDefaultCountsEachTimeThatItIsWritten() {
        String items = "{'type':'array','items':{'type':'record','name':'E','fields':[%s]}}";
        AvroSchema writer = (AvroSchema) MessageSchema.parse(avro(items.replace("%s", "")));
        AvroSchema reader = (AvroSchema) MessageSchema.parse(
                avro(items.replace("%s", "{'name':'s','type':'string','default':'" + "x".repeat(200_000) + "'}")));
        assertThat(writer.binary(bytes("\2\0"), Encoding.BINARY, reader.avro())).hasSize(200_005);
        assertThatThrownBy(() -> writer.binary(bytes("\200\20\0"), Encoding.BINARY, reader.avro()))
                .hasMessageContaining(TOO_MANY);
    }

    @ParameterizedTest
    @ValueSource(strings = {"int32", "uint64", "double", "E"})
    void aHugeNumberInJsonIsRefused(String type) {
        MessageSchema schema = MessageSchema.parse(proto3("enum E { X = 0; } " + type + " v = 1;"));
        String digits = "9".repeat(1_000_000);
        for (String number : new String[] {digits, '"' + digits + '"', "1e999999999", "\"0." + digits + '"'}) {
            assertThatThrownBy(() -> schema.check(bytes("{\"v\":" + number + "}"), Encoding.JSON))
                    .isInstanceOf(Mismatch.class)
                    .message()
                    .hasSizeLessThan(300);
        }
    }

    @Test
    void aTinyNumberIsNotWrittenOutToSeeWhetherItIsWhole() {
        MessageSchema schema = MessageSchema.parse(proto3("uint64 v = 1;"));
        assertThatThrownBy(() -> schema.check(bytes("{\"v\":1e-99999999}"), Encoding.JSON))
                .hasMessageContaining("must be of type uint64");
    }

    @Test
    void aHugeDecimalIsRefusedWhateverItsPrecision() {
        MessageSchema schema =
                MessageSchema.parse(avro("{'type':'bytes','logicalType':'decimal','precision':2000000000}"));
        assertThatThrownBy(() -> schema.check(bytes(HALF_A_MILLION + "x".repeat(1 << 19)), Encoding.BINARY))
                .hasMessageContaining("more than 1000 digits");
    }

    @Test
    void defaultsThatDoubleAtEachLevelAreRefused() {
        assertInvalid(record(doubling(40, ",'default':{}")), "takes more than 1000000 steps");
        assertInvalid(record("{'name':'again','type':'R','default':{}}"), "nested more than");
    }

    @Test
    void typesThatDoubleAtEachLevelAreComparedAndWrittenOnce() {
        String fields =
                "{'name':'v','type':['null',{'type':'record','name':'All','fields':[" + doubling(60, "") + "]}]}";
        AvroSchema one = (AvroSchema) MessageSchema.parse(record(fields));
        AvroSchema other = (AvroSchema) MessageSchema.parse(record(fields));
        assertThat(one.binary(bytes("{\"v\":null}"), Encoding.JSON, other.avro()))
                .containsExactly(0);
        assertThat(one.conflictWith(MessageSchema.parse(record(fields.replace("'int'", "'long'")))))
                .hasValueSatisfying(conflict -> assertThat(conflict).contains("field n is"));
    }

    @Test
    void wideUnionsAreComparedBranchByBranch() {
        Schema union = avro("[" + many(5000, ",", i -> "{'type':'fixed','name':'F" + i + "','size':1}") + "]");
        MessageSchema one = MessageSchema.parse(union);
        MessageSchema other = MessageSchema.parse(union);
        assertThat(allocatedBy(() -> assertThat(one.conflictWith(other)).isEmpty()))
                .isLessThan(50 << 20);
    }

    @Test
    void aLongChainOfMessagesIsComparedWithoutTheStack() {
        Schema chain = proto3("M1 m = 1;" + many(9000, "", i -> "message M" + i + "{M" + (i % 9000 + 1) + " m=1;}"));
        assertThat(MessageSchema.parse(chain).conflictWith(MessageSchema.parse(chain)))
                .isEmpty();
    }

    @Test
    void aLongChainOfAvroTypesIsRefused() {
        assertInvalid(
                avro("["
                        + many(
                                3000,
                                ",",
                                i -> "{'type':'record','name':'R" + i + "','fields':[{'name':'r','type':'R"
                                        + (i % 3000 + 1) + "'}]}")
                        + "]"),
                "nested too deeply");
    }

    @Test
    void aLongNameIsNotRepeatedWithoutEnd() {
        String name = "n".repeat(100_000);
        assertInvalid(
                proto("package " + name + "; message A {" + many(5000, "", i -> "optional A f" + i + "=" + i + ";")
                        + "}"),
                "full names add up");
        assertInvalid(
                avro("{'type':'record','name':'" + name + ".R','fields':["
                        + many(5000, ",", i -> "{'name':'f" + i + "','type':'R'}") + "]}"),
                "full names add up");
        assertInvalid(proto("package " + "a.".repeat(100_000) + "a; message A {}"), "nested too deeply");
    }

    @Test
    void aHugeNumberInADefinitionIsRefused() {
        String digits = "9".repeat(300_000);
        assertInvalid(proto("message A { optional int64 v = 1 [default = " + digits + "]; }"), "at most 1000");
        assertInvalid(proto("message A { optional int64 v = 1 [default = '" + digits + "']; }"), "too long");
        assertInvalid(record("{'name':'v','type':'long','default':" + digits + "}"), "maximum allowed (1000");
    }

    /** Fields whose types each hold the type before them twice. */
    private static String doubling(int levels, String more) {
        return "{'name':'f0','type':{'type':'record','name':'T0','fields':[{'name':'n','type':'int','default':0}]}},"
                + many(levels, ",", i -> {
                    String half = "'type':'T" + (i - 1) + "'" + more + "}";
                    return "{'name':'f" + i + "','type':{'type':'record','name':'T" + i + "','fields':[{'name':'a',"
                            + half + ",{'name':'b'," + half + "]}}";
                });
    }

    private static void assertInvalid(Schema schema, String reason) {
        assertRefused(Code.INVALID_ARGUMENT, reason, () -> MessageSchema.parse(schema));
    }

    private static long allocatedBy(Runnable work) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        work.run();
        return threads.getCurrentThreadAllocatedBytes() - before;
    }

    private static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }
}
