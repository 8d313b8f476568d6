package dev.sluice.server.sink.export;

import static dev.sluice.server.api.ApiException.invalid;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.schema.TopicSchema;

/** Finds the schema for {@code use_topic_schema}. Thread-safe. */
public record TopicSchemas(Catalog catalog, Schemas schemas) {
    /** Refuses a topic that is known to have no schema. One that does not exist is refused elsewhere. */
    public void require(String field, String topic) {
        if (catalog.find(Kind.TOPIC, topic)
                .filter(found -> !found.settings().hasSchemaSettings())
                .isPresent()) {
            throw invalid(field, "needs a topic that has a schema");
        }
    }

    /** The schema as it is now. */
    public TopicSchema of(SubscriptionEntry subscription) {
        try {
            return catalog.topicOf(subscription)
                    .filter(topic -> topic.source().equals(subscription.source()))
                    .flatMap(topic -> schemas.of(topic.settings()))
                    .orElseThrow(() -> new DestinationException(
                            DestinationException.Kind.SCHEMA_MISMATCH,
                            "use_topic_schema is set, but there is no topic schema"));
        } catch (ApiException e) {
            throw new DestinationException(DestinationException.Kind.SCHEMA_MISMATCH, String.valueOf(e.getMessage()));
        }
    }
}
