package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConsumeTest extends TopicTest {
    @Test
    void whatWasPublishedComesOutInOrderAndOnlyOnce() {
        List<String> lines = IntStream.range(0, 20_000)
                .mapToObj(i -> "{\"key\":" + i * i % 211 + ",\"n\":" + i + "}")
                .toList();
        publish("--key key", lines);
        Run first = consume("--until-empty");
        assertThat(first.status()).isZero();
        assertThat(first.lines()).isEqualTo(lines);
        assertThat(first.err()).endsWith("Consumed 20,000 messages.\n");
        assertThat(consume("--until-empty").out()).isEmpty();
    }

    @Test
    void aCountLeavesTheRestUntouched() {
        publish("", List.of("a", "b", "c"));
        assertThat(consume("--count 2").lines()).containsExactly("a", "b");
        assertThat(consume("--until-empty --json").lines())
                .singleElement()
                .asString()
                .contains("\"value\":\"c\"", "\"attempt\":1");
    }

    @Test
    void jsonDropsNothing() {
        var headers =
                List.<Header>of(new RecordHeader("h", "é\"\n".getBytes(UTF_8)), new RecordHeader("h", (byte[]) null));
        kafka.createTopic(topic, 1);
        send(new ProducerRecord<>(topic, 0, 900_000_000_000L, new byte[] {(byte) 0xFF}, null, headers));
        assertThat(consume("--until-empty --json").out()).isEqualTo("""
                {"topic":"%s","partition":0,"offset":0,"timestamp":"1998-07-09T16:00:00Z","attempt":1,\
                "keyBase64":"/w==","value":null,"headers":[{"key":"h","value":"é\\"\\n"},{"key":"h","value":null}]}
                """.formatted(topic));
    }

    @Test
    void aFailedWriteAcksNothingAndUsesNoAttempt() {
        publish("", List.of("a", "b"));
        Run full = Run.start(consumeLine("--until-empty"), new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                throw new IOException("No space left on device");
            }
        });
        assertThat(full.status()).isEqualTo(1);
        assertThat(full.err()).contains("No space left on device");
        assertThat(consume("--until-empty --json").lines()).hasSize(2).allMatch(line -> line.contains("\"attempt\":1"));
    }

    @Test
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aClosedPipeEndsTheRunAndTheRestStays(@TempDir Path folder) throws Exception {
        List<String> lines =
                IntStream.range(0, 5_000).mapToObj("%0999d"::formatted).toList();
        publish("", lines);
        Process process = Run.process(consumeLine(""), folder.resolve("errors"));
        try {
            try (var head = process.inputReader(UTF_8)) {
                assertThat(head.readLine()).isEqualTo(lines.get(0));
            }
            assertThat(process.waitFor()).isEqualTo(141);
        } finally {
            process.destroyForcibly();
        }
        assertThat(Files.readString(folder.resolve("errors"))).doesNotContain("sluice:");
        // What a pipe's buffer took counts as written: 64 kB, or 1 MB with large pages.
        List<String> rest = consume("--until-empty").lines();
        assertThat(rest.size()).isGreaterThan(3_900);
        assertThat(rest).isEqualTo(lines.subList(lines.size() - rest.size(), lines.size()));
    }

    @Test
    void ctrlCCommitsWhatWasPrinted() {
        publish("", List.of("a"));
        Run following = Run.start(consumeLine("")).awaitOut("a\n"::equals);
        publish("", List.of("b"));
        assertThat(following.awaitOut("a\nb\n"::equals).stop()).isZero();
        assertThat(consume("--until-empty").out()).isEmpty();
    }

    @Test
    void fromPlacesANewSubscriptionAndOnlySeekMovesAnOldOne() {
        publish("", List.of("a", "b", "c"));
        assertThat(consume("--until-empty --from 2").lines()).containsExactly("c");
        Run again = consume("--until-empty --from earliest");
        assertThat(again.out()).isEmpty();
        assertThat(again.err()).contains("Add --seek");
        assertThat(consume("--until-empty --from 1h --seek").lines()).containsExactly("a", "b", "c");
    }

    @Test
    void aSeekReachesAMemberThatIsRunning() {
        publish("", List.of("a", "b"));
        Run member = Run.start("consume " + topic + " --subscription " + topic + atKafka)
                .awaitOut("a\nb\n"::equals);
        Run seeker = Run.sluice(
                "consume " + topic + " --subscription " + topic + " --from 1 --seek --until-empty" + atKafka);
        assertThat(seeker.status()).as(seeker.err()).isZero();
        member.awaitOut(out -> (out + seeker.out()).equals("a\nb\nb\n"));
        assertThat(member.stop()).isZero();
    }

    @Test
    void partitionsAndPatternsChooseWhatIsRead() {
        kafka.createTopic(topic, 3);
        kafka.createTopic(topic + ".more", 1);
        IntStream.range(0, 3).forEach(p -> send(new ProducerRecord<>(topic, p, null, ("p" + p).getBytes(UTF_8))));
        send(new ProducerRecord<>(topic + ".more", "more".getBytes(UTF_8)));
        assertThat(consume("--until-empty --partition 0,2").lines()).containsExactlyInAnyOrder("p0", "p2");
        assertThat(consume("--partition 3").err()).contains("has no partition 3");
        assertThat(Run.sluice("consume --pattern " + topic + ".* --no-subscription --until-empty" + atKafka)
                        .lines())
                .containsExactlyInAnyOrder("p0", "p1", "p2", "more");
    }

    @Test
    void aMissingTopicIsSaid() {
        Run run = consume("");
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains("Topic " + topic + " does not exist").hasLineCount(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            t                                    | --subscription
            --subscription s                     | TOPIC or --pattern
            t --subscription s --max-attempts 3  | needs --dead-letter
            t --subscription s --concurrency 0   | --concurrency
            t --subscription s --from 2026-05-01 | with its zone
            t --subscription s --ordering random | header:NAME
            t --subscription s --seek            | needs --from
            t --subscription s --exec ''         | --exec is empty
            """)
    void aWrongOptionIsNamed(String options, String message) {
        Run run = Run.sluice("consume " + options + atKafka);
        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains(message);
    }
}
