package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(KafkaExtension.class)
class FailedPublishTest {
    private final String topic = "failed-" + UUID.randomUUID();

    @ParameterizedTest
    @ValueSource(ints = {0, 1000})
    void nothingIsStoredBehindALineThatKafkaRefuses(int keyless, EmbeddedKafka kafka) {
        kafka.createTopic(topic, 1, Map.of("cleanup.policy", "compact"));
        List<String> lines = IntStream.range(0, 4000)
                .mapToObj(i -> "{\"k\":" + (i == keyless ? "null" : "1") + ",\"v\":\"" + i + " ".repeat(1000) + "\"}")
                .toList();
        Run run = Run.sluice(
                "publish " + topic + " --key k --kafka " + kafka.bootstrapServers(), String.join("\n", lines));

        assertThat(run.status()).isEqualTo(1);
        List<String> stored = StockConsumer.texts(kafka.bootstrapServers(), topic);
        assertThat(stored.size()).isLessThanOrEqualTo(keyless);
        assertThat(stored)
                .isEqualTo(lines.stream()
                        .limit(stored.size())
                        .map(line -> "1=" + line)
                        .toList());
        assertThat(run.err()).contains("did not confirm these lines: " + (stored.size() + 1));
    }

    @Test
    void aLineThatIsNotConfirmedInTimeEndsTheRun(@TempDir Path folder) throws IOException {
        // By default the producer may drop its metadata when the broker goes, and then the line times out waiting for
        // that instead.
        Path settings = Files.writeString(
                folder.resolve("client.properties"), "delivery.timeout.ms=10000\nmetadata.recovery.strategy=none");
        try (var pipe = new PipedOutputStream()) {
            Run run;
            try (EmbeddedKafka kafka = EmbeddedKafka.start()) {
                kafka.createTopic(topic, 1);
                run = Run.start(
                        "publish " + topic + " --kafka " + kafka.bootstrapServers() + " --kafka-config " + settings,
                        new PipedInputStream(pipe));
                pipe.write("stored\n".getBytes(UTF_8));
                pipe.flush();
                await().atMost(Run.PATIENCE)
                        .until(() -> !StockConsumer.texts(kafka.bootstrapServers(), topic)
                                .isEmpty());
            }
            pipe.write("lost\n".getBytes(UTF_8));
            pipe.flush();

            assertThat(run.status()).isEqualTo(1);
            assertThat(run.err()).containsPattern("did not confirm these lines: (1-)?2\\. .* within 10000 ms");
        }
    }
}
