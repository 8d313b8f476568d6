package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.zip.GZIPOutputStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(KafkaExtension.class)
class PublishTest {
    private final String topic = "publish-" + UUID.randomUUID();
    private final EmbeddedKafka kafka;
    private final String publish;

    PublishTest(EmbeddedKafka kafka) {
        this.kafka = kafka;
        this.publish = "publish " + topic + " --kafka " + kafka.bootstrapServers() + " ";
    }

    @Test
    void aFileSavedOnWindowsReadsLikeACleanOne(@TempDir Path folder) throws Exception {
        Path file = Files.writeString(
                folder.resolve("in.jsonl"),
                "\uFEFF{\"k\":\"Zoë\"}\r\n\r\n  \r\n{ \"k\" : 1.50 }\r\n{\"k\":null,\"v\":NaN}");
        Run run = Run.sluice(publish + file + " --key k");
        assertThat(run.status()).isZero();
        assertThat(run.out()).isEmpty();
        assertThat(run.err()).contains("Created topic", "Published 3 messages to " + topic + ".\n");
        assertThat(sent()).containsExactly("Zoë={\"k\":\"Zoë\"}", "1.50={ \"k\" : 1.50 }", "{\"k\":null,\"v\":NaN}");
    }

    @Test
    void rawLinesArriveByteForByte() {
        Run.sluice(publish + "--raw", new byte[] {' ', (byte) 0xE9, 0, '\r', 'x', '\t', '\n'});
        assertThat(StockConsumer.records(kafka.bootstrapServers(), topic))
                .map(ConsumerRecord::value)
                .containsExactly(new byte[] {' ', (byte) 0xE9, 0, '\r', 'x', '\t'});
    }

    @Test
    void aPointerNamesANestedKey() {
        String line = "{\"id\":0,\"to\":[{\"id\":\"a\"},{\"id\":\"b\"}]}";
        Run.sluice(publish + "--key /to/1/id", line);
        assertThat(sent()).containsExactly("b=" + line);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"k":2,}          | is not valid JSON
            {"k":2            | ends in the middle
            {"k":2}{"k":3}    | has more than one JSON value
            [{"k":2}]         | is not a JSON object
            {"other":{"k":2}} | has no field 'k'
            {"k":[2]}         | has an object or an array
            """)
    void aBadLineIsNamedAndEndsTheRun(String bad, String reason) {
        Run run = Run.sluice(publish + "--key k", "{\"k\":1}\n\n" + bad + "\n{\"k\":4}\n");
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains("line 3 " + reason, "Published 1 message to", "Nothing after line 1 was sent");
        assertThat(sent()).containsExactly("1={\"k\":1}");
    }

    @Test
    void linesOverTheTopicsLimitCanBeSkipped() {
        kafka.createTopic(topic, 1, Map.of("max.message.bytes", "1100"));
        String largest = "x".repeat(1_000);
        Run run = Run.sluice(
                publish + "--skip-bad-lines", String.join("\n", largest, largest + "x", "y".repeat(200_000), "last"));
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains("line 2 is longer", "line 3 is longer", "Published 2 messages", "Skipped 2");
        assertThat(sent()).containsExactly(largest, "last");
    }

    @Test
    void aTenMegabyteLineGetsThrough() {
        String line = "x".repeat(10 << 20);
        Run.sluice(publish, line);
        assertThat(sent()).containsExactly(line);
    }

    @Test
    void linesThatKafkaRefusesAreNotCountedAsSent() {
        kafka.createTopic(topic, 1, Map.of("cleanup.policy", "compact"));
        Run run = Run.sluice(publish, "a compacted topic needs keys\n");
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains("Published 0 messages", "did not confirm these lines: 1.", "without key");
    }

    @Test
    void aFileThatIsNotAllTextSendsNothingAndMakesNoTopic(@TempDir Path folder) throws Exception {
        var packed = new ByteArrayOutputStream();
        try (var gzip = new GZIPOutputStream(packed)) {
            gzip.write("{}\n".getBytes(UTF_8));
        }
        Path file = folder.resolve("in");
        for (byte[] content : List.of(
                packed.toByteArray(),
                "text\n".getBytes(UTF_16),
                "text\n".getBytes(UTF_16LE),
                ("fine\n".repeat(50_000) + "Zoë\n").getBytes(ISO_8859_1))) {
            Files.write(file, content);
            try (var redirected = new FileInputStream(file.toFile())) {
                for (Run run :
                        List.of(Run.start(publish + "--skip-bad-lines " + file), Run.start(publish, redirected))) {
                    assertThat(run.status()).isEqualTo(1);
                    assertThat(run.err()).contains("is not UTF-8 text", "--raw").hasLineCount(1);
                }
            }
        }
        assertThat(Run.sluice(publish, "").err()).contains("Created topic");
    }

    @Test
    void aFileOnStandardInputIsSentFromWhereItStands(@TempDir Path folder) throws Exception {
        try (var in = new FileInputStream(
                Files.writeString(folder.resolve("in"), "header\nrow\n").toFile())) {
            in.skipNBytes("header\n".length());
            assertThat(Run.start(publish, in).status()).isZero();
        }
        assertThat(sent()).containsExactly("row");
    }

    @Test
    void linesThatEndWithACarriageReturnAreNotRunTogether() {
        assertThat(Run.sluice(publish, "one\rtwo\r").err()).contains("CR alone", "Published 0 messages");
        Run.sluice(publish, "10%\r20%\n");
        assertThat(sent()).containsExactly("10%\r20%");
    }

    @Test
    void aPipeEndsAtItsFirstLineThatIsNotText() {
        Run run = Run.sluice(publish + "--skip-bad-lines", "one\nZoë\nthree\n".getBytes(ISO_8859_1));
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains("line 2 is not UTF-8 text", "Nothing after line 1 was sent");
        assertThat(sent()).containsExactly("one");
    }

    @Test
    void anOpenPipeIsSentAsItComesAndCtrlCGivesTheSummary() throws Exception {
        kafka.createTopic(topic, 1);
        try (var pipe = new PipedOutputStream()) {
            Run run = Run.start(publish, new PipedInputStream(pipe));
            pipe.write("whole\nhal".getBytes(UTF_8));
            pipe.flush();
            await().atMost(Run.PATIENCE).until(() -> !sent().isEmpty());
            assertThat(run.stop()).isEqualTo(130);
            assertThat(run.err()).contains("Published 1 message to");
        }
        assertThat(sent()).containsExactly("whole");
    }

    @Test
    void aMissingFileMakesNoTopic() {
        Run run = Run.sluice(publish + "absent.jsonl");
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).isEqualTo("sluice: Cannot read absent.jsonl: no such file\n");
    }

    private List<String> sent() {
        return StockConsumer.texts(kafka.bootstrapServers(), topic);
    }
}
