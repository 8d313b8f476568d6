package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.junit.jupiter.api.Test;

/** Servers that start together on a new cluster fence each other's first writes to the catalogue. */
class FirstStartTest {
    private static final AtomicInteger FAILURES_LEFT = new AtomicInteger();

    /** Fails the catalogue's first writers, as Kafka does when another has taken over.  */
    public static final class Rival extends ClientInterceptor {
        @Override
        public void configure(Map<String, ?> settings) {
            if ("_sluice-catalog".equals(settings.get("transactional.id")) && FAILURES_LEFT.getAndDecrement() > 0) {
                throw new InvalidTxnStateException("thrown by a test");
            }
        }
    }

    @Test
    void aServerStartsAlthoughSeveralOfItsFirstWritesFail() {
        FAILURES_LEFT.set(4);
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer server = SharedServer.on(kafka)
                        .kafka(Map.of("interceptor.classes", Rival.class.getName()))
                        .start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            assertThat(FAILURES_LEFT).hasNegativeValue();
            assertThat(pubsub.topic()).isNotEmpty();
        }
    }
}
