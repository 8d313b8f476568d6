package dev.sluice.server.topic;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.pubsub.v1.Topic;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.TopicEntry;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.kafka.KafkaTopicLimits;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** Finds topics: those in the catalogue and, in the home project, the cluster's other Kafka topics. Thread-safe. */
public final class TopicDirectory {
    private static final KafkaTopicLimits OWN_LIMITS =
            new KafkaTopicLimits(Fields.LONGEST_RETENTION, KafkaSettings.MAX_RECORD_BYTES);

    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final KafkaTopicNames names;
    private final Cache<String, KafkaTopicLimits> foreignTopics =
            CacheBuilder.newBuilder().expireAfterWrite(Duration.ofSeconds(10)).build();

    private final SizeLimits sizeLimits;

    /** A topic that exists, and what its Kafka topic allows. */
    public record Found(TopicEntry entry, KafkaTopicLimits limits) {
        public Source source() {
            return entry.source();
        }
    }

    public TopicDirectory(Catalog catalog, KafkaAdmin admin, KafkaTopicNames names) {
        this.catalog = catalog;
        this.admin = admin;
        this.names = names;
        this.sizeLimits = new SizeLimits(
                kafkaTopic -> admin.requestSettings(kafkaTopic).thenApply(KafkaAdmin::maxMessageBytes),
                System::nanoTime);
    }

    /** Never blocks. Empty means that only {@link #find} can tell. */
    public Optional<Found> known(ResourceName name) {
        return find(name, kafkaTopic -> Optional.ofNullable(foreignTopics.getIfPresent(kafkaTopic)));
    }

    /** May ask Kafka. */
    public Optional<Found> find(ResourceName name) {
        return find(name, kafkaTopic -> {
            Optional<KafkaTopicLimits> limits = KafkaTopicLimits.find(admin, kafkaTopic);
            limits.ifPresentOrElse(
                    found -> foreignTopics.put(kafkaTopic, found), () -> foreignTopics.invalidate(kafkaTopic));
            return limits;
        });
    }

    public Found require(ResourceName name) {
        return find(name).orElseThrow(() -> ApiException.notFound(name));
    }

    /** As {@link #known}, but empty until the size limit of a Kafka topic of Sluice's own has been read back. */
    Optional<Found> knownToPublish(ResourceName name) {
        return known(name).filter(found -> !found.source().owned() || sizeLimits.isKnown(found.source()));
    }

    /** As {@link #require}, and it reads back the size limit of a Kafka topic of Sluice's own if none is known. */
    Found requireToPublish(ResourceName name) {
        Found found = require(name);
        if (!found.source().owned()) {
            return found;
        }
        return new Found(found.entry(), ownLimits(sizeLimits.await(found.source())));
    }

    private static KafkaTopicLimits ownLimits(int maxRecordBytes) {
        return new KafkaTopicLimits(OWN_LIMITS.retention(), maxRecordBytes);
    }

    /** What a subscription's or a snapshot's Kafka topic can keep at most. Zero if it is gone. */
    public Duration kept(Source source) {
        Optional<KafkaTopicLimits> limits =
                source.owned() ? Optional.of(OWN_LIMITS) : KafkaTopicLimits.find(admin, source.kafkaTopic());
        return limits.map(KafkaTopicLimits::retention).orElse(Duration.ZERO);
    }

    /** A project's topics by name. */
    public NavigableMap<String, Topic> list(String project) {
        NavigableMap<String, Topic> topics = new TreeMap<>();
        catalog.withPrefix(Kind.TOPIC, ResourceName.prefix(project, ResourceName.TOPICS))
                .filter(entry -> entry.source().owned())
                .forEach(entry -> topics.put(entry.name(), entry.settings()));
        if (project.equals(names.homeProject())) {
            admin.topics().stream()
                    .filter(ResourceName::isId)
                    .flatMap(kafkaTopic -> find(
                            new ResourceName(project, ResourceName.TOPICS, kafkaTopic), any -> Optional.of(OWN_LIMITS))
                            .stream())
                    .forEach(found ->
                            topics.put(found.entry().name(), found.entry().settings()));
        }
        return topics;
    }

    /** Whether the topic is on this source. A server that may have missed its deletion reads the catalogue first. */
    CompletableFuture<Boolean> isStill(ResourceName name, Source source) {
        Supplier<Boolean> check =
                () -> known(name).filter(now -> now.source().equals(source)).isPresent();
        return catalog.isFresh()
                ? CompletableFuture.completedFuture(check.get())
                : catalog.readToEnd().thenApply(read -> check.get());
    }

    /** For a Kafka topic that was deleted, so that it is not taken for somebody else's. */
    public void forget(String kafkaTopic) {
        foreignTopics.invalidate(kafkaTopic);
    }

    private Optional<Found> find(ResourceName name, Function<String, Optional<KafkaTopicLimits>> limitsOf) {
        Optional<TopicEntry> stored = catalog.find(Kind.TOPIC, name.toString());
        if (stored.isPresent() && stored.get().source().owned()) {
            return Optional.of(
                    new Found(stored.get(), ownLimits(sizeLimits.of(stored.get().source()))));
        }
        return names.plain(name)
                .filter(kafkaTopic -> catalog.find(Kind.KAFKA_TOPIC, kafkaTopic).isEmpty())
                .flatMap(kafkaTopic -> limitsOf.apply(kafkaTopic)
                        .map(limits -> new Found(stored.orElseGet(() -> bare(name, kafkaTopic)), limits)));
    }

    private static TopicEntry bare(ResourceName name, String kafkaTopic) {
        return new TopicEntry(Topic.newBuilder().setName(name.toString()).build(), Source.foreign(kafkaTopic));
    }
}
