package dev.sluice.server.topic;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublishResponse;
import com.google.pubsub.v1.PubsubMessage;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.PublishRules;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.kafka.Cluster;
import dev.sluice.server.kafka.LogWriter;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.schema.TopicSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Publishes. Thread-safe, and never blocks. */
public final class Publishing {
    /** The most that Kafka adds to a record that is alone in its batch. */
    private static final int RECORD_FRAMING_BYTES = 90;

    private final TopicDirectory topics;
    private final Schemas schemas;
    private final LogWriter writer;
    private final Executor blocking;

    public Publishing(TopicDirectory topics, Schemas schemas, LogWriter writer, Executor blocking) {
        this.topics = topics;
        this.schemas = schemas;
        this.writer = writer;
        this.blocking = blocking;
    }

    public CompletableFuture<PublishResponse> publish(PublishRequest request) {
        ResourceName name = ResourceName.topic("topic", request.getTopic());
        PublishRules.check(request);
        return lookUp(name)
                .thenCompose(topic -> {
                    List<LogWriter.Payload> payloads = new ArrayList<>(request.getMessagesCount());
                    TopicSchema schema = schemas.of(topic.entry().settings()).orElse(null);
                    for (PubsubMessage message : request.getMessagesList()) {
                        LogWriter.Payload payload = Messages.toPayload(message);
                        int added = schema == null ? 0 : schema.admit(payload, payloads.size());
                        checkFits(message.getSerializedSize() + added, payloads.size(), topic.limits());
                        payloads.add(payload);
                    }
                    ByteString key = request.getMessages(0).getOrderingKeyBytes();
                    return append(
                            name,
                            topic,
                            key.isEmpty() ? null : key.toByteArray(),
                            payloads,
                            request.getSerializedSize());
                })
                .thenApply(Publishing::response);
    }

    /** Publishes a record that came from another log, as it is. */
    public CompletableFuture<?> forward(ResourceName name, byte @Nullable [] key, LogWriter.Payload payload) {
        long bytes = payload.value() == null ? 0 : payload.value().length;
        return lookUp(name).thenCompose(topic -> append(name, topic, key, List.of(payload), bytes));
    }

    private CompletableFuture<TopicDirectory.Found> lookUp(ResourceName name) {
        return topics.known(name)
                .map(CompletableFuture::completedFuture)
                .orElseGet(() -> CompletableFuture.supplyAsync(() -> topics.require(name), blocking));
    }

    private CompletableFuture<LogWriter.Written> append(
            ResourceName name,
            TopicDirectory.Found topic,
            byte @Nullable [] key,
            List<LogWriter.Payload> payloads,
            long bytes) {
        Source source = topic.source();
        return writer.append(source.log(), key, payloads, bytes).thenApply(written -> {
            // A topic that was deleted meanwhile may have ended before these records, and then nobody gets them.
            if (source.owned()
                    && topics.known(name)
                            .filter(now -> now.source().equals(source))
                            .isEmpty()) {
                throw ApiException.notFound(name);
            }
            return written;
        });
    }

    /** Kafka would refuse only the large record, and keep those around it. */
    private static void checkFits(int bytes, int index, Cluster.Limits limits) {
        int most = limits.maxRecordBytes() - RECORD_FRAMING_BYTES;
        if (bytes > most) {
            throw invalid(
                    "messages[" + index + "]",
                    "is " + bytes + " bytes, but the Kafka topic's max.message.bytes leaves room for " + most);
        }
    }

    private static PublishResponse response(LogWriter.Written written) {
        PublishResponse.Builder response = PublishResponse.newBuilder();
        for (long offset : written.offsets()) {
            response.addMessageIds(Messages.id(written.partition(), offset));
        }
        return response.build();
    }
}
