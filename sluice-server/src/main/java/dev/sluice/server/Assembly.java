package dev.sluice.server;

import com.google.common.base.Suppliers;
import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import dev.sluice.SluiceException;
import dev.sluice.server.admin.KafkaTopics;
import dev.sluice.server.admin.SchemaAdmin;
import dev.sluice.server.admin.Seeks;
import dev.sluice.server.admin.SnapshotAdmin;
import dev.sluice.server.admin.SubscriptionAdmin;
import dev.sluice.server.admin.SubscriptionExpiry;
import dev.sluice.server.admin.TopicAdmin;
import dev.sluice.server.admin.TopicAllocator;
import dev.sluice.server.admin.Upkeep;
import dev.sluice.server.admin.WriterJobs;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.cluster.ListenAddress;
import dev.sluice.server.cluster.PeerCalls;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.cluster.SharedSettings;
import dev.sluice.server.fetch.SharedFetcher;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.kafka.KafkaTopicWriter;
import dev.sluice.server.kafka.SubscriptionGroups;
import dev.sluice.server.monitor.Commands;
import dev.sluice.server.monitor.DeadLetterAdmin;
import dev.sluice.server.monitor.DeadLetterCounts;
import dev.sluice.server.monitor.HealthCache;
import dev.sluice.server.monitor.Metrics;
import dev.sluice.server.monitor.Overviews;
import dev.sluice.server.monitor.Peeks;
import dev.sluice.server.monitor.StatusReporter;
import dev.sluice.server.monitor.SubscriptionLookup;
import dev.sluice.server.monitor.SubscriptionObserver;
import dev.sluice.server.pull.Acks;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.sink.SinkProviders;
import dev.sluice.server.sink.export.TopicSchemas;
import dev.sluice.server.sink.file.FileProvider;
import dev.sluice.server.sink.push.PushProvider;
import dev.sluice.server.sink.push.TokenIssuer;
import dev.sluice.server.sink.table.TableProvider;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberHandover;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.subscriber.SubscriberUpkeep;
import dev.sluice.server.topic.KafkaTopicNames;
import dev.sluice.server.topic.Publishing;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.server.transport.AdminApi;
import dev.sluice.server.transport.HttpListener;
import dev.sluice.server.transport.OperationsApi;
import dev.sluice.server.transport.PubsubApi;
import dev.sluice.server.transport.Readiness;
import dev.sluice.spi.KafkaAdmin;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** Puts the layers together, starts them from the bottom and stops them from the top. */
final class Assembly implements AutoCloseable {
    private final Options options;
    private final ThreadPools pools = new ThreadPools();
    private final KafkaAdmin admin;
    private final KafkaHealth health;
    private final Catalog catalog;
    private final Servers servers;

    private final KafkaTopicWriter writer;
    private final TokenIssuer issuer;
    private final PushProvider push;
    private final SubscriberFactory factory;
    private final SubscriberRegistry registry;
    private final SubscriberHandover handover;
    private final TopicDirectory topics;
    private final TopicAdmin topicAdmin;
    private final SubscriptionAdmin subscriptionAdmin;
    private final Upkeep upkeep;
    private final SubscriptionObserver observer;
    private final HealthCache healthCache;
    private final PubsubApi api;
    private @Nullable HttpListener listener;
    private boolean closed;

