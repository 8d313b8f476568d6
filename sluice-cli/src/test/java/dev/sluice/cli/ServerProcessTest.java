package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Real signals to a server in a process of its own. Its successor runs in this one. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ServerProcessTest {
    private static final int KEYS = 8;

    @TempDir
    Path folder;

    private String serve;
    private Process first;
    private Api api;
    private Run successor;

    private void start(String kafka) throws Exception {
        Path config = Files.writeString(folder.resolve("sluice.yaml"), """
                port: 0
                drain-timeout: 90s
                topics: {payments: }
                subscriptions:
                  once: {topic: payments, ordered: true, exactly-once: true, ack-deadline: 10s}
                  plain: {topic: payments}
                """);
        serve = "serve --config " + config + " " + kafka;
        first = Run.process(serve, folder.resolve("errors"));
        api = Api.announcedIn(first.inputReader(UTF_8).readLine());
    }

    @AfterEach
    void stop() throws Exception {
        first.destroyForcibly().waitFor();
        if (successor != null) {
            assertThat(successor.stop()).isZero();
        }
    }

    @Test
    void exactlyOnceAndOrderHoldThroughAKill() throws Exception {
        start("--kafka-port 0 --data " + folder.resolve("data"));
        Payments payments = new Payments();
        payments.publish(api, "held");
        assertThat(payments.pull(api)).isNotEmpty();
        FutureTask<Void> publishing = untilTheServerDies(() -> payments.publishToEach(api, KEYS));
        FutureTask<Void> acking = untilTheServerDies(() -> payments.pullAndAck(api));
        await().atMost(Run.PATIENCE).until(() -> payments.confirmedAcks() >= 200 || acking.isDone());
        assertThat(List.of(publishing, acking)).noneMatch(FutureTask::isDone);
        first.destroyForcibly().waitFor();
        publishing.get();
        acking.get();

        Api next = startSuccessor();
        payments.forgetLeases();
        payments.publishToEach(next, KEYS);
        payments.publish(next, "held");
        while (payments.unsettled() > 0) {
            payments.pullAndAck(next);
        }
    }

    @Test
    @ExtendWith(KafkaExtension.class)
    void sigtermWaitsForTheAcksAndCommitsThem(EmbeddedKafka kafka) throws Exception {
        start("--kafka " + kafka.bootstrapServers());
        api.publish("payments", "", IntStream.range(0, 15).boxed().toList());
        JsonNode held = api.pull("plain", 10);
        assertThat(held).isNotEmpty();
        first.toHandle().destroy();
        await().atMost(Run.PATIENCE).until(() -> !api.isReady());
        assertThat(api.call("POST", "subscriptions/plain:pull", Map.of("maxMessages", 1))
                        .at("/error/status")
                        .asText())
                .isEqualTo("UNAVAILABLE");
        assertThat(first.waitFor(1, TimeUnit.SECONDS))
                .as("gone before the acks")
                .isFalse();
        api.ack("plain", held);
        assertThat(first.waitFor(45, TimeUnit.SECONDS))
                .as("gone once all is acked")
                .isTrue();
        assertThat(first.exitValue()).isZero();
        assertThat(folder.resolve("errors")).isEmptyFile();

        Api next = startSuccessor();
        List<Integer> seen = new ArrayList<>();
        held.forEach(message -> seen.add(Api.number(message)));
        while (!seen.contains(14)) {
            JsonNode rest = next.pull("plain", 100);
            rest.forEach(message -> seen.add(Api.number(message)));
            next.ack("plain", rest);
        }
        assertThat(seen).hasSize(15).doesNotHaveDuplicates();
    }

    private Api startSuccessor() {
        successor = Run.start(serve);
        return Api.announcedIn(successor.awaitOut(out -> out.contains("export")).out());
    }

    private static FutureTask<Void> untilTheServerDies(Callable<?> step) {
        FutureTask<Void> loop = new FutureTask<>(() -> {
            try {
                while (true) {
                    step.call();
                }
            } catch (IOException died) {
                return null;
            }
        });
        new Thread(loop).start();
        return loop;
    }
}
