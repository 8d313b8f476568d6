package dev.sluice.server.admin;

import com.google.common.collect.Comparators;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.KafkaTopicEntry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.topic.KafkaTopicNames;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicExistsException;

/**
 * Chooses the Kafka topic for a new topic. It creates one, or reuses the one that a deleted topic of that name left
 * behind. Only the catalogue's writer calls it.
 */
public final class TopicAllocator {
    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final KafkaTopics kafkaTopics;
    private final KafkaTopicNames names;
    private final Optional<Integer> partitions;

    /** @param partitions of a new Kafka topic, or empty for the cluster's default */
    public TopicAllocator(
            Catalog catalog,
            KafkaAdmin admin,
            KafkaTopics kafkaTopics,
            KafkaTopicNames names,
            Optional<Integer> partitions) {
        this.catalog = catalog;
        this.admin = admin;
        this.kafkaTopics = kafkaTopics;
        this.names = names;
        this.partitions = partitions;
    }

    /** Settles what a creation of this topic that was cut short has left. */
    void finishCreating(ResourceName topic) {
        names.plain(topic).ifPresent(kafkaTopics::finishCreating);
    }

    /** @param change is the one that creates the topic, and is given the Kafka topic's entry */
    Source allocate(ResourceName topic, Duration retention, Change change) {
        Optional<String> plain = names.plain(topic)
                .filter(name -> kafkaTopics.topicsOn(name).findAny().isEmpty());
        if (plain.isPresent()) {
            try {
                return reuseOrCreate(plain.get(), retention, change);
            } catch (TopicExistsException somebodyElses) {
                throw ApiException.alreadyExists(topic);
            } catch (InvalidTopicException collides) {
                // Kafka takes a.b and a_b for the same name, and Pub/Sub does not.
                return allocateEscaped(topic, retention, change);
            }
        }
        return allocateEscaped(topic, retention, change);
    }

    private Source allocateEscaped(ResourceName topic, Duration retention, Change change) {
        String name = names.escaped(topic);
        kafkaTopics.finishCreating(name);
        if (catalog.find(Kind.KAFKA_TOPIC, name).isEmpty()) {
            // Nobody else uses such a name, so a topic that is there is the leftover of a creation that was cut short.
            admin.id(name).ifPresent(id -> kafkaTopics.delete(new KafkaTopicEntry(name, id, Duration.ZERO)));
        }
        return reuseOrCreate(name, retention, change);
    }

    private Source reuseOrCreate(String name, Duration retention, Change change) {
        long incarnation = ThreadLocalRandom.current().nextLong();
        catalog.find(Kind.KAFKA_TOPIC, name).filter(KafkaTopicEntry::isDoomed).ifPresent(kafkaTopics::delete);
        Optional<KafkaTopicEntry> left = catalog.find(Kind.KAFKA_TOPIC, name);
        if (left.isPresent() && left.map(KafkaTopicEntry::id).equals(admin.id(name))) {
            kafkaTopics.seal(name);
            Source source = new Source(name, true, incarnation, KafkaTopicRequests.endOffsets(admin, name));
            kafkaTopics.keep(name, retention);
            return source;
        }
        change.put(create(name, Comparators.max(retention, KafkaTopics.LEAST_RETENTION)));
        return new Source(name, true, incarnation, Map.of());
    }

    private KafkaTopicEntry create(String name, Duration retention) {
        // Without this note, a crash right after Kafka has made the topic would leave one that passes for somebody
        // else's.
        KafkaTopicEntry intended = KafkaTopicEntry.intended(name, retention);
        catalog.commit(new Change().put(intended));
        try {
            return new KafkaTopicEntry(
                    name,
                    KafkaTopicRequests.create(admin, KafkaTopicSettings.spec(name, partitions, retention)),
                    retention);
        } catch (TopicExistsException
                | InvalidTopicException
                | AuthorizationException
                | InvalidReplicationFactorException
                | PolicyViolationException refused) {
            catalog.commit(new Change().remove(intended));
            throw refused;
        }
    }
}
