package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.spi.Backoff;
import java.time.Duration;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BackoffTest {
    private final Backoff backoff = new Backoff(Duration.ofSeconds(1), Duration.ofSeconds(5));

    @Test
    void theDelayDoublesUpToTheLongest() {
        assertThat(IntStream.of(1, 2, 3, 4, 64, Integer.MAX_VALUE).mapToObj(backoff::after))
                .extracting(Duration::toSeconds)
                .containsExactly(1L, 2L, 4L, 5L, 5L, 5L);
        assertThat(Stream.iterate(Duration.ZERO, backoff::next).limit(6))
                .extracting(Duration::toSeconds)
                .containsExactly(0L, 1L, 2L, 4L, 5L, 5L);
    }

    @Test
    void jitterStaysBetweenTheFirstAndTheLongest() {
        assertThat(Backoff.jitteredNanos(1_000, 60_000, 2, 0)).isEqualTo(2_000);
        assertThat(Backoff.jitteredNanos(1_000, 60_000, 2, 0.5)).isEqualTo(2_250);
        assertThat(Backoff.jitteredNanos(1_000, 60_000, 5_000, 0)).isEqualTo(48_000);
        assertThat(Backoff.jitteredNanos(1_000, 60_000, 5_000, 0.99999)).isEqualTo(59_999);
        assertThat(Backoff.jitteredNanos(1_000, 1_000, 3, 0)).isEqualTo(1_000);
    }
}
