package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Headers, keys before a separator, and the JSON of {@code consume}. */
@ExtendWith(KafkaExtension.class)
class PublishFormatsTest {
    private final String topic = "formats-" + UUID.randomUUID();
    private final EmbeddedKafka kafka;
    private final String publish;

    @TempDir
    Path folder;

    PublishFormatsTest(EmbeddedKafka kafka) {
        this.kafka = kafka;
        publish = "publish " + topic + " --kafka " + kafka.bootstrapServers() + " ";
    }

    @Test
    void theKeyEndsAtTheFirstSeparatorAndHeadersMayRepeat() {
        Run run = Run.sluice(
                publish + "-K :: -H a=1 --header a=x=y -H e=", "\uFEFFZoë::b::c\r\n::keyless\r\nk::\r\n\r\n");
        assertThat(run.status()).as(run.err()).isZero();
        Run.sluice(publish + "--key-separator \\t", "tab\tbed\n");
        assertThat(contents(topic, bytes -> new String(bytes, UTF_8)))
                .containsExactly(
                        "Zoë|b::c|[a=1, a=x=y, e=]",
                        "null|keyless|[a=1, a=x=y, e=]",
                        "k||[a=1, a=x=y, e=]",
                        "tab|bed|[]");
    }

    @Test
    void whatConsumeWroteIsPublishedWithoutLoss() throws IOException {
        String source = topic + ".source";
        kafka.createTopic(source, 1);
        byte[] binary = {(byte) 0xFF, 0, '\n'};
        byte[] text = "\uFEFF\"é😀\\\r\n\0".getBytes(UTF_8);
        List<Header> headers = List.of(
                new RecordHeader("h", binary),
                new RecordHeader("h", null),
                new RecordHeader("", new byte[0]),
                new RecordHeader("h😀", text));
        try (var producer = new KafkaProducer<>(
                Map.<String, Object>of("bootstrap.servers", kafka.bootstrapServers()),
                new ByteArraySerializer(),
                new ByteArraySerializer())) {
            // The last value fits the topic, though its line of JSON is several times the limit.
            for (byte[] bytes : Arrays.asList(binary, text, null, new byte[0], new byte[450_000])) {
                var unused = producer.send(new ProducerRecord<>(source, 0, bytes, bytes, headers));
            }
        }
        Run consumed = Run.sluice(
                "consume " + source + " --no-subscription --until-empty --json --kafka " + kafka.bootstrapServers());

        Run run = Run.sluice(publish + "--json --partitions 1" + limitOf(1_000_000), consumed.outBytes());

        assertThat(run.status()).as(run.err()).isZero();
        assertThat(contents(topic, HexFormat.of()::formatHex))
                .hasSize(5)
                .isEqualTo(contents(source, HexFormat.of()::formatHex));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            -K :   | no separator                          | has no ':' after its key
            --json | {"customer":"ann"}                    | leave out --json
            --json | {"key":"ann"}                         | has no field 'value'
            --json | {"value":{"total":1}}                 | is not a string
            --json | {"value":"a","value":"b"}             | Duplicate field
            --json | {"value":"a","valueBase64":"YQ=="}    | has both
            --json | {"valueBase64":"*"}                   | is not Base64
            --json | {"value":"\\ud83d"}                   | surrogate
            --json | {"value":"a","headers":{"a":"b"}}     | not a list
            --json | {"value":"a","headers":[{"key":"h"}]} | has no field 'value' in a header
            --json | {"value":NaN}                         | token 'NaN'
            --json | {"value":"a"                          | ends in the middle
            --json | {"\\u001b[2J":1}                      | the field ' [2J'
            """)
    void aLineThatWouldLoseSomethingIsRefused(String option, String line, String reason) {
        Run run = Run.sluice(publish + option, line + "\n");
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err())
                .contains("line 1 ", reason, "Published 0 messages")
                .doesNotContain("JsonReadFeature");
    }

    @Test
    void headersCountTowardsTheLimit() throws IOException {
        Run run = Run.sluice(
                publish + "-H big=" + "h".repeat(500) + " --skip-bad-lines" + limitOf(1_000),
                "v".repeat(500) + "\nsmall\n");
        assertThat(run.err()).contains("line 1 is, with its key and headers, longer", "Published 1 message");
    }

    @ParameterizedTest
    @CsvSource({"--json --key k, only one of", "-H trace:1, NAME=VALUE", "-K '', some text"})
    void aWrongOptionIsNamed(String options, String reason) {
        Run run = Run.sluice(publish + options);
        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains(reason);
    }

    private String limitOf(int bytes) throws IOException {
        return " --kafka-config " + Files.writeString(folder.resolve("limit"), "max.request.size=" + bytes);
    }

    private List<String> contents(String name, Function<byte[], String> show) {
        Function<byte[], String> orNull = bytes -> bytes == null ? "null" : show.apply(bytes);
        return StockConsumer.records(kafka.bootstrapServers(), name).stream()
                .map(record -> orNull.apply(record.key()) + "|" + orNull.apply(record.value()) + "|"
                        + Stream.of(record.headers().toArray())
                                .map(header -> header.key() + "=" + orNull.apply(header.value()))
                                .toList())
                .toList();
    }
}
