package dev.sluice.internal.runtime;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class HandOverTest {
    private final ThreadScheduler threads = new ThreadScheduler("test", new FatalError());
    private final CompletableFuture<String> commit = new CompletableFuture<>();

    @AfterEach
    void everyThreadEnds() throws InterruptedException {
        threads.shutDown();
        assertThat(threads.awaitEnd(System.nanoTime() + SECONDS.toNanos(60))).isTrue();
    }

    @Test
    void aCommitThatAnswersManySlowCallbacksStartsFewThreads() throws Exception {
        Semaphore slow = new Semaphore(0);
        Set<Thread> used = ConcurrentHashMap.newKeySet();
        List<CompletableFuture<Void>> callbacks = Stream.generate(
                        () -> threads.handOver(commit).thenRun(() -> {
                            used.add(Thread.currentThread());
                            slow.acquireUninterruptibly();
                        }))
                .limit(500)
                .toList();
        commit.complete("stored");
        slow.release(500);

        await(callbacks);
        assertThat(used).hasSizeLessThanOrEqualTo(32).allMatch(threads::isOwn);
    }

    @Test
    void callbacksThatWaitForALaterCommitDoNotKeepItFromBeingAnswered() throws Exception {
        CompletableFuture<String> later = new CompletableFuture<>();
        CompletableFuture<String> laterAnswer = threads.handOver(later);
        List<CompletableFuture<Void>> callbacks = Stream.generate(
                        () -> threads.handOver(commit).thenRun(laterAnswer::join))
                .limit(100)
                .toList();
        commit.complete("stored");
        later.complete("stored");

        await(callbacks);
        assertThat(callbacks).allMatch(CompletableFuture::isDone);
    }

    private static void await(List<CompletableFuture<Void>> callbacks) throws Exception {
        CompletableFuture.allOf(callbacks.toArray(CompletableFuture[]::new)).get(60, SECONDS);
    }
}
