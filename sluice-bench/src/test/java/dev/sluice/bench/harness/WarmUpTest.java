package dev.sluice.bench.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class WarmUpTest {
    private final List<Long> secondsLeft = new ArrayList<>();

    @Test
    void goesOnWhileTheRateClimbsThoughTheCompilerIsQuiet() throws Exception {
        assertThat(warmUp(10, 0, 100, 200, 300, 310, 305, 999))
                .isEqualTo("  warm-up was steady after 5 s, at rates of 100; 200; 300; 310; 305");
    }

    @Test
    void goesOnWhileTheRateFalls() throws Exception {
        assertThat(warmUp(10, 0, 300, 250, 200, 200, 200, 999)).contains("was steady after 5 s");
    }

    @Test
    void goesOnWhileTheCompilerIsBusyThoughTheRateIsSteady() throws Exception {
        assertThat(warmUp(10, 4, 100, 100, 100, 100, 100, 999)).contains("was steady after 5 s");
    }

    @Test
    void endsWhenTheTimeIsUpAndSaysSo() throws Exception {
        assertThat(warmUp(4, 0, 100, 200, 100, 200, 999)).contains("ran out after 4 s");
        assertThat(secondsLeft).containsExactly(4L, 3L, 2L, 1L);
    }

    /** Each pass takes a second, and the compiler works throughout the first few. */
    private String warmUp(int longestSeconds, int compilingPasses, double... rates) throws Exception {
        return WarmUp.run(
                Duration.ofSeconds(longestSeconds),
                () -> secondsLeft.size() * 1_000_000_000L,
                () -> Math.min(secondsLeft.size(), compilingPasses) * 1_000L,
                left -> {
                    secondsLeft.add(left.toSeconds());
                    return rates[secondsLeft.size() - 1];
                });
    }
}
