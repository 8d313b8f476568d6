package dev.sluice.server.subscriber;

import dev.sluice.DeadLetterSink;
import dev.sluice.Ordering;
import dev.sluice.Position;
import dev.sluice.Sluice;
import dev.sluice.Snapshot;
import dev.sluice.Subscription;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Source;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.fetch.SharedFetcher;
import dev.sluice.server.fetch.SubscriberMemory;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.Sink;
import dev.sluice.server.sink.SinkProviders;
import dev.sluice.server.topic.Publishing;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.spi.CommitStore;
import dev.sluice.spi.GroupReader;
import dev.sluice.spi.ReadBudget;
import dev.sluice.spi.SharedRuntime;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Describes Pub/Sub subscriptions to the library, and owns the runtime that their subscribers share. Its methods may block on Kafka. */
public final class SubscriberFactory implements AutoCloseable {
    /** Records with an empty key have no ordering key, as those with none. */
    private static final Ordering BY_ORDERING_KEY =
            Ordering.by("ordering_key", record -> record.serializedKeySize() > 0 ? record.key() : null);

    /** A fetch takes memory beside the read-ahead, so it is small. From 512 KB up, the default collector would give a buffer a whole megabyte. */
    private static final Map<String, Object> FRUGAL =
            Map.of("fetch.max.bytes", 384 << 10, "max.poll.records", 1000, "retry.backoff.ms", 100);

    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

    /** Push, export and previews make about this many copies of a message as they work on it. */
    private static final int WORKING_COPIES = 2;

    private final KafkaSettings kafka;
    private final Catalog catalog;
    private final TopicDirectory topics;
    private final Publishing publishing;
    private final SinkProviders sinks;
    private final MemoryBudget budget;
    private final Clock clock;
    private final Ownership ownership;
    private final SharedRuntime runtime;
    private final SharedFetcher fetcher;

    public SubscriberFactory(
            KafkaSettings kafka,
            Catalog catalog,
            TopicDirectory topics,
            Publishing publishing,
            SinkProviders sinks,
            Ownership ownership,
            MemoryBudget budget,
            Clock clock) {
        this.budget = budget;
        this.kafka = kafka;
        this.catalog = catalog;
        this.topics = topics;
        this.publishing = publishing;
        this.sinks = sinks;
        this.clock = clock;
        this.ownership = ownership;
        runtime = SharedRuntime.open(clientSettings(), CLOSE_TIMEOUT);
        fetcher = new SharedFetcher(runtime.readerProperties(), budget);
    }

    public SharedFetcher fetcher() {
        return fetcher;
    }

    /** Call it once every subscriber has closed. */
    @Override
    public void close() {
        try (runtime) {
            fetcher.close();
        }
    }

    public SinkProviders sinks() {
        return sinks;
    }

    /** What a subscription at this position of the log would have unacked. */
    public Snapshot locate(Source source, Position position) {
        return Sluice.withoutGroup()
                .runIn(runtime, null)
                .topics(source.kafkaTopic())
                .snapshotAt(position);
    }

    /** What the subscription has unacked, as of its last commit. */
    public Snapshot committed(SubscriptionEntry subscription) {
        return reader(subscription).snapshot();
    }

    /** Begins to load the subscription's commits, so that many loads can share their requests. It never blocks. */
    public void loadSoon(SubscriptionEntry subscription) {
        var unused = ownership.open(subscription);
    }

    private CommitStore commits(SubscriptionEntry subscription) {
        return Failures.await(ownership.open(subscription), KafkaSettings.PATIENCE);
    }

    /** What a client pulls is copied within its call, which pays for that. */
    SubscriberMemory memoryFor(SubscriptionEntry subscription) {
        return new SubscriberMemory(
                budget, fetcher, sinks.of(subscription.settings()).isPresent() ? WORKING_COPIES : 0);
    }

    MemoryBudget memory() {
        return budget;
    }

    SubscriberPlan plan(SubscriptionEntry subscription) {
        com.google.pubsub.v1.Subscription settings = subscription.settings();
        return new SubscriberPlan(
                subscription.incarnation(),
                subscription.position().epoch(),
                settings.getDetached(),
                settings.getEnableExactlyOnceDelivery(),
                settings.getRetryPolicy(),
                settings.hasDeadLetterPolicy(),
                SubscriptionRules.deadLetterTopic(settings)
                        .flatMap(name -> topics.known(name).or(() -> topics.find(name)))
                        .map(exists -> settings.getDeadLetterPolicy()),
                sinks.restartSettings(settings));
    }

