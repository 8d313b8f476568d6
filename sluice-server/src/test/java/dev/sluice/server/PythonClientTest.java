package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Google's Python subscriber reconnects after UNAVAILABLE, and ends for good after CANCELLED. */
@ExtendWith(SharedServer.class)
class PythonClientTest {
    private static final String PYTHON = System.getenv().getOrDefault("SLUICE_TEST_PYTHON", "");
    private static final int STREAMS = 20;

    @BeforeAll
    static void requirePython() {
        assumeTrue(!PYTHON.isEmpty(), "scripts/test finds a Python that has grpc");
    }

    @Test
    void streamsEndWithUnavailableAtSigterm(@TempDir Path temp) throws IOException {
        try (ServerProcess server = new ServerProcess(temp);
                Pubsub pubsub = new Pubsub(server.endpoint)) {
            assertStreamsEnd("UNAVAILABLE", pubsub, pubsub.subscription(pubsub.topic()), server::terminate);
        }
    }

    @Test
    void streamsEndWithUnavailableInAnOutageOfKafka() throws IOException {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer server = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            assertStreamsEnd("UNAVAILABLE", pubsub, pubsub.subscription(pubsub.topic()), kafka::close);
        }
    }

    @Test
    void streamsOfAMissingSubscriptionEndWithNotFound(Pubsub pubsub) throws IOException {
        assertStreamsEnd("NOT_FOUND", pubsub, Pubsub.newName("subscriptions"), () -> {});
    }

    @Test
    void streamsOfADeletedSubscriptionEndWithNotFound(Pubsub pubsub) throws IOException {
        String subscription = pubsub.subscription(pubsub.topic());
        assertStreamsEnd("NOT_FOUND", pubsub, subscription, () -> pubsub.delete(subscription));
    }

    @Test
    void streamsOfADetachedSubscriptionEndWithFailedPrecondition(Pubsub pubsub) throws IOException {
        String subscription = pubsub.subscription(pubsub.topic());
        assertStreamsEnd("FAILED_PRECONDITION", pubsub, subscription, () -> pubsub.detach(subscription));
    }

    private static void assertStreamsEnd(String status, Pubsub pubsub, String subscription, Runnable cause)
            throws IOException {
        Process python = new ProcessBuilder(
                        PYTHON, "src/test/python/streams.py", pubsub.endpoint, subscription, String.valueOf(STREAMS))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            assertThat(python.inputReader(UTF_8).readLine()).isEqualTo("open");
            cause.run();
            Awaiting.until(() -> !python.isAlive());
            assertThat(python.inputReader(UTF_8).lines()).hasSize(STREAMS).allMatch(line -> line.startsWith(status));
        } finally {
            python.destroyForcibly();
        }
    }
}