    Assembly(Options options) {
        this.options = options;
        try {
            admin = options.kafka().newAdmin();
            writer = new KafkaTopicWriter(options.kafka());
        } catch (KafkaException e) {
            throw unusable(options, e);
        }
        Clock clock = options.clock();
        health = new KafkaHealth(admin);
        catalog = new Catalog(admin, options.kafka());
        SharedSettings shared = SharedSettingsFactory.from(options);
        servers = new Servers(catalog, admin, options.kafka(), shared);
        KafkaTopicNames names = new KafkaTopicNames(options.project());
        topics = new TopicDirectory(catalog, admin, names);
        Schemas schemas = new Schemas(catalog);
        Publishing publishing = new Publishing(topics, schemas, writer, pools.lookUps());
        issuer = new TokenIssuer(catalog, options.push().issuer(), clock);
        push = new PushProvider(issuer, options.push().concurrency());
        TopicSchemas topicSchemas = new TopicSchemas(catalog, schemas);
        SinkProviders sinks = new SinkProviders(List.of(
                push,
                new TableProvider(options.datasets(), topicSchemas, options.memory()),
                new FileProvider(options.exportRoot(), topicSchemas, options.memory(), clock)));
        factory = new SubscriberFactory(
                options.kafka(), catalog, topics, publishing, sinks, servers, options.memory(), clock);
        registry = new SubscriberRegistry(catalog, factory, servers, pools.subscribers(), options.messageMemory());
        handover = new SubscriberHandover(registry);

        KafkaTopics kafkaTopics = new KafkaTopics(catalog, admin, writer, topics);
        catalog.watch(kafkaTopics::forgetTopics);
        TopicAllocator allocator = new TopicAllocator(catalog, admin, kafkaTopics, names, options.partitions());
        topicAdmin = new TopicAdmin(catalog, topics, kafkaTopics, allocator, registry, schemas);
        subscriptionAdmin = new SubscriptionAdmin(catalog, admin, topics, kafkaTopics, sinks, registry, servers, clock);
        Seeks seeks = new Seeks(catalog, admin, factory, registry, servers, clock);
        SnapshotAdmin snapshots =
                new SnapshotAdmin(catalog, options.kafka(), topics, kafkaTopics, factory, registry, servers, clock);
        SchemaAdmin schemaAdmin = new SchemaAdmin(catalog, schemas, clock);
        SubscriptionExpiry expiry = new SubscriptionExpiry(catalog, subscriptionAdmin, registry, clock);
        upkeep = new Upkeep(catalog, servers, expiry, snapshots, kafkaTopics, factory, new SubscriberUpkeep(registry));

        SubscriptionLookup lookup = new SubscriptionLookup(catalog, admin, options.project());
        observer = new SubscriptionObserver(catalog, admin, factory, registry, clock);
        healthCache = new HealthCache(lookup, observer, servers, health, clock, pools.healthScans());

        Readiness readiness = new Readiness(health, servers, registry);
        api = new PubsubApi(
                publishing,
                registry,
                new Acks(catalog, registry, health),
                new AdminApi(topicAdmin, subscriptionAdmin, seeks, snapshots, schemaAdmin, readiness, pools.calls()),
                operationsApi(lookup, seeks, expiry, readiness),
                servers,
                new PeerCalls(
                        catalog, shared, new WriterJobs(topicAdmin, kafkaTopics), pools.peers(), pools.catchUps()),
                readiness);
    }

    private OperationsApi operationsApi(
            SubscriptionLookup lookup, Seeks seeks, SubscriptionExpiry expiry, Readiness readiness) {
        DeadLetterCounts counts = new DeadLetterCounts(admin, options.kafka(), pools.letterCounts());
        DeadLetterAdmin letters = new DeadLetterAdmin(lookup, observer, counts, topics, factory, registry);
        // The meters are made at the first scrape, so a server that nobody scrapes never loads their classes.
        Supplier<Metrics> metrics =
                Suppliers.memoize(() -> new Metrics(healthCache, registry, health, servers, expiry, factory.fetcher()));
        return new OperationsApi(
                new Overviews(lookup, healthCache, options.clock()),
                new StatusReporter(lookup, healthCache, letters, registry),
                new Peeks(lookup, observer, factory, registry),
                letters,
                new Commands(lookup, observer, seeks, options.clock()),
                () -> metrics.get().scrape(),
                readiness,
                pools.calls());
    }

