package dev.sluice.server.kafka;

import dev.sluice.server.api.ApiException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** The records of one call to {@link KafkaTopicWriter}, on their way to one partition. */
final class Append {
    final CompletableFuture<KafkaTopicWriter.Written> result = new CompletableFuture<>();
    final String kafkaTopic;
    final long bytes;

    private final byte @Nullable [] key;
    private final KeyChains.@Nullable Chain chain;
    private final long deadline;
    private final long[] offsets;
    private List<KafkaTopicWriter.Payload> payloads;
    private int taken;
    private int confirmed;

    /** @param chain null if the records need not keep their order */
    Append(
            String kafkaTopic,
            byte @Nullable [] key,
            KeyChains.@Nullable Chain chain,
            List<KafkaTopicWriter.Payload> payloads,
            long bytes,
            long deadline) {
        this.kafkaTopic = kafkaTopic;
        this.key = key;
        this.chain = chain;
        this.payloads = payloads;
        this.bytes = bytes;
        this.deadline = deadline;
        this.offsets = new long[payloads.size()];
    }

    byte @Nullable [] key() {
        return key;
    }

    boolean isOrdered() {
        return chain != null;
    }

    boolean isOverdue(long now) {
        return now - deadline >= 0;
    }

    /** Whether more of it may be sent. It fails here if another append of its chain has failed. */
    boolean mayGoOn() {
        if (chain != null && chain.isBroken()) {
            fail(ApiException.unavailable("An earlier publish with this ordering key failed. Try again, in order."));
        }
        return !result.isDone();
    }

    int unsent() {
        return offsets.length - taken;
    }

    ProducerRecord<byte[], byte[]> takeRecord(Integer partition) {
        KafkaTopicWriter.Payload payload = payloads.get(taken++);
        if (unsent() == 0) {
            // The producer keeps its own copy, and this object until Kafka answers.
            payloads = List.of();
        }
        return new ProducerRecord<>(kafkaTopic, partition, key, payload.value(), payload.headers());
    }

    /** The records of one partition are confirmed in order and on one thread. */
    void confirm(int partition, long offset) {
        offsets[confirmed++] = offset;
        if (confirmed == offsets.length) {
            result.complete(new KafkaTopicWriter.Written(partition, offsets));
        }
    }

    void fail(Throwable failure) {
        if (chain != null && !result.isDone()) {
            chain.markBroken();
        }
        result.completeExceptionally(failure);
    }
}
