package dev.sluice.server.kafka;

import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.Status.Code;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class KafkaTopicWriterTest {
    @Test
    void whileKafkaIsSilentWhatItHoldsIsBounded() throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                KafkaTopicWriter writer = new KafkaTopicWriter(
                        new KafkaSettings(Map.of("bootstrap.servers", "127.0.0.1:" + silent.getLocalPort())))) {
            List<KafkaTopicWriter.Payload> tenMegabytes =
                    List.of(new KafkaTopicWriter.Payload(new byte[10_000_000], List.of()));
            List<CompletableFuture<KafkaTopicWriter.Written>> appends = IntStream.range(0, 20)
                    .mapToObj(i -> writer.append("log", null, tenMegabytes, 10_000_000))
                    .toList();
            assertThat(appends.subList(0, 5)).noneMatch(CompletableFuture::isDone);
            for (CompletableFuture<KafkaTopicWriter.Written> refused : appends.subList(5, 20)) {
                assertThat(refused).isDone();
                assertRefused(Code.UNAVAILABLE, "faster than Kafka", () -> Failures.await(refused));
            }
        }
    }
}
