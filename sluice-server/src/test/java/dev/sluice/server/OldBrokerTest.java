package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.SluiceException;
import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Today's broker, behind a proxy that offers clients only the request versions of an old one. */
class OldBrokerTest {
    private final int port = Brokers.freePort();
    private final int plainPort = Brokers.freePort();

    @AutoClose
    private final OldProtocol proxy = new OldProtocol(port, OldProtocol.KAFKA_2_8);

    @AutoClose
    private final EmbeddedKafka kafka = EmbeddedKafka.builder()
            .port(plainPort)
            .setting("listeners", "OLD://127.0.0.1:" + port)
            .setting("advertised.listeners", "OLD://" + proxy.address() + ",PLAINTEXT://127.0.0.1:" + plainPort)
            .setting("listener.security.protocol.map", "OLD:PLAINTEXT")
            .start();

    OldBrokerTest() throws IOException {}

    private SluiceServer server() {
        return SluiceServer.builder()
                .kafka(proxy.address())
                .port(0)
                .drainTimeout(Duration.ZERO)
                .start();
    }

    @Test
    void brokersWithoutTopicIdsAreRefusedAtTheStart() {
        proxy.versions = OldProtocol.KAFKA_2_7;
        kafka.createTopic("orders", 1);
        assertThatThrownBy(() -> server().close())
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll("topic ids", "2.8");
        assertThatThrownBy(() -> Library.subscription(proxy.address(), "orders")
                        .start(message -> {})
                        .close())
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll("topic ids", "2.8");
    }

    @Test
    void theOldestSupportedProtocolServesTheLibraryAndTheServer() throws Exception {
        kafka.createTopic("orders", 1);
        Library.deadLetterAndRedrive(kafka, proxy.address(), "orders");
        try (SluiceServer server = server();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            String topic = pubsub.topic();
            String subscription = pubsub.subscription(topic);
            pubsub.publish(topic, "one");
            pubsub.drain(subscription, "one");
            pubsub.delete(subscription);
            pubsub.deleteTopic(topic);
            assertThat(StockKafka.topics(kafka)).doesNotContain(Pubsub.idOf(topic));
        }
    }
}
