package dev.sluice.server.admin;

import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Entry;
import dev.sluice.server.catalog.KafkaTopicEntry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.catalog.TopicEntry;
import dev.sluice.server.kafka.KafkaTopicLimits;
import dev.sluice.server.kafka.KafkaTopicWriter;
import dev.sluice.server.proto.KeepLog;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the Kafka topics that Sluice has created for as long as something uses them, with the retention that was promised. Any
 * server may {@link #keep} or {@link #release} one, and the catalogue's writer does the work.
 */
public final class KafkaTopics {
    /** What a snapshot may need, and what Kafka's own consumers expect. */
    static final Duration LEAST_RETENTION = Duration.ofDays(7);

    private static final Logger LOG = LoggerFactory.getLogger(KafkaTopics.class);

    /** Kafka answers with all of a topic's settings, which take a few kilobytes. */
    private static final int TOPICS_PER_DESCRIBE = 500;

    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final KafkaTopicWriter writer;
    private final TopicDirectory topics;

    public KafkaTopics(Catalog catalog, KafkaAdmin admin, KafkaTopicWriter writer, TopicDirectory topics) {
        this.catalog = catalog;
        this.admin = admin;
        this.writer = writer;
        this.topics = topics;
    }

    /** Every server calls this with what has left the catalogue, so that no producer brings a deleted Kafka topic back. */
    public void forgetTopics(List<Entry> removed) {
        for (Entry entry : removed) {
            if (entry instanceof TopicEntry topic) {
                writer.forget(topic.source().kafkaTopic());
            }
        }
    }

    /** Call it outside the catalogue's lock before deleting a topic, so that no stuck publish is waited for inside. */
    void prepareDeletion(Source source) {
        writer.forgetWhenIdle(source.kafkaTopic());
    }

    /** Makes the Kafka topic keep its records at least this long. Call it inside the change that promises that. */
    void keep(String name, Duration retention) {
        Supplier<Optional<KafkaTopicEntry>> tooShort = () -> catalog.find(Kind.KAFKA_TOPIC, name)
                .filter(entry -> entry.retention().compareTo(retention) < 0);
        if (tooShort.get().isPresent()) {
            catalog.atWriter(
                    WriteRequest.newBuilder()
                            .setKeepLog(KeepLog.newBuilder().setLog(name).setRetentionMillis(retention.toMillis())),
                    () -> tooShort.get().ifPresent(entry -> setRetention(entry, retention)));
        }
    }

    /** Deletes the Kafka topic if nothing needs it, and otherwise cuts its retention to the longest that is still promised. */
    void release(String name) {
        if (catalog.find(Kind.KAFKA_TOPIC, name).isPresent()) {
            catalog.atWriter(WriteRequest.newBuilder().setReleaseLog(name), () -> releaseAsWriter(name));
        }
    }

    /** As {@link #release}, after one promise has ended. It stops looking at the first that needs all of the retention. */
    void releaseUnlessNeeded(String name) {
        catalog.find(Kind.KAFKA_TOPIC, name)
                .filter(entry -> promises(name).noneMatch(entry.retention()::equals))
                .ifPresent(entry -> release(name));
    }

    /** Adds to the change that deletes a topic the first step of deleting its Kafka topic, if nothing else needs that. */
    void doomIfUnread(String name, Change change) {
        if (readersOf(name).findAny().isEmpty()
                && catalog.onKafkaTopic(Kind.SNAPSHOT, name).findAny().isEmpty()) {
            catalog.find(Kind.KAFKA_TOPIC, name).ifPresent(entry -> change.put(entry.doomed()));
        }
    }

    /** Settles a creation that was cut short. The Kafka topic is Sluice's only if it has the mark: somebody else may have been quicker. */
    void finishCreating(String name) {
        catalog.find(Kind.KAFKA_TOPIC, name).filter(KafkaTopicEntry::isIntended).ifPresent(intended -> {
            Optional<Uuid> made = KafkaTopicLimits.settings(admin, name)
                    .filter(config -> KafkaTopicSettings.isMarked(config, intended.retention()))
                    .flatMap(same -> admin.id(name));
            catalog.change(change -> made.ifPresentOrElse(
                    id -> change.put(new KafkaTopicEntry(name, id, intended.retention())),
                    () -> change.remove(intended)));
        });
    }

    /** For the catalogue's writer. */
    void delete(KafkaTopicEntry entry) {
        // This server may freeze just before it deletes the topic, so a server that takes over must never use it again.
        if (!catalog.find(Kind.KAFKA_TOPIC, entry.name()).equals(Optional.of(entry.doomed()))) {
            catalog.commit(new Change().put(entry.doomed()));
        }
        catalog.awaitShownEverywhere();
        writer.forget(entry.name());
        KafkaTopicRequests.delete(admin, entry.name(), entry.id());
        topics.forget(entry.name());
        catalog.commit(new Change().remove(entry));
    }

    /**
     * Tells a deleted topic's subscriptions where it ended. This comes after every server shows the deletion, so that every
     * publish that was confirmed lies before the ends.
     */
    void seal(String name) {
        List<SubscriptionEntry> open = readersOf(name)
                .filter(subscription ->
                        subscription.topicDeleted() && subscription.ends().isEmpty())
                .toList();
        if (!open.isEmpty() && admin.id(name).isPresent()) {
            catalog.awaitShownEverywhere();
            Map<TopicPartition, Long> ends = KafkaTopicRequests.endOffsets(admin, name);
            catalog.change(change -> open.forEach(subscription -> change.put(subscription.withEnds(ends))));
        }
    }

    /** The Pub/Sub topics whose messages are in this Kafka topic. */
    Stream<TopicEntry> topicsOn(String name) {
        return catalog.onKafkaTopic(Kind.TOPIC, name)
                .filter(topic -> topic.source().owned());
    }

    /**
     * Raises each retention that is below its entry. Kafka fences no change of settings, so a writer that was frozen can make one
     * after its successor. It does nothing unless this server is the catalogue's writer.
     */
    void restoreRetention() {
        if (!catalog.isWriter()) {
            return;
        }
        List<KafkaTopicEntry> inUse = catalog.all(Kind.KAFKA_TOPIC)
                .filter(entry -> !entry.isIntended() && !entry.isDoomed())
                .toList();
        for (List<KafkaTopicEntry> batch : Lists.partition(inUse, TOPICS_PER_DESCRIBE)) {
            Map<String, Duration> kept =
                    KafkaTopicRequests.retentions(admin, Lists.transform(batch, KafkaTopicEntry::name));
            batch.stream()
                    .filter(entry ->
                            kept.getOrDefault(entry.name(), entry.retention()).compareTo(entry.retention()) < 0)
                    .forEach(entry -> catalog.change(nothing -> restoreRetention(entry)));
        }
    }

    /** The catalogue's lock keeps this from overlapping with a change of the entry. */
    private void restoreRetention(KafkaTopicEntry entry) {
        if (catalog.find(Kind.KAFKA_TOPIC, entry.name()).equals(Optional.of(entry))
                && admin.id(entry.name()).equals(Optional.of(entry.id()))) {
            LOG.warn(
                    "Raising retention.ms of topic {} to the {} that was promised",
                    entry.name(),
                    entry.retention().toMillis());
            KafkaTopicRequests.setRetention(admin, entry.name(), entry.retention());
        }
    }

    private void releaseAsWriter(String name) {
        finishCreating(name);
        catalog.find(Kind.KAFKA_TOPIC, name).ifPresent(entry -> {
            seal(name);
            Optional<Duration> needed = promises(name).max(Comparator.naturalOrder());
            if (needed.isEmpty()) {
                delete(entry);
            } else if (!needed.get().equals(entry.retention())) {
                setRetention(entry, needed.get());
            }
        });
    }

    private void setRetention(KafkaTopicEntry entry, Duration retention) {
        // The entry never claims more than Kafka keeps, whichever of the two writes fails.
        Change noted = new Change().put(new KafkaTopicEntry(entry.name(), entry.id(), retention));
        boolean shorter = retention.compareTo(entry.retention()) < 0;
        if (shorter) {
            catalog.commit(noted);
        }
        if (admin.id(entry.name()).equals(Optional.of(entry.id()))) {
            KafkaTopicRequests.setRetention(admin, entry.name(), retention);
        }
        if (!shorter) {
            catalog.commit(noted);
        }
    }

    /** How long each of those that use the Kafka topic needs it to keep records. */
    private Stream<Duration> promises(String name) {
        return Stream.concat(
                        Stream.concat(
                                topicsOn(name).map(TopicEntry::retention),
                                readersOf(name).map(SubscriptionEntry::retention)),
                        catalog.onKafkaTopic(Kind.SNAPSHOT, name).map(snapshot -> LEAST_RETENTION))
                .map(promised -> Comparators.max(promised, LEAST_RETENTION));
    }

    private Stream<SubscriptionEntry> readersOf(String name) {
        return catalog.onKafkaTopic(Kind.SUBSCRIPTION, name)
                .filter(subscription -> !subscription.settings().getDetached());
    }
}
