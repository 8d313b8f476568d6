package dev.sluice.server.schema;

import static dev.sluice.server.Refusals.assertRefused;
import static dev.sluice.server.schema.Definitions.proto;
import static dev.sluice.server.schema.Definitions.proto3;
import static dev.sluice.server.schema.Definitions.record;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaSettings;
import dev.sluice.server.catalog.SchemaEntry;
import dev.sluice.server.kafka.KafkaTopicWriter;
import dev.sluice.server.kafka.Messages;
import io.grpc.Status.Code;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A message keeps its meaning, whatever revisions its schema has. An earlier release may have stored any of them. */
class RevisionsTest {
    private static final String NAME = "projects/p/schemas/s";
    private static final String ID = "googclient_schemarevisionid";
    private static final String AMBIGUOUS = "means one thing in revision r1 and another in r0";
    private static final Schema MAIL = record("{'name':'mail','type':['null','string'],'default':null}");
    private static final Schema PHONE = record("{'name':'phone','type':['null','string'],'default':null}");
    private static final String ADDRESS = "\2\6a@b";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'type':'bytes','logicalType':'decimal','precision':9,'scale':2}   | {'type':'bytes','logicalType':'decimal','precision':9,'scale':4}
            {'type':'bytes','logicalType':'decimal','precision':9}             | 'bytes'
            ['null',{'type':'long','logicalType':'timestamp-millis'}]          | [{'type':'long','logicalType':'timestamp-micros'},'null']
            {'type':'map','values':{'type':'int','logicalType':'date'}}        | {'type':'map','values':'int'}
            {'type':'long','connect.name':'io.debezium.time.Timestamp'}        | {'type':'long','connect.name':'io.debezium.time.MicroTimestamp'}
            """)
    void anAvroRevisionMayNotChangeALogicalType(String before, String after) {
        assertThat(MessageSchema.parse(field(after)).conflictWith(MessageSchema.parse(field(before))))
                .hasValueSatisfying(conflict -> assertThat(conflict).startsWith("field v is "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            enum E { X = 0; Y = 1; } E e = 1; | enum E { X = 0; Z = 1; } E e = 1;        | its value Z
            enum E { X = 0; Y = 1; } E e = 1; | enum E { X = 0; Y = 2; } E e = 1;        | its value Y
            int32 a = 1;                      | optional int32 a = 1;                    | type or label
            int32 a = 1 [json_name = "x"];    | int32 b = 2 [json_name = "x"];           | name in JSON
            int32 a_b = 1;                    | int32 aB = 2;                            | name
            A a = 1; A b = 2;                 | oneof o { A a = 1; A b = 2; }            | its oneof
            """)
    void aProtobufRevisionMayNotChangeAMeaning(String before, String after, String reason) {
        assertThat(MessageSchema.parse(proto3(after)).conflictWith(MessageSchema.parse(proto3(before))))
                .hasValueSatisfying(conflict -> assertThat(conflict).contains(reason));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            enum E { X = 0; Y = 1; } E e = 1; | enum F { X = 0; Z = 2; } F e = 1;
            enum E { X = 0; } E e = 1;        | enum E { option allow_alias = true; X = 0; Y = 0; } E e = 1;
            optional int32 a = 1;             | oneof o { int32 a = 1; string b = 2; }
            int32 a = 1;                      | int32 a = 1 [json_name = "x"];
            """)
    void aProtobufRevisionMayChangeWhatKeepsItsMeaning(String before, String after) {
        assertThat(MessageSchema.parse(proto3(after)).conflictWith(MessageSchema.parse(proto3(before))))
                .isEmpty();
    }

    @Test
    void aMessageThatTwoRevisionsReadDifferentlyMustNameItsOwn() {
        TopicSchema topic = topic(Encoding.BINARY, 0, MAIL, PHONE);
        assertRefused(Code.INVALID_ARGUMENT, AMBIGUOUS, () -> publish(topic, ADDRESS));
        assertThat(topic.fields(publish(topic, ADDRESS, ID, "r0"))).containsExactly(entry("mail", "a@b"));
        assertThat(topic.fields(publish(topic, ADDRESS, ID, "r1"))).containsExactly(entry("phone", "a@b"));
        assertThat(topic.fields(publish(topic, "\0"))).containsExactly(entry("phone", null));

        assertThatThrownBy(() -> topic.fields(stored(ADDRESS))).hasMessageContaining(AMBIGUOUS);
        assertThat(topic.fields(stored(ADDRESS, ID, "r0"))).containsExactly(entry("mail", "a@b"));
    }

    @Test
    void aGuessThatWasStoredEarlierIsNotBelievedUntilTheTopicAcceptsOneRevision() {
        var guessed = stored(ADDRESS, ID, "r1", "googclient_schemaname", NAME, "googclient_schemaencoding", "BINARY");
        assertThatThrownBy(() -> topic(Encoding.BINARY, 0, MAIL, PHONE).fields(guessed))
                .hasMessageContaining(AMBIGUOUS);
        assertThat(topic(Encoding.BINARY, 1, MAIL, PHONE).fields(guessed)).containsExactly(entry("phone", "a@b"));
    }

    @Test
    void aMessageOfARevisionThatIsOutOfRangeOrGoneIsNotTakenForAnother() {
        TopicSchema topic = topic(Encoding.BINARY, 1, MAIL, PHONE);
        assertRefused(Code.INVALID_ARGUMENT, "the topic does not accept", () -> publish(topic, ADDRESS, ID, "r0"));
        assertRefused(Code.INVALID_ARGUMENT, "the schema does not have", () -> publish(topic, ADDRESS, ID, "gone"));
        assertThatThrownBy(() -> topic.fields(stored(ADDRESS, ID, "gone", "googclient_schemaname", NAME)))
                .hasMessageContaining("the schema does not have");
        assertThat(topic.fields(publish(topic, ADDRESS, ID, "r0", "googclient_schemaname", "projects/p/schemas/other")))
                .containsExactly(entry("phone", "a@b"));
    }

    @Test
    void aDecimalKeepsTheScaleThatItWasWrittenWith() {
        String decimal = "{'type':'bytes','logicalType':'decimal','precision':9,'scale':2}";
        TopicSchema topic = topic(Encoding.JSON, 0, field(decimal), field(decimal.replace('2', '4')));
        String data = "{\"v\": \"09\"}";
        assertRefused(Code.INVALID_ARGUMENT, AMBIGUOUS, () -> publish(topic, data));
        var named = publish(topic, data, ID, "r0");
        assertThat(topic.fields(named)).containsExactly(entry("v", new BigDecimal("123.45")));
        assertThatThrownBy(() -> topic.avroBinary(named, ((AvroSchema) topic.newest()).avro()))
                .hasMessageContaining("decimal(9, 2)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'name':'a','type':'int'},{'name':'b','type':'int'}                    | {'name':'b','type':'int'},{'name':'a','type':'int'}                    | 24 | true
            {'name':'e','type':{'type':'enum','name':'E','symbols':['X','Y']}}     | {'name':'e','type':{'type':'enum','name':'E','symbols':['Y','X']}}     | 2  | true
            {'name':'s','type':'string'}                                           | {'name':'n','type':'int','default':0},{'name':'s','type':'string'}     | 20 | false
            """)
    void binaryAvroIsAmbiguousByDesignOrByChance(String before, String after, String digits, boolean byDesign) {
        assertThat(MessageSchema.parse(record(after))
                        .binaryClashWith(MessageSchema.parse(record(before)))
                        .isPresent())
                .isEqualTo(byDesign);
        TopicSchema topic = topic(Encoding.BINARY, 0, record(before), record(after));
        String data = digits.replace('0', '\0').replace('2', '\2').replace('4', '\4');
        assertRefused(Code.INVALID_ARGUMENT, AMBIGUOUS, () -> publish(topic, data));
    }

    @ParameterizedTest
    @CsvSource({
        "A B, B A, true",
        "A B, A C B, true",
        "A B C, A C, true",
        "A B, A C, true",
        "A B, A B C, false",
        "A B, A, false"
    })
    void anAvroSymbolKeepsItsNumber(String before, String after, boolean refused) {
        String type = "['null',{'type':'enum','name':'E','default':'A','symbols':['%s']}]";
        MessageSchema earlier = MessageSchema.parse(field(type.formatted(before.replace(" ", "','"))));
        MessageSchema later = MessageSchema.parse(field(type.formatted(after.replace(" ", "','"))));
        assertThat(later.conflictWith(earlier)
                        .filter(why -> why.contains("symbols"))
                        .isPresent())
                .isEqualTo(refused);
        assertThat(later.readsAllAlike(earlier, Encoding.JSON)).isTrue();
    }

    @Test
    void ordinaryChangesLeaveNoDoubt() {
        Schema renamed = record("{'name':'email','aliases':['mail'],'type':['null','string'],'default':null}");
        TopicSchema binary = topic(Encoding.BINARY, 0, MAIL, renamed);
        assertThat(binary.fields(publish(binary, ADDRESS))).containsExactly(entry("email", "a@b"));
        TopicSchema json = topic(Encoding.JSON, 0, MAIL, PHONE);
        assertThat(json.fields(publish(json, "{\"mail\": {\"string\": \"a@b\"}}")))
                .containsExactly(entry("mail", "a@b"));
    }

    @Test
    void aProtobufDefaultThatChangedMattersOnlyWhereItIsUsed() {
        Schema one = proto("message A { optional int32 n = 1 [default = 1]; }");
        Schema two = proto("message A { optional int32 n = 1 [default = 2]; repeated A more = 2; }");
        assertThat(MessageSchema.parse(two).conflictWith(MessageSchema.parse(one)))
                .hasValue("field n changes its default");
        TopicSchema topic = topic(Encoding.BINARY, 0, one, two);
        assertRefused(Code.INVALID_ARGUMENT, AMBIGUOUS, () -> publish(topic, ""));
        assertThat(topic.fields(publish(topic, "\10\7"))).containsEntry("n", 7);
    }

    @Test
    void anEnumValueThatWasRemovedKeepsItsName() {
        TopicSchema topic = topic(
                Encoding.BINARY, 0, proto3("enum E { X = 0; Y = 1; } E e = 1;"), proto3("enum E { X = 0; } E e = 1;"));
        assertThat(topic.fields(publish(topic, "\10\1"))).containsExactly(entry("e", new EnumValue("Y", 1)));
        assertThat(topic.fields(publish(topic, "\10\5")).get("e")).hasToString("UNKNOWN_ENUM_VALUE_E_5");
    }

    private static Schema field(String type) {
        return record("{'name':'v','type':" + type + "}");
    }

    /** The revisions are r0, r1 and so on, and the topic accepts them from {@code first} on. */
    private static TopicSchema topic(Encoding encoding, int first, Schema... revisions) {
        Map<String, Revision> all = new HashMap<>();
        List<String> range = new ArrayList<>();
        for (int i = 0; i < revisions.length; i++) {
            all.put(
                    "r" + i,
                    new Revision(new SchemaEntry(
                            revisions[i].toBuilder().setRevisionId("r" + i).build(), i)));
            if (i >= first) {
                range.add(0, "r" + i);
            }
        }
        SchemaSettings settings = SchemaSettings.newBuilder()
                .setSchema(NAME)
                .setEncoding(encoding)
                .build();
        return new TopicSchema(settings, all, range, (schema, id) -> Optional.empty());
    }

    private static ConsumerRecord<byte[], byte[]> publish(TopicSchema topic, String data, String... attributes) {
        List<Header> headers =
                new ArrayList<>(List.of(stored(data, attributes).headers().toArray()));
        topic.admit(new KafkaTopicWriter.Payload(data.getBytes(ISO_8859_1), headers), 0);
        ConsumerRecord<byte[], byte[]> record = stored(data);
        headers.forEach(record.headers()::add);
        return record;
    }

    private static ConsumerRecord<byte[], byte[]> stored(String data, String... attributes) {
        var record = new ConsumerRecord<byte[], byte[]>("t", 0, 0, null, data.getBytes(ISO_8859_1));
        for (int i = 0; i < attributes.length; i += 2) {
            record.headers().add(Messages.header(attributes[i], attributes[i + 1]));
        }
        return record;
    }
}
