package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class AsyncHandlerTest extends OnKafka {
    private final List<CompletableFuture<Void>> stages = new CopyOnWriteArrayList<>();

    private CompletionStage<Void> pending(Message<String, String> message) {
        seen.handle(message);
        CompletableFuture<Void> stage = new CompletableFuture<>();
        stages.add(stage);
        return stage;
    }

    private CompletableFuture<Void> stage(int number) {
        until(() -> stages.size() > number);
        return stages.get(number);
    }

    @Test
    void theStageAcksOrNacksAndItsKeyWaitsForIt() throws Exception {
        Subscriber subscriber = open(topicOf("a", "a").quick().startAsync(this::pending));

        throughout(() -> assertThat(seen.values()).containsExactly("0"));
        stage(0).completeExceptionally(new IOException("no"));
        stage(1).complete(null);
        stage(2).complete(null);
        awaitEmpty(subscriber);

        assertThat(seen.messages())
                .extracting(Message::value, Message::attempt)
                .containsExactly(tuple("0", 1), tuple("0", 2), tuple("1", 1));
    }

    @Test
    void unfinishedStagesCountTowardsTheConcurrency() {
        open(topicOf(1, 20, 20).quick().concurrency(5).startAsync(this::pending));
        throughout(() -> assertThat(stages).hasSize(5));

        stage(0).complete(null);

        throughout(() -> assertThat(stages).hasSize(6));
    }

    @Test
    void aStageThatOutlivesItsLeaseStillCountsTowardsTheConcurrency() {
        Subscriber subscriber = open(topicOf(1, 20, 20)
                .quick()
                .concurrency(5)
                .lease(ofMillis(100))
                .startAsync(message -> pending(message).toCompletableFuture().minimalCompletionStage()));

        until(() -> subscriber.status().counts().lapsed() >= 5);

        throughout(() -> assertThat(stages).hasSize(5));
    }

    @Test
    void aThrowAMissingStageAndAFailedStageEachUseAnAttempt() throws Exception {
        awaitEmpty(open(topicOf("a").quick().startAsync(message -> {
            seen.handle(message);
            return switch (message.attempt()) {
                case 1 -> throw new IOException("at once");
                case 2 -> null;
                case 3 -> CompletableFuture.failedFuture(new IOException("failed"));
                case 4 -> CompletableFuture.failedStage(new IOException("failed"));
                default -> CompletableFuture.completedStage("done");
            };
        })));

        assertThat(seen.messages()).extracting(Message::attempt).containsExactly(1, 2, 3, 4, 5);
    }

    @Test
    void aStageThatOutlastsItsLeaseIsCancelledAndTheMessageComesAgain() {
        open(topicOf("a").quick().lease(ofMillis(100)).startAsync(this::pending));

        until(() -> stages.size() > 1);

        assertThat(stages.get(0)).isCancelled();
        assertThat(seen.messages().get(1).attempt()).isEqualTo(2);
    }

    @Test
    void aStageThatCannotBeCancelledKeepsItsKeyUntilItEnds() {
        Subscriber subscriber = open(topicOf("a")
                .quick()
                .lease(ofMillis(100))
                .startAsync(message -> pending(message).toCompletableFuture().minimalCompletionStage()));

        until(() -> subscriber.status().counts().lapsed() == 1);
        throughout(() -> assertThat(stages).hasSize(1));
        stage(0).complete(null);

        eventually(
                () -> assertThat(seen.messages()).extracting(Message::attempt).startsWith(1, 2));
    }

    @Test
    void keepsKeyOrderWhenStagesEndOnOtherThreads() throws Exception {
        awaitEmpty(open(topicOf(2, 1_000, 50)
                .subscription()
                .startAsync(message -> CompletableFuture.runAsync(() -> seen.handle(message)))));

        seen.assertOnceAndInKeyOrder(1_000);
    }
}
