package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.cli.kafka.KafkaOptions;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One subscription, reached through a server or directly in Kafka. Both answer in the JSON of the server's API. */
interface SubscriptionClient extends AutoCloseable {
    static SubscriptionClient of(String name, KafkaOptions kafka, ServerOptions server) {
        return server.yieldsTo(kafka)
                ? new KafkaSubscription(name, kafka, server)
                : new ServerSubscription(name, server);
    }

    /** Returns its name, its settings if a server has any, and its {@code status}. */
    ObjectNode describe();

    JsonNode diagnose();

    JsonNode seek(SeekTarget target, boolean dryRun);

    void setPaused(boolean paused);

    /** The topic is that of the message. It may be left out if the subscription has only one. */
    void deadLetter(@Nullable String topic, int partition, long offset);

    /** The topic is that of the letters. It defaults to the one in use. */
    JsonNode deadLetters(@Nullable String topic, int limit);

    /** Redrives all waiting letters if no id is given. */
    JsonNode redrive(@Nullable String topic, Set<String> ids, boolean again);

    @Override
    default void close() {}
}
