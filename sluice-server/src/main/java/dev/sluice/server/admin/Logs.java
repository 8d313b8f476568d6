package dev.sluice.server.admin;

import com.google.common.collect.Comparators;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Entry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.LogEntry;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.catalog.TopicEntry;
import dev.sluice.server.kafka.LogLimits;
import dev.sluice.server.kafka.LogWriter;
import dev.sluice.server.proto.KeepLog;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.topic.LogNames;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicExistsException;

/** The life of the logs that Sluice creates. Any server may {@link #keep} or {@link #release} one, and the catalogue's writer does the rest. */
public final class Logs {
    /** What a snapshot may need, and what Kafka's own consumers expect. */
    private static final Duration LEAST_RETENTION = Duration.ofDays(7);

    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final LogWriter writer;
    private final TopicDirectory topics;
    private final LogNames names;
    private final Optional<Integer> partitions;

    /** @param partitions of a new log, or empty for the cluster's default */
    public Logs(
            Catalog catalog,
            KafkaAdmin admin,
            LogWriter writer,
            TopicDirectory topics,
            LogNames names,
            Optional<Integer> partitions) {
        this.catalog = catalog;
        this.admin = admin;
        this.writer = writer;
        this.topics = topics;
        this.names = names;
        this.partitions = partitions;
    }

    /** On every server, for what has left the catalogue, so that no producer brings a deleted topic's log back. */
    public void forgetTopics(List<Entry> removed) {
        for (Entry entry : removed) {
            if (entry instanceof TopicEntry topic) {
                writer.forget(topic.source().log());
            }
        }
    }

    /** Call it outside the catalogue's lock before deleting a topic, so that no stuck publish is waited for inside. */
    public void prepareDeletion(Source source) {
        writer.forgetWhenIdle(source.log());
    }

    /** Finds a new topic its log: a fresh one, or the one that a deleted topic of that name has left. */
    Source open(ResourceName topic, Duration retention, Change change) {
        Optional<String> plain =
                names.plain(topic).filter(log -> topicsOn(log).findAny().isEmpty());
        if (plain.isPresent()) {
            try {
                return open(plain.get(), retention, change);
            } catch (TopicExistsException somebodyElses) {
                throw ApiException.alreadyExists(topic);
            } catch (InvalidTopicException collides) {
                // Kafka takes a.b and a_b for the same name, and Pub/Sub does not.
                return openEscaped(topic, retention, change);
            }
        }
        return openEscaped(topic, retention, change);
    }

    /** Settles what a creation of this topic that was cut short has left. */
    void finishCreating(ResourceName topic) {
        names.plain(topic).ifPresent(this::finishCreating);
    }

    /** A log counts as Sluice's only if it has the mark. Somebody else may have been quicker. */
    private void finishCreating(String name) {
        catalog.find(Kind.LOG, name).filter(LogEntry::isIntended).ifPresent(log -> {
            Optional<Uuid> made = LogLimits.settings(admin, name)
                    .filter(config -> LogSettings.isMarked(config, log.retention()))
                    .flatMap(same -> admin.id(name));
            catalog.change(change -> made.ifPresentOrElse(
                    id -> change.put(new LogEntry(name, id, log.retention())), () -> change.remove(log)));
        });
    }

    /** Makes the log keep its records at least this long. Call it inside the change that promises that. */
    void keep(String name, Duration retention) {
        Supplier<Optional<LogEntry>> tooShort =
                () -> catalog.find(Kind.LOG, name).filter(log -> log.retention().compareTo(retention) < 0);
        if (tooShort.get().isPresent()) {
            catalog.atWriter(
                    WriteRequest.newBuilder()
                            .setKeepLog(KeepLog.newBuilder().setLog(name).setRetentionMillis(retention.toMillis())),
                    () -> tooShort.get().ifPresent(log -> setRetention(log, retention)));
        }
    }

    /** Deletes the log if nothing needs it, and otherwise cuts its retention to the longest that is still promised. */
    void release(String name) {
        if (catalog.find(Kind.LOG, name).isPresent()) {
            catalog.atWriter(WriteRequest.newBuilder().setReleaseLog(name), () -> releaseAsWriter(name));
        }
    }

    /** As {@link #release}, after one promise has ended. It stops looking at the first that needs all of the retention. */
    void releaseUnlessNeeded(String name) {
        catalog.find(Kind.LOG, name)
                .filter(log -> promises(name).noneMatch(log.retention()::equals))
                .ifPresent(log -> release(name));
    }

    /** Adds to the change that deletes a topic the first step of deleting its log, if nothing else needs that. */
    void doomIfUnread(String name, Change change) {
        if (readersOf(name).findAny().isEmpty()
                && catalog.onLog(Kind.SNAPSHOT, name).findAny().isEmpty()) {
            catalog.find(Kind.LOG, name).ifPresent(log -> change.put(log.doomed()));
        }
    }

