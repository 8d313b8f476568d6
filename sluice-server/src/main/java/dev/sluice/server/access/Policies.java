package dev.sluice.server.access;

import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.PolicyEntry;
import dev.sluice.spi.KafkaAdmin;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.slf4j.LoggerFactory;

/**
 * Finds the policy that is in force for a resource. Thread-safe.
 *
 * <p>Kafka's own tools can replace a topic that Sluice did not create. Its policy holds the topic's id, and counts only
 * while Kafka still has that id under that name.
 */
public final class Policies {
    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final AtomicBoolean looking = new AtomicBoolean();
    private volatile Set<String> goneLogIds = Set.of();

    public Policies(Catalog catalog, KafkaAdmin admin) {
        this.catalog = catalog;
        this.admin = admin;
    }

    /** Asks Kafka, unless another thread is doing so. */
    public void lookForReplacedTopics() {
        if (!looking.compareAndSet(false, true)) {
            return;
        }
        try {
            goneLogIds = catalog.all(Kind.POLICY)
                    .filter(entry -> !entry.foreignLogId().isEmpty())
                    .filter(this::isReplaced)
                    .map(PolicyEntry::foreignLogId)
                    .collect(Collectors.toUnmodifiableSet());
        } finally {
            looking.set(false);
        }
    }

    /** Where Kafka will not say, the last answer stands. In an outage each question would wait for its own timeout. */
    private boolean isReplaced(PolicyEntry entry) {
        try {
            if (catalog.isCurrent()) {
                return !logId(ResourceName.topic("name", entry.name())).equals(Optional.of(entry.foreignLogId()));
            }
        } catch (RuntimeException e) {
            LoggerFactory.getLogger(Policies.class).debug("Could not ask Kafka for the id of {}", entry.name(), e);
        }
        return goneLogIds.contains(entry.foreignLogId());
    }

    /** Never blocks. */
    Optional<PolicyEntry> of(String resource) {
        return catalog.find(Kind.POLICY, resource)
                .filter(entry -> entry.foreignLogId().isEmpty()
                        || !(goneLogIds.contains(entry.foreignLogId()) || isOwnTopic(resource)));
    }

    /** Of a topic that Sluice did not create, whose Kafka topic has the topic's own id for a name. */
    Optional<String> logId(ResourceName topic) {
        return admin.id(topic.id()).map(Uuid::toString);
    }

    private boolean isOwnTopic(String name) {
        return catalog.find(Kind.TOPIC, name)
                .filter(topic -> topic.source().owned())
                .isPresent();
    }
}
