package dev.sluice.server;

import static dev.sluice.server.Pubsub.PATIENCE;
import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.texts;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.NOT_FOUND;
import static io.grpc.Status.Code.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.Snapshot;
import com.google.pubsub.v1.Subscription;
import dev.sluice.SluiceException;
import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Servers that stop, cleanly or not, and a Kafka that goes away. Each test has a broker of its own. */
class RestartTest {
    /** A server in a process that can be killed. */
    public static void main(String[] args) throws IOException {
        try (SluiceServer server = SluiceServer.builder().kafka(args[0]).port(0).start()) {
            System.out.println(server.endpoint());
            // Ends with the test's process, whatever becomes of that.
            System.in.transferTo(OutputStream.nullOutputStream());
        }
    }

    @Test
    void aCleanStopDrainsAndEverythingSurvivesEvenTheExpiryOfKafkasOffsets() {
        try (EmbeddedKafka kafka = EmbeddedKafka.start()) {
            Subscription settings;
            Snapshot snapshot;
            String deleted;
            try (SluiceServer server =
                            SharedServer.on(kafka).drainTimeout(PATIENCE).start();
                    Pubsub pubsub = new Pubsub(server.endpoint())) {
                String topic = pubsub.topic();
                deleted = pubsub.subscription(topic);
                pubsub.delete(deleted);
                String subscription =
                        pubsub.subscription(topic, s -> s.putLabels("a", "b").setFilter("NOT attributes:x"));
                settings = pubsub.get(subscription);
                pubsub.publish(topic, "unacked", "acked while draining");
                snapshot = pubsub.snapshot(subscription);
                TestStream stream = pubsub.stream(subscription);
                List<ReceivedMessage> held = stream.take(2);

                CompletableFuture<Void> stopping =
                        CompletableFuture.runAsync(server::close, task -> new Thread(task).start());
                Awaiting.patiently()
                        .untilAsserted(
                                () -> assertRefused(UNAVAILABLE, "stopping", () -> pubsub.pullNow(subscription)));
                pubsub.ack(subscription, held.get(1));
                pubsub.nack(subscription, held.get(0));
                stream.assertEnds(UNAVAILABLE, "stopping");
                stopping.join();
            }
            String group = StockKafka.group(kafka, settings.getName());

            StockKafka.admin(
                    kafka, admin -> admin.deleteConsumerGroups(List.of(group)).all());

            try (SluiceServer server = SharedServer.on(kafka).start();
                    Pubsub pubsub = new Pubsub(server.endpoint())) {
                assertThat(pubsub.get(settings.getName())).isEqualTo(settings);
                assertRefused(NOT_FOUND, idOf(deleted), () -> pubsub.get(deleted));
                pubsub.drain(settings.getName(), "unacked");
                pubsub.seek(settings.getName(), snapshot);
                pubsub.drain(settings.getName(), "unacked", "acked while draining");
            }
        }
    }

    @Test
    void aKillLosesNothingConfirmedAndUnderExactlyOnceRepeatsNeitherAnAckNorALease() throws Exception {
        try (EmbeddedKafka kafka = EmbeddedKafka.start()) {
            Process victim = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-XX:TieredStopAtLevel=1",
                            "-cp",
                            System.getProperty("java.class.path"),
                            RestartTest.class.getName(),
                            kafka.bootstrapServers())
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            String plain;
            String once;
            List<ReceivedMessage> held;
            long leasedAt;
            try (Pubsub pubsub = new Pubsub(victim.inputReader(UTF_8).readLine())) {
                String topic = pubsub.topic();
                plain = pubsub.subscription(topic);
                once = pubsub.subscription(
                        topic, s -> s.setEnableExactlyOnceDelivery(true).setAckDeadlineSeconds(10));
                pubsub.publish(topic, "leased", "acked");
                pubsub.pull(plain, 2);
                leasedAt = System.nanoTime();
                held = pubsub.pull(once, 2);
                pubsub.ack(once, held.get(1));
                pubsub.publish(topic, "just confirmed");
            } finally {
                victim.destroyForcibly().waitFor();
            }
            try (SluiceServer server = SharedServer.on(kafka).start();
                    Pubsub pubsub = new Pubsub(server.endpoint())) {
                pubsub.ack(once, held.get(1));
                assertThat(ExactlyOnceTest.failures(() -> pubsub.ack(once, held.get(0))))
                        .hasSize(1);
                pubsub.drain(plain, "leased", "acked", "just confirmed");
                List<String> again = new ArrayList<>();
                while (again.size() < 2) {
                    List<ReceivedMessage> batch = pubsub.pullOnce(once, 10, PATIENCE);
                    if (texts(batch).contains("leased")) {
                        assertThat(Duration.ofNanos(System.nanoTime() - leasedAt))
                                .isGreaterThan(Duration.ofSeconds(10));
                    }
                    again.addAll(texts(batch));
                    batch.forEach(message -> pubsub.ack(once, message));
                }
                assertThat(again).containsExactlyInAnyOrder("leased", "just confirmed");
                pubsub.drain(once);
            }
        }
    }

    @Test
    void whileKafkaIsDownCallsGetUnavailableAndThenTheServerRecovers(@TempDir Path data) {
        EmbeddedKafka.Builder broker = EmbeddedKafka.builder().dataFolder(data);
        EmbeddedKafka kafka = broker.start();
        broker.port(URI.create("//" + kafka.bootstrapServers()).getPort());
        try (SluiceServer server = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            String topic = pubsub.topic();
            String subscription = pubsub.subscription(topic);
            pubsub.publish(topic, "acked in the outage");
            TestStream stream = pubsub.stream(subscription);
            List<ReceivedMessage> held = stream.take(1);

            kafka.close();
            stream.assertEnds(UNAVAILABLE, "Kafka");
            assertRefused(UNAVAILABLE, "Kafka", () -> pubsub.publish(topic, "refused"));
            assertRefused(UNAVAILABLE, "Kafka", () -> pubsub.pullNow(subscription));
            assertRefused(UNAVAILABLE, "Kafka", pubsub::topic);
            pubsub.ack(subscription, held);

            kafka = broker.start();
            Awaiting.patiently()
                    .ignoreExceptions()
                    .until(() -> pubsub.pullNow(subscription).isEmpty());
            pubsub.publish(topic, "after");
            pubsub.drain(subscription, "after");
            pubsub.subscription(pubsub.topic());
        } finally {
            kafka.close();
        }
    }

    @Test
    void aTakenPortIsSaidPlainly() throws IOException {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(SharedServer.on(kafka).port(taken.getLocalPort())::start)
                    .isInstanceOf(SluiceException.class)
                    .hasMessageStartingWith("Cannot listen on 127.0.0.1:" + taken.getLocalPort());
        }
    }
}