    private void releaseAsWriter(String name) {
        finishCreating(name);
        catalog.find(Kind.LOG, name).ifPresent(log -> {
            seal(name);
            Optional<Duration> needed = promises(name).max(Comparator.naturalOrder());
            if (needed.isEmpty()) {
                delete(log);
            } else if (!needed.get().equals(log.retention())) {
                setRetention(log, needed.get());
            }
        });
    }

    /** How long each of those that use the log needs it to keep records. */
    private Stream<Duration> promises(String name) {
        return Stream.concat(
                        Stream.concat(
                                topicsOn(name).map(TopicEntry::retention),
                                readersOf(name).map(SubscriptionEntry::retention)),
                        catalog.onLog(Kind.SNAPSHOT, name).map(snapshot -> LEAST_RETENTION))
                .map(promised -> Comparators.max(promised, LEAST_RETENTION));
    }

    private void delete(LogEntry log) {
        // A server that takes over must never put the log to use, because this one may be frozen just before it deletes
        // it.
        if (!catalog.find(Kind.LOG, log.name()).equals(Optional.of(log.doomed()))) {
            catalog.commit(new Change().put(log.doomed()));
        }
        catalog.awaitShownEverywhere();
        writer.forget(log.name());
        LogRequests.delete(admin, log.name(), log.id());
        topics.forget(log.name());
        catalog.commit(new Change().remove(log));
    }

    private Source openEscaped(ResourceName topic, Duration retention, Change change) {
        String log = names.escaped(topic);
        finishCreating(log);
        if (catalog.find(Kind.LOG, log).isEmpty()) {
            // Nobody else uses such a name, so a log that is there is the leftover of a creation that was cut short.
            admin.id(log).ifPresent(id -> delete(new LogEntry(log, id, Duration.ZERO)));
        }
        return open(log, retention, change);
    }

    private Source open(String log, Duration retention, Change change) {
        long incarnation = ThreadLocalRandom.current().nextLong();
        catalog.find(Kind.LOG, log).filter(LogEntry::isDoomed).ifPresent(this::delete);
        Optional<LogEntry> left = catalog.find(Kind.LOG, log);
        if (left.isPresent() && left.map(LogEntry::id).equals(admin.id(log))) {
            seal(log);
            Source source = new Source(log, true, incarnation, LogRequests.endOffsets(admin, log));
            keep(log, retention);
            return source;
        }
        Duration kept = Comparators.max(retention, LEAST_RETENTION);
        // Noted first, or a crash right after Kafka has made the log would leave one that passes for somebody else's.
        LogEntry intended = LogEntry.intended(log, kept);
        catalog.commit(new Change().put(intended));
        try {
            change.put(new LogEntry(log, LogRequests.create(admin, LogSettings.spec(log, partitions, kept)), kept));
        } catch (TopicExistsException
                | InvalidTopicException
                | AuthorizationException
                | InvalidReplicationFactorException
                | PolicyViolationException refused) {
            catalog.commit(new Change().remove(intended));
            throw refused;
        }
        return new Source(log, true, incarnation, Map.of());
    }

    /**
     * Tells a deleted topic's subscriptions where it ended. This comes after every server shows the deletion, so that every publish
     * that was confirmed lies before the ends.
     */
    private void seal(String log) {
        List<SubscriptionEntry> open = readersOf(log)
                .filter(subscription ->
                        subscription.topicDeleted() && subscription.ends().isEmpty())
                .toList();
        if (!open.isEmpty() && admin.id(log).isPresent()) {
            catalog.awaitShownEverywhere();
            Map<TopicPartition, Long> ends = LogRequests.endOffsets(admin, log);
            catalog.change(change -> open.forEach(subscription -> change.put(subscription.withEnds(ends))));
        }
    }

    private void setRetention(LogEntry log, Duration retention) {
        // The entry never claims more than Kafka keeps, whichever of the two writes fails.
        Change noted = new Change().put(new LogEntry(log.name(), log.id(), retention));
        boolean shorter = retention.compareTo(log.retention()) < 0;
        if (shorter) {
            catalog.commit(noted);
        }
        if (admin.id(log.name()).equals(Optional.of(log.id()))) {
            LogRequests.setRetention(admin, log.name(), retention);
        }
        if (!shorter) {
            catalog.commit(noted);
        }
    }

    private Stream<TopicEntry> topicsOn(String log) {
        return catalog.onLog(Kind.TOPIC, log).filter(topic -> topic.source().owned());
    }

    private Stream<SubscriptionEntry> readersOf(String log) {
        return catalog.onLog(Kind.SUBSCRIPTION, log)
                .filter(subscription -> !subscription.settings().getDetached());
    }
}