    /**
     * All but the way in which messages are taken.
     *
     * @param sink the subscription's sink, if it has one, once it has started. Dead letters go through it.
     */
    Subscription<byte[], byte[]> describe(
            SubscriptionEntry subscription,
            SubscriberPlan plan,
            ExpiryLog expiryLog,
            CompletableFuture<Optional<Sink>> sink) {
        Subscription<byte[], byte[]> described = reader(subscription)
                .filter(new SubscriptionFilter(catalog, clock, subscription, expiryLog::add))
                .handledElsewhere()
                // Under Google's rule, every nack of a client that pulls counts.
                .outageLimit(Duration.ZERO)
                .lease(Duration.ofSeconds(subscription.settings().getAckDeadlineSeconds()))
                .retry(
                        Fields.toJava(plan.retry().getMinimumBackoff()),
                        Fields.toJava(plan.retry().getMaximumBackoff()));
        withDeadLetters(described, subscription, plan, letters -> through(sink, letters));
        return plan.exactlyOnce() ? described.exactlyOnce() : described;
    }

    /** For listing and redriving dead letters, which need no subscriber. */
    public Subscription<byte[], byte[]> fromOutside(SubscriptionEntry subscription) {
        return withDeadLetters(
                reader(subscription).filter(new SubscriptionFilter(catalog, clock, subscription)),
                subscription,
                plan(subscription),
                letters -> letters);
    }

    /** For looking at the subscription through a {@link GroupReader}. */
    public GroupReader.Hosted hosted(SubscriptionEntry subscription, boolean running) {
        return new GroupReader.Hosted(
                subscription.source().kafkaTopic(),
                subscription.position().unacked(),
                subscription.position().epoch(),
                ordering(subscription),
                SubscriptionRules.deadLetterTopic(subscription.settings()).map(ResourceName::toString),
                commits(subscription),
                running);
    }

    /** Says which records of its log are the subscription's messages. */
    public Predicate<ConsumerRecord<byte[], byte[]>> admission(SubscriptionEntry subscription) {
        return new SubscriptionFilter(catalog, clock, subscription);
    }

    public Map<String, Object> clientSettings() {
        return kafka.forConsumer(FRUGAL, Map.of());
    }

    /** For one reader that is no subscriber. */
    public ReadBudget readBudget() {
        return new SubscriberMemory(budget, fetcher, WORKING_COPIES);
    }

    Instant now() {
        return clock.instant();
    }

    private Subscription<byte[], byte[]> reader(SubscriptionEntry subscription) {
        return Sluice.subscription(subscription.group())
                .runIn(runtime, commits(subscription))
                .topics(subscription.source().kafkaTopic())
                .readWithin(readBudget())
                .ordering(ordering(subscription))
                .resumeFrom(
                        subscription.position().unacked(),
                        subscription.position().epoch());
    }

    private static Ordering ordering(SubscriptionEntry subscription) {
        return subscription.settings().getEnableMessageOrdering() ? BY_ORDERING_KEY : Ordering.NONE;
    }

    private Subscription<byte[], byte[]> withDeadLetters(
            Subscription<byte[], byte[]> described,
            SubscriptionEntry subscription,
            SubscriberPlan plan,
            Function<DeadLetterPublisher, DeadLetterSink> route) {
        plan.deadLetter()
                .ifPresent(policy -> described.deadLetter(
                        route.apply(new DeadLetterPublisher(
                                publishing,
                                subscription.resource(),
                                subscription.group(),
                                ResourceName.topic("dead_letter_topic", policy.getDeadLetterTopic()),
                                SubscriptionRules.isExport(subscription.settings()))),
                        policy.getMaxDeliveryAttempts()));
        return described;
    }

    private static DeadLetterSink through(CompletableFuture<Optional<Sink>> sink, DeadLetterPublisher letters) {
        return (record, attempts, error) -> {
            Supplier<CompletionStage<Void>> write =
                    () -> letters.write(record, attempts, error).thenRun(() -> {});
            return sink.thenCompose(
                    started -> started.isPresent() ? started.get().deadLetter(record, write) : write.get());
        };
    }
}
