package dev.sluice.internal.engine;

import dev.sluice.SluiceException;
import dev.sluice.internal.engine.Effects.Need;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Keeps the futures that wait for a partition's next commit, and completes them with the committed offset. */
final class CommitWaiters extends EnginePart {
    static final String PARTITION_LEFT = "the partition left first";

    CommitWaiters(EnginePart shared) {
        super(shared);
    }

    CompletableFuture<Map<TopicPartition, Long>> next(Collection<OwnedPartition> committing) {
        Map<TopicPartition, CompletableFuture<Long>> commits = new HashMap<>();
        committing.forEach(partition -> commits.put(partition.id, next(partition)));
        return CompletableFuture.allOf(commits.values().toArray(CompletableFuture[]::new))
                .thenApply(done -> commits.entrySet().stream()
                        .collect(Collectors.toUnmodifiableMap(
                                Map.Entry::getKey, commit -> commit.getValue().join())));
    }

    private CompletableFuture<Long> next(OwnedPartition partition) {
        if (!partition.isLive()) {
            return CompletableFuture.failedFuture(notStored(PARTITION_LEFT));
        }
        if (partition.commit.waiters == null) {
            partition.commit.waiters = new CompletableFuture<>();
            partition.commit.markDirty();
            effects.need(Need.COMMIT);
        }
        return partition.commit.waiters;
    }

    /** Takes the future away from the partition. */
    @Nullable
    CompletableFuture<Long> take(OwnedPartition partition) {
        CompletableFuture<Long> waiters = partition.commit.waiters;
        partition.commit.waiters = null;
        return waiters;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The outcome goes to the follower.
    void completeAfterNext(OwnedPartition partition, @Nullable CompletableFuture<Long> follower) {
        if (follower == null) {
            return;
        }
        CompletableFuture<Long> next = next(partition);
        effects.later(() -> next.whenComplete((floor, failure) -> {
            if (failure == null) {
                follower.complete(floor);
            } else {
                follower.completeExceptionally(failure);
            }
        }));
    }

    /** The future waits with the entry until the entry's ack counts, which needs the earlier messages of its key acked. */
    void attach(LaneEntry entry, CompletableFuture<Long> durableAck) {
        entry.durableAck = durableAck;
    }

    void fail(LaneEntry entry, String why) {
        fail(entry.durableAck, why);
        entry.durableAck = null;
    }

    void fail(@Nullable CompletableFuture<Long> waiters, String why) {
        if (waiters != null) {
            effects.later(() -> waiters.completeExceptionally(notStored(why)));
        }
    }

    private static SluiceException notStored(String why) {
        return new SluiceException("The commit was not confirmed: " + why);
    }
}
