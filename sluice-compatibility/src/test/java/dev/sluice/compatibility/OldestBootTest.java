package dev.sluice.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.spring.SluiceListener;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.actuate.health.HealthContributorRegistry;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.actuate.health.Status;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

@ExtendWith(Broker.Shared.class)
class OldestBootTest {
    @EnableAutoConfiguration
    static class Application {
        final Queue<String> seen = new ConcurrentLinkedQueue<>();

        @SluiceListener(subscription = "${topic}", topics = "${topic}")
        void handle(String value) {
            seen.add(value);
        }
    }

    @Test
    void aListenerRunsWithHealthAndMeters(Broker broker) throws Exception {
        assertThat(SpringBootVersion.getVersion()).startsWith("3.5.");
        try (var context = SpringApplication.run(
                Application.class,
                "--topic=" + broker.topic(2, i -> "key"),
                "--spring.kafka.bootstrap-servers=" + broker.servers)) {
            var acks = context.getBean(MeterRegistry.class).get("sluice.acks").functionCounter();
            await().atMost(Duration.ofSeconds(40)).until(() -> acks.count() == 2);
            assertThat(context.getBean(Application.class).seen).containsExactly("0", "1");
            var health = (HealthIndicator)
                    context.getBean(HealthContributorRegistry.class).getContributor("sluice");
            assertThat(health.health().getStatus()).isEqualTo(Status.UP);
        }
    }
}
