package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class MetersTest {
    private static final Duration SOON = Duration.ofSeconds(30);

    private final MeterRegistry registry = new SimpleMeterRegistry();

    private double count(String name, String... tags) {
        return registry.get(name).tags(tags).functionCounter().count();
    }

    @Test
    void metersFollowTheSubscriber(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish(4, i -> "k" + i);
        try (var subscriber = topic.subscription()
                .retry(SOON, SOON)
                .drainTimeout(Duration.ZERO)
                .startPolling()) {
            SluiceMeters.bind(subscriber, registry);
            List<Delivery<String, String>> taken = subscriber.poll(SOON);
            taken.get(1).nack();
            taken.get(2).extend(Duration.ofMillis(150));
            await().dontCatchUncaughtExceptions().until(() -> count("sluice.redeliveries", "cause", "lapse") == 1);
            taken.get(3).ack();

            await().dontCatchUncaughtExceptions().until(() -> count("sluice.acks") == 1);
            assertThat(count("sluice.deliveries", "subscription", topic.name())).isEqualTo(4);
            assertThat(count("sluice.redeliveries", "cause", "nack")).isEqualTo(1);
            assertThat(registry.get("sluice.backlog").gauge().value()).isEqualTo(3);
            assertThat(registry.get("sluice.outstanding").gauge().value()).isEqualTo(1);
            assertThat(registry.get("sluice.oldest.unacked.age").gauge().value())
                    .isBetween(0.15, 60.0);
            assertThat(registry.get("sluice.ack.latency").functionTimer().mean(TimeUnit.SECONDS))
                    .isBetween(0.15, 60.0);
            assertThat(count("sluice.acks.within", "le", "0.1")).isZero();
            assertThat(count("sluice.acks.within", "le", "60")).isEqualTo(1);
        }
        assertThat(registry.getMeters()).isEmpty();
    }

    @Test
    void twoSubscribersKeepTheirOwnMetersAndNoneOutlivesItsSubscriber(EmbeddedKafka kafka) {
        var subscription = TestTopic.create(kafka, 1).subscription().standalone();
        Subscriber first = subscription.start(message -> {});
        try (Subscriber second = subscription.start(message -> {})) {
            SluiceMeters.bind(first, registry);
            int each = registry.getMeters().size();
            SluiceMeters.bind(second, registry);
            first.close();
            assertThat(registry.getMeters())
                    .hasSize(each)
                    .allMatch(meter -> "1".equals(meter.getId().getTag("member")));
        }
        SluiceMeters.bind(first, registry);
        assertThat(registry.getMeters()).isEmpty();
    }
}