    /** Returns the port. */
    synchronized int start() {
        try {
            SubscriptionGroups.wakeCoordinator(admin);
            CompletableFuture<Void> opening =
                    CompletableFuture.runAsync(servers::prepare, pools.calls().changes());
            listener = HttpWiring.of(options, catalog, admin, topics, servers, api, issuer, pools);
            Failures.await(opening);
            int port = listener.start();
            HostAndPort address = advertised(port);
            issuer.servedAt((options.tls().isPresent() ? "https://" : "http://") + address);
            pools.every(Servers.COMMITS_INTERVAL, servers::tendCommits);
            servers.join(
                    new ListenAddress(
                            new InetSocketAddress(options.address().getAddress(), port),
                            address,
                            options.tls().map(tls -> tls.certificateChain().get(0))),
                    handover);

            pools.every(Duration.ofSeconds(1), this::watchKafka);
            pools.every(Duration.ofSeconds(1), () -> ifKafkaIsUp(servers::tend));
            pools.every(Duration.ofMinutes(1), () -> ifKafkaIsUp(servers::sweepCommits));
            pools.every(Duration.ofSeconds(1), () -> ifKafkaIsUp(upkeep::often));
            pools.every(Duration.ofMinutes(1), () -> ifKafkaIsUp(upkeep::seldom));
            pools.every(SharedFetcher.TIDY_INTERVAL, factory.fetcher()::tidy);
            pools.every(HealthCache.INTERVAL, healthCache::keepFresh);
            return port;
        } catch (RuntimeException e) {
            close();
            throw e instanceof SluiceException plain ? plain : unusable(options, e);
        }
    }

    /** Creates or updates the resources. Call it after {@link #start}. */
    void make(DeclaredResources declared) {
        declared.make(topicAdmin, subscriptionAdmin);
    }

    Upkeep upkeep() {
        return upkeep;
    }

    ThreadPools pools() {
        return pools;
    }

    KafkaAdmin admin() {
        return admin;
    }

    Catalog catalog() {
        return catalog;
    }

    SubscriberRegistry registry() {
        return registry;
    }

    SubscriptionAdmin subscriptionAdmin() {
        return subscriptionAdmin;
    }

    HealthCache healthCache() {
        return healthCache;
    }

    Options options() {
        return options;
    }

    Servers servers() {
        return servers;
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        try (admin;
                catalog;
                servers;
                observer;
                factory;
                pools;
                writer;
                push) {
            boolean kafkaIsUp = health.isUp();
            api.stopForwarding();

            handover.closeAll(kafkaIsUp ? options.drainTimeout() : Duration.ZERO);
            if (kafkaIsUp && !servers.isAlone()) {
                servers.leave();
            }
            handover.sendClientsAway();
            pools.finishCalls();
            if (listener != null) {
                listener.close();
            }
            if (kafkaIsUp) {
                // A lone server stays the catalogue's writer until its calls have finished.
                servers.leave();
                servers.mirrorLastCommits();
            }
        }
    }

    private HostAndPort advertised(int port) {
        InetSocketAddress address = options.address();
        return options.advertised()
                .orElseGet(() -> HostAndPort.fromParts(
                        address.getAddress().isAnyLocalAddress() ? hostName() : address.getHostString(), port));
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            throw new SluiceException(
                    "This machine's name has no address. Say with --advertise where other servers reach this one.", e);
        }
    }

    private void watchKafka() {
        health.probe();
        if (!health.isUp()) {
            registry.clients().abortAll(KafkaHealth.outage());
        }
    }

    private void ifKafkaIsUp(Runnable task) {
        if (health.isUp() && catalog.isCurrent()) {
            task.run();
        }
    }

    private static SluiceException unusable(Options options, RuntimeException cause) {
        return new SluiceException(
                "Cannot serve from Kafka at " + options.kafka().bootstrapServers() + ": "
                        + Throwables.getRootCause(cause).getMessage(),
                cause);
    }
}
