package dev.sluice.server.cluster;

import com.google.common.collect.Maps;
import dev.sluice.server.api.Futures;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsResult;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;

/** Asks Kafka what consumer groups have committed. Those that ask during one request share the next. Thread-safe, and never blocks. */
final class GroupLookups {
    private static final int GROUPS_PER_REQUEST = 500;

    /** The next request waits no longer than this, so a coordinator that is away holds up only its own groups. */
    private static final Duration LONGEST_TURN = Duration.ofMillis(250);

    private final KafkaAdmin admin;
    private final Map<String, CompletableFuture<Map<TopicPartition, OffsetAndMetadata>>> waiting =
            new LinkedHashMap<>();
    private boolean asking;

    GroupLookups(KafkaAdmin admin) {
        this.admin = admin;
    }

    /** Returns the commit of each partition that has one. */
    CompletableFuture<Map<TopicPartition, OffsetAndMetadata>> committed(String group) {
        CompletableFuture<Map<TopicPartition, OffsetAndMetadata>> answer;
        boolean first;
        synchronized (this) {
            answer = waiting.computeIfAbsent(group, absent -> new CompletableFuture<>());
            first = !asking;
            asking = true;
        }
        if (first) {
            askForNext();
        }
        return answer.thenApply(commits -> Map.copyOf(Maps.filterValues(commits, Objects::nonNull)));
    }

    private void askForNext() {
        Map<String, CompletableFuture<Map<TopicPartition, OffsetAndMetadata>>> batch = new HashMap<>();
        synchronized (this) {
            waiting.entrySet().stream()
                    .limit(GROUPS_PER_REQUEST)
                    .forEach(group -> batch.put(group.getKey(), group.getValue()));
            waiting.keySet().removeAll(batch.keySet());
            asking = !batch.isEmpty();
        }
        if (batch.isEmpty()) {
            return;
        }
        Map<String, ListConsumerGroupOffsetsSpec> groups =
                Maps.toMap(batch.keySet(), group -> new ListConsumerGroupOffsetsSpec());
        CompletableFuture<ListConsumerGroupOffsetsResult> request = CompletableFuture.completedFuture(groups)
                // Whatever the call throws must reach the answers, or they would never complete.
                .thenCompose(specs ->
                        admin.send(client -> KafkaFuture.completedFuture(client.listConsumerGroupOffsets(specs))));
        // Groups have different coordinators, so each is answered on its own.
        batch.forEach((group, answer) -> Futures.whenDone(
                request.thenCompose(
                        result -> result.partitionsToOffsetAndMetadata(group).toCompletionStage()),
                Runnable::run,
                answer::complete,
                answer::completeExceptionally));
        var unused = CompletableFuture.allOf(batch.values().toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, LONGEST_TURN.toMillis(), TimeUnit.MILLISECONDS)
                .whenComplete((answered, failure) -> askForNext());
    }
}
