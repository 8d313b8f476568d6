package dev.sluice.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.server.cluster.ShardState.Action;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;

class ShardStateTest {
    private static final TopicPartition PARTITION = new TopicPartition("t", 0);
    private static final long OWNED = Long.MAX_VALUE;

    private final ShardState state = new ShardState();

    @Test
    void allThatWaitsSharesTheNextTransactionInWhichAPartitionsLatestCommitWins() {
        List<CompletableFuture<Void>> commits = List.of(commit("a", 1), commit("b", 2), commit("a", 3));
        load(Map.of());
        assertThat(write())
                .isEqualTo(Map.of(
                        key("a"),
                        Optional.of(new OffsetAndMetadata(3)),
                        key("b"),
                        Optional.of(new OffsetAndMetadata(2))));
        assertThat(state.committed("a")).isEmpty();

        CompletableFuture<Void> later = commit("a", 4);
        assertThat(state.next(0, OWNED)).isEmpty();
        state.written();
        answer();
        assertThat(commits).allSatisfy(commit -> assertThat(commit).isCompleted());
        assertThat(later).isNotDone();
        assertThat(state.committed("a")).containsEntry(PARTITION, new OffsetAndMetadata(3));
    }

    @Test
    void aTransactionIsBounded() {
        var large = Map.of(PARTITION, new OffsetAndMetadata(1, "x".repeat(ShardState.BATCH_BYTES / 8)));
        for (int group = 0; group < 10; group++) {
            var unused = state.request(Action.COMMIT, "g" + group, large, 0);
        }
        load(Map.of());
        assertThat(write()).hasSize(8);
        state.written();
        assertThat(write()).hasSize(2);
    }

    @Test
    void aRemovalCoversWhatIsStoredAndWhatWaits() {
        var unusedCommit = commit("new", 1);
        var unusedNew = state.request(Action.REMOVE, "new", Map.of(), 0);
        var unusedOld = state.request(Action.REMOVE, "old", Map.of(), 0);
        load(Map.of(key("old"), new OffsetAndMetadata(5)));
        assertThat(write()).isEqualTo(Map.of(key("old"), Optional.empty()));
        state.written();
        assertThat(state.groups()).isEmpty();
    }

    @Test
    void withoutALeaseNobodyIsFencedAndRequestsTimeOut() {
        CompletableFuture<Void> commit = commit("a", 1);
        assertThat(state.next(10, 10)).isEmpty();
        state.expire(ShardState.TIMEOUT.toNanos() + 1);
        answer();
        assertThatThrownBy(commit::join).hasCauseInstanceOf(TimeoutException.class);
    }

    @Test
    void aDrainStoresWhatWaitsAndRefusesTheRest() {
        CompletableFuture<Void> before = commit("a", 1);
        CompletableFuture<Void> drained = state.drain();
        assertThatThrownBy(commit("a", 2)::join).hasCauseInstanceOf(CommitFailedException.class);
        load(Map.of());
        assertThat(write()).hasSize(1);
        answer();
        assertThat(drained).isNotDone();
        state.written();
        assertThat(state.next(0, OWNED)).isEmpty();
        answer();
        assertThat(List.of(before, drained)).allSatisfy(done -> assertThat(done).isCompleted());
    }

    private CompletableFuture<Void> commit(String group, long offset) {
        return state.request(Action.COMMIT, group, Map.of(PARTITION, new OffsetAndMetadata(offset)), 0);
    }

    private void load(Map<CommitKey, OffsetAndMetadata> records) {
        assertThat(state.next(0, OWNED)).contains(new ShardState.Load());
        state.loaded(records);
        assertThat(state.next(0, OWNED)).contains(new ShardState.Confirm());
        state.confirmed();
    }

    private Map<CommitKey, Optional<OffsetAndMetadata>> write() {
        return ((ShardState.Write) state.next(0, OWNED).orElseThrow()).records();
    }

    private void answer() {
        state.takeAnswers().forEach(Runnable::run);
    }

    private static CommitKey key(String group) {
        return new CommitKey(group, PARTITION);
    }
}
