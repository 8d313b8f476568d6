package dev.sluice.server.sink.push;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdaptiveLimiterTest {
    private static final Outcome REJECTED = Outcome.ofFailure(500, null, Instant.EPOCH);
    private static final Outcome OVERLOADED = Outcome.ofFailure(503, null, Instant.EPOCH);

    private final AdaptiveLimiter pace = new AdaptiveLimiter(1000, 0);
    private long now;

    @Test
    void theLimitDoublesUpToTheMost() {
        assertThat(IntStream.range(0, 10).map(lap -> lap(0)))
                .containsExactly(4, 8, 16, 32, 64, 128, 256, 512, 1000, 1000);
    }

    @Test
    void aLimitThatIsNotUsedDoesNotGrow() {
        for (int i = 0; i < 1000; i++) {
            pace.sent(1);
            answer(Outcome.ACKED, true);
        }
        assertThat(pace.limit()).isEqualTo(4);
    }

    @Test
    void oneFailingMessageChangesNothing() {
        lap(1);
        IntStream.range(0, 100).forEach(retry -> answer(OVERLOADED, false));
        assertThat(pace.limit()).isEqualTo(8);
        assertThat(pace.pauseLeft(now)).isNotPositive();
        assertThat(pace.trouble()).isEmpty();
    }

    @Test
    void theLimitSettlesNearWhatTheEndpointCanTake() {
        IntStream.range(0, 20).forEach(lap -> lap(Math.max(0, pace.limit() - 50)));
        assertThat(IntStream.range(0, 50).map(lap -> lap(Math.max(0, pace.limit() - 50))))
                .allSatisfy(limit -> assertThat(limit).isBetween(45, 65));
    }

    @Test
    void aDeadEndpointIsProbedLessAndLessOftenUntilItAnswers() {
        IntStream.range(0, 4).forEach(i -> answer(OVERLOADED, true));
        assertThat(IntStream.range(0, 6).mapToLong(probe -> pauseAfter(OVERLOADED)))
                .containsExactly(100L, 200L, 400L, 800L, 1000L, 1000L);
        assertThat(pace.limit()).isOne();
        assertThat(pace.trouble()).hasValue("the endpoint answered 503");
        answer(Outcome.ACKED, false);
        assertThat(pace.limit()).isEqualTo(4);
        assertThat(pace.trouble()).isEmpty();
    }

    @Test
    void goodMessagesWaitAtMostASecondForEachBadOne() {
        assertThat(IntStream.range(0, 30)
                        .mapToLong(probe -> pauseAfter(REJECTED))
                        .max())
                .hasValue(1000);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "429|7|7000",
                "503|Thu, 01 Jan 1970 00:01:00 GMT|60000",
                "429|99999999999999999999999|600000",
                "429|soon|0",
                "429|-1|0",
                "400|7|0"
            })
    void retryAfterPausesTheSubscriptionWhenTheEndpointIsOverloaded(int status, String header, long millis) {
        assertThat(pauseAfter(Outcome.ofFailure(status, header, Instant.EPOCH))).isEqualTo(millis);
    }

    /** Uses the whole limit, with the failures first, and returns what it was. */
    private int lap(int failures) {
        int limit = pace.limit();
        pace.sent(limit);
        for (int i = 0; i < limit; i++) {
            answer(i < failures ? OVERLOADED : Outcome.ACKED, true);
        }
        return limit;
    }

    private long pauseAfter(Outcome outcome) {
        answer(outcome, true);
        long pause = Math.max(0, pace.pauseLeft(now));
        now += pause;
        return Duration.ofNanos(pause).toMillis();
    }

    private void answer(Outcome outcome, boolean firstAttempt) {
        pace.answered(outcome, firstAttempt, now, now);
    }
}
