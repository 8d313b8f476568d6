package dev.sluice.server;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.Futures;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ThreadPoolsTest {
    private static final Duration OFTEN = Duration.ofMillis(1);

    private final ThreadPools workers = new ThreadPools();

    /** Even logging it fails. */
    private static final class Unprintable extends Error {
        private static final long serialVersionUID = 1L;

        @Override
        public String getMessage() {
            throw new IllegalStateException("no message");
        }
    }

    @AfterEach
    void close() {
        workers.close();
    }

    @Test
    void aPeriodicTaskRunsAgainWhateverItThrows() throws InterruptedException {
        CountDownLatch rounds = new CountDownLatch(4);
        workers.every(OFTEN, () -> {
            rounds.countDown();
            switch ((int) rounds.getCount()) {
                case 3 -> throw new StackOverflowError("thrown by a test");
                case 2 -> throw new IllegalStateException("thrown by a test");
                case 1 -> throw new Unprintable();
                default -> {}
            }
        });
        assertThat(rounds.await(20, SECONDS)).isTrue();
    }

    @Test
    void periodicTasksThatBlockHoldUpNoOther() throws InterruptedException {
        CountDownLatch started = new CountDownLatch(12);
        for (int i = 0; i < 12; i++) {
            workers.every(OFTEN, () -> {
                started.countDown();
                var unused = Uninterruptibles.awaitUninterruptibly(started, 30, SECONDS);
            });
        }
        assertThat(started.await(20, SECONDS)).isTrue();
    }

    @Test
    void anErrorInACallbackReachesTheCallbackForFailures() {
        Error error = new StackOverflowError();
        CompletableFuture<Throwable> heard = new CompletableFuture<>();
        Futures.whenDone(
                CompletableFuture.completedFuture("value"),
                Runnable::run,
                value -> {
                    throw error;
                },
                heard::complete);
        assertThat(heard).isCompletedWithValue(error);
    }
}
