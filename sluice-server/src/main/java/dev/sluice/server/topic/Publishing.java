package dev.sluice.server.topic;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublishResponse;
import com.google.pubsub.v1.PubsubMessage;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.Lines;
import dev.sluice.server.api.PublishRules;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.kafka.KafkaTopicLimits;
import dev.sluice.server.kafka.KafkaTopicWriter;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.schema.TopicSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Serves Publish. Thread-safe, and never blocks. */
public final class Publishing {
    /** The most that Kafka adds to a record that is alone in its batch. */
    private static final int RECORD_FRAMING_BYTES = 90;

    private static final int MOST_WAITING = 2000;

    private final TopicDirectory topics;
    private final Schemas schemas;
    private final KafkaTopicWriter writer;
    private final Executor blocking;
    private final Lines<CompletableFuture<TopicDirectory.Found>> lookingUp = new Lines<>();

    public Publishing(TopicDirectory topics, Schemas schemas, KafkaTopicWriter writer, Executor blocking) {
        this.topics = topics;
        this.schemas = schemas;
        this.writer = writer;
        this.blocking = blocking;
    }

    public CompletableFuture<PublishResponse> publish(PublishRequest request) {
        ResourceName name = ResourceName.topic("topic", request.getTopic());
        PublishRules.check(request);
        Predicate<TopicDirectory.Found> slow = topic -> schemas.of(topic.entry().settings())
                .filter(schema -> schema.isSlowToAdmit(request.getSerializedSize()))
                .isPresent();
        return withTopic(name, slow, topic -> {
                    List<KafkaTopicWriter.Payload> payloads = new ArrayList<>(request.getMessagesCount());
                    TopicSchema schema = schemas.of(topic.entry().settings()).orElse(null);
                    for (PubsubMessage message : request.getMessagesList()) {
                        KafkaTopicWriter.Payload payload = Messages.toPayload(message);
                        int added = schema == null ? 0 : schema.admit(payload, payloads.size());
                        checkFits(message.getSerializedSize() + added, payloads.size(), topic.limits());
                        payloads.add(payload);
                    }
                    ByteString key = request.getMessages(0).getOrderingKeyBytes();
                    return unlessDeleted(
                            name,
                            topic.source(),
                            writer.append(
                                    topic.source().kafkaTopic(),
                                    key.isEmpty() ? null : key.toByteArray(),
                                    payloads,
                                    request.getSerializedSize()));
                })
                .thenApply(Publishing::response);
    }

    /** Publishes a record that came from another Kafka topic, as it is. To keep a key's order, wait for each before the next. */
    public CompletableFuture<?> forward(ResourceName name, byte @Nullable [] key, KafkaTopicWriter.Payload payload) {
        long bytes = payload.value() == null ? 0 : payload.value().length;
        return withTopic(
                name,
                topic -> false,
                topic -> unlessDeleted(
                        name,
                        topic.source(),
                        writer.appendUnordered(topic.source().kafkaTopic(), key, payload, bytes)));
    }

    /**
     * Calls that wait for a look-up share it, and go on in the order in which they came, with none passing them. A slow
     * call goes the same way, which takes it off the event loop.
     */
    private <T> CompletableFuture<T> withTopic(
            ResourceName name,
            Predicate<TopicDirectory.Found> slow,
            Function<TopicDirectory.Found, CompletableFuture<T>> send) {
        CompletableFuture<TopicDirectory.Found> turn = new CompletableFuture<>();
        CompletableFuture<T> sent = turn.thenCompose(send);
        int ahead = lookingUp.of(name.toString()).size();
        Optional<TopicDirectory.Found> known = ahead == 0 ? topics.knownToPublish(name) : Optional.empty();
        if (known.isPresent() && !slow.test(known.get())) {
            turn.complete(known.get());
        } else if (ahead >= MOST_WAITING) {
            turn.completeExceptionally(ApiException.unavailable("Kafka is slow to describe the topic. Try again."));
        } else if (lookingUp.join(name.toString(), turn)) {
            // The look-up starts last, so that the line is served on its thread however soon it ends.
            CompletableFuture<ResourceName> start = new CompletableFuture<>();
            Futures.whenDone(
                    start.thenApplyAsync(topics::requireToPublish, blocking),
                    Runnable::run,
                    found -> answer(name, waiter -> waiter.complete(found)),
                    failure -> answer(name, waiter -> waiter.completeExceptionally(failure)));
            start.complete(name);
        }
        return sent;
    }

    /** A topic may have been created since the look-up began, so what is known by now comes first. */
    private void answer(ResourceName name, Consumer<CompletableFuture<TopicDirectory.Found>> otherwise) {
        lookingUp.serve(name.toString(), waiter -> {
            topics.known(name).ifPresentOrElse(waiter::complete, () -> otherwise.accept(waiter));
            return true;
        });
    }

    private CompletableFuture<KafkaTopicWriter.Written> unlessDeleted(
            ResourceName name, Source source, CompletableFuture<KafkaTopicWriter.Written> append) {
        if (!source.owned()) {
            return append;
        }
        // A topic that was deleted meanwhile may have ended before these records, and then nobody gets them.
        return append.thenCompose(written -> topics.isStill(name, source).thenApply(still -> {
            if (!still) {
                throw ApiException.notFound(name);
            }
            return written;
        }));
    }

    /** Kafka would refuse only the large record, and keep those around it. */
    private static void checkFits(int bytes, int index, KafkaTopicLimits limits) {
        int most = limits.maxRecordBytes() - RECORD_FRAMING_BYTES;
        if (bytes > most) {
            throw invalid(
                    "messages[" + index + "]",
                    "is " + bytes + " bytes, but the Kafka topic's max.message.bytes leaves room for " + most);
        }
    }

    private static PublishResponse response(KafkaTopicWriter.Written written) {
        PublishResponse.Builder response = PublishResponse.newBuilder();
        for (long offset : written.offsets()) {
            response.addMessageIds(Messages.id(written.partition(), offset));
        }
        return response.build();
    }
}
