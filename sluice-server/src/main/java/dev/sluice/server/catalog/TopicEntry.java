package dev.sluice.server.catalog;

import com.google.pubsub.v1.Topic;
import dev.sluice.server.api.Fields;
import java.time.Duration;

/** A topic. One whose Kafka topic Sluice did not create is in the catalogue only once it has been given settings. */
public record TopicEntry(Topic settings, Source source) implements Entry {

    @Override
    public String name() {
        return settings.getName();
    }

    /** Zero if the topic itself retains nothing. */
    public Duration retention() {
        return Fields.toJava(settings.getMessageRetentionDuration());
    }
}
