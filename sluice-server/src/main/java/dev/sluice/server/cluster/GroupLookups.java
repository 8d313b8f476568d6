package dev.sluice.server.cluster;

import com.google.common.collect.Maps;
import dev.sluice.spi.KafkaAdmin;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** Asks Kafka what consumer groups have committed. Those that ask during one request share the next. Thread-safe, and never blocks. */
final class GroupLookups {
    private static final int GROUPS_PER_REQUEST = 500;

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
        var unused = CompletableFuture.completedFuture(groups)
                // Whatever the call throws must reach the callback, or no request would ever follow this one.
                .thenCompose(specs -> admin.send(
                        client -> client.listConsumerGroupOffsets(specs).all()))
                .whenComplete((found, failure) -> {
                    askForNext();
                    batch.forEach((group, answer) -> {
                        if (failure == null) {
                            answer.complete(found.getOrDefault(group, Map.of()));
                        } else {
                            answer.completeExceptionally(failure);
                        }
                    });
                });
    }
}
