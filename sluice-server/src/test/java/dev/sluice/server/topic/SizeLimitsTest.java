package dev.sluice.server.topic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.server.catalog.Source;
import dev.sluice.server.kafka.KafkaSettings;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;

class SizeLimitsTest {
    private static final Source LOG = Source.foreign("log");

    private CompletableFuture<Integer> answer = CompletableFuture.completedFuture(1000);
    private long now;
    private final SizeLimits limits = new SizeLimits(kafkaTopic -> answer, () -> now);

    @Test
    void aKnownLimitServesWhileKafkaIsSilentAndAfterItFails() {
        assertThat(limits.await(LOG)).isEqualTo(1000);
        answerLater(new CompletableFuture<>());
        assertThat(limits.await(LOG)).isEqualTo(1000);
        answer.completeExceptionally(new TimeoutException());
        assertThat(limits.await(LOG)).isEqualTo(1000);
        answerLater(CompletableFuture.completedFuture(2000));
        assertThat(limits.await(LOG)).isEqualTo(2000);
    }

    @Test
    void aLogThatKafkaWillNotDescribeIsWaitedForOnlyOnce() {
        answer = CompletableFuture.failedFuture(new TimeoutException());
        assertThat(limits.isKnown(LOG)).isFalse();
        assertThat(limits.await(LOG)).isEqualTo(KafkaSettings.MAX_RECORD_BYTES);
        assertThat(limits.isKnown(LOG)).isTrue();
    }

    private void answerLater(CompletableFuture<Integer> next) {
        now += Duration.ofMinutes(2).toNanos();
        answer = next;
    }
}
