package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.embedded.EmbeddedKafka;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

/** Under exactly-once a message goes out only after a commit, and a busy cluster takes its time over that. */
class SlowCommitTest {
    private static final AtomicBoolean DELAY_NEXT = new AtomicBoolean();

    public static final class Delay extends ClientInterceptor {
        @Override
        public ProducerRecord<byte[], byte[]> onSend(ProducerRecord<byte[], byte[]> record) {
            if (record.topic().equals("_sluice-shards") && DELAY_NEXT.compareAndSet(true, false)) {
                Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(2));
            }
            return record;
        }
    }

    @Test
    void aPullThatReturnsImmediatelyWaitsForTheCommitThatItsMessageNeeds() {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer server = SharedServer.on(kafka)
                        .kafka(Map.of("interceptor.classes", Delay.class.getName()))
                        .start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            String topic = pubsub.topic();
            String subscription = pubsub.subscription(
                    topic,
                    settings -> settings.setEnableExactlyOnceDelivery(true).setAckDeadlineSeconds(600));
            pubsub.publish(topic, "first");
            pubsub.pull(subscription, 1);

            DELAY_NEXT.set(true);
            pubsub.publish(topic, "second");
            Awaiting.until(() -> !DELAY_NEXT.get());

            assertThat(pubsub.pullNow(subscription))
                    .extracting(received -> received.getMessage().getData().toStringUtf8())
                    .containsExactly("second");
        }
    }
}
